// Lines over time and heat maps, for a page with no script.
import { scaleLinear, scaleUtc } from 'd3-scale';
import { area, line } from 'd3-shape';
import { html } from 'hono/html';
import { DAY_MS } from '../domain/dates.js';
import { plainLine } from '../domain/text.js';
import type { Markup } from './chart.js';
import { type HeatMap, heatClass, type Lines } from './document.js';

const COLOURS = ['#2f7ed8', '#e08a1e', '#2e9e6b', '#c8508f', '#8a6fdf', '#1aa5b5', '#c9564c', '#8d9a2c', '#8a8f98'];

const shades = (name: string, colour: string): string =>
  [1, 2, 3, 4].map((step) => `.${name}${step}{background:rgb(${colour}/${step * 11}%)}`).join('');

export const FIGURE_STYLE = `
${COLOURS.map((colour, at) => `.chart .s${at}{color:${colour}}`).join('')}
.chart path.stroke{stroke-width:1.6}.chart path.area{fill:currentColor;stroke:none;opacity:.85}
.heat{font-size:.82rem}.heat td,.heat th{padding:.3rem .45rem;text-align:right}.heat th:first-child{text-align:left}
.heat .marked{outline:2px solid var(--ink);outline-offset:-2px;font-weight:700}
${shades('up', '30 160 90')}${shades('down', '220 60 60')}`;

const FORMATS = {
  amount: new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 5 }),
  percent: new Intl.NumberFormat('en-US', { style: 'percent', maximumFractionDigits: 2 }),
};

const HEIGHT = 240;
const BOTTOM = HEIGHT - 26;

/** Laid out like a run's price chart: widths in percent, so that it fits any screen. */
export function linesChart({ label, unit, dates, series, stacked, shade }: Lines): Markup {
  const times = dates.map((date) => Date.parse(date));
  const upTo = (count: number, day: number): number =>
    series.slice(0, count).reduce((total, { values }) => total + (values[day] ?? 0), 0);
  const levels = stacked ? [0, 1] : series.flatMap(({ values }) => values.filter((value) => value !== null));
  const x = scaleUtc([times[0] ?? 0, times.at(-1) ?? 0], [0, 100]);
  const y = scaleLinear([Math.min(...levels), Math.max(...levels)], [BOTTOM, 8]).nice(5);
  const across = (_value: unknown, day: number): number => x(times[day] ?? 0);
  const stroke = line<number | null>(across, (value) => y(value ?? 0))
    .defined((value) => value !== null)
    .digits(2);
  const paths = series.map(({ values }, at) => {
    const band = area<unknown>(
      across,
      (_, day) => y(upTo(at, day)),
      (_, day) => y(upTo(at + 1, day)),
    ).digits(2);
    return html`<path class="s${at % COLOURS.length} ${stacked ? 'area' : 'stroke'}" d="${(stacked ? band : stroke)(values)}"/>`;
  });
  const level = (value: number): Markup =>
    html`<line class="grid" x2="100%" y1="${y(value).toFixed(1)}" y2="${y(value).toFixed(1)}"/><text x="100%" dx="8" y="${(y(value) + 4).toFixed(1)}">${FORMATS[unit].format(value)}</text>`;
  const tick = (date: Date): Markup =>
    html`<text x="${x(date).toFixed(2)}%" y="${HEIGHT - 6}" text-anchor="${x(date) < 6 ? 'start' : 'middle'}">${date
      .toISOString()
      .slice(0, 10)
      .replace(/(-01)?-01$/, '')}</text>`;
  const ticks = x.ticks(4).filter((date) => date.getTime() % DAY_MS === 0);
  return html`<figure class="chart"><figcaption>${series.map(({ name }, at) => html`<span><span class="s${at % COLOURS.length}">${stacked ? '■' : '━'}</span> ${plainLine(name)}</span>`)}
${shade && html`<span class="volume">▮ ${shade.name}</span>`}</figcaption>
<svg height="${HEIGHT}" role="img" aria-label="${label}">${y.ticks(5).map(level)}${ticks.map(tick)}
<svg width="100%" height="${HEIGHT}" viewBox="0 0 100 ${HEIGHT}" preserveAspectRatio="none">
${shade && html`<path class="volume" fill-opacity=".3" d="M0,8H${x(Date.parse(shade.until)).toFixed(2)}V${BOTTOM}H0Z"/>`}
${paths.toReversed()}</svg></svg></figure>`;
}

export function heatMap({ label, columns, rows }: HeatMap): Markup {
  const row = ({ name, cells }: HeatMap['rows'][number]): Markup =>
    html`<tr><th scope="row">${plainLine(name)}</th>${cells.map(
      (one) => html`<td class="${one && heatClass(one.level)} ${one?.marked && 'marked'}">${one?.text}</td>`,
    )}</tr>\n`;
  return html`<div class="table" tabindex="0" role="group" aria-label="${label}"><table class="heat">
<thead><tr>${columns.map((name) => html`<th>${plainLine(name)}</th>`)}</tr></thead><tbody>${rows.map(row)}</tbody></table></div>`;
}
