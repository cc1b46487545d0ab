import { scaleLinear, scaleUtc } from 'd3-scale';
import { line } from 'd3-shape';
import { html } from 'hono/html';
import { cell, type Series } from '../domain/data/series.js';
import { DAY_MS, dateOf } from '../domain/dates.js';
import { formatMoney } from '../domain/money.js';
import type { Decision } from '../domain/risk/plan.js';
import { sma } from '../domain/strategies/analysis/indicators.js';
import { price } from './document.js';
import type { Words } from './words.js';

export type Markup = ReturnType<typeof html>;

export interface Chart {
  symbol: string;
  /** At least one bar. Those before the part that is drawn feed the averages. */
  series: Series;
  decision: Pick<Decision, 'action' | 'limitPrice'> | undefined;
  words: Words;
}

/** Six months of trading days. */
const BARS = 126;
const AVERAGES = { fast: 20, slow: 50 };
/** Pixels from the top. Widths are in percent, so the chart fits any screen while its labels keep their size. */
const Y = { top: 8, bottom: 216, volumeTop: 228, volumeBottom: 272, labels: 290, height: 296 };

export const CHART_STYLE = `
.chart{margin:0;break-inside:avoid}
.chart>svg{display:block;width:calc(100% - 4.2em);overflow:visible;font-size:12px}
.chart svg svg{overflow:visible}
.chart text{fill:var(--quiet)}
.chart path,.chart line{fill:none;stroke:currentColor;vector-effect:non-scaling-stroke;stroke-linejoin:round}
.chart circle{fill:currentColor;stroke:var(--page);stroke-width:2}
.chart .grid{color:var(--line)}
.chart .close{color:var(--ink);stroke-width:1.8}
.chart .fast{color:var(--link);stroke-width:1.2}
.chart .slow{color:var(--warn);stroke-width:1.2}
.chart .volume{color:var(--quiet)}
.chart path.volume{fill:currentColor;stroke:none;opacity:.55}
.chart .buy{color:var(--good)}.chart .sell{color:var(--bad)}.chart .hold{color:var(--quiet)}
.chart .limit{stroke-dasharray:5 4}
.chart figcaption{display:flex;flex-wrap:wrap;gap:0 1.2em;font-size:.82rem;margin:.4em 0}`;

function shownBars({ day }: Series): number[] {
  return [...day.keys()].slice(-BARS);
}

function caption({ symbol, series, words }: Chart): string {
  const bars = shownBars(series);
  const at = (index = 0): string => `${price(cell(series.close, index))} (${dateOf(cell(series.day, index))})`;
  return `${symbol} ${words.close}: ${at(bars[0])} → ${at(bars.at(-1))}`;
}

/** A short history has ticks within a month. */
const tickName = (date: Date, { locale }: Words): string =>
  date.toLocaleDateString(locale, {
    timeZone: 'UTC',
    month: 'short',
    day: date.getUTCDate() === 1 ? undefined : 'numeric',
  });

function legend({ series, decision, words }: Chart): Markup {
  const averages = Object.entries(AVERAGES).filter(([, days]) => series.close.length >= days);
  const limit = decision?.limitPrice ? `, ┄ ${words.limit} ${price(decision.limitPrice)}` : '';
  return html`<figcaption><span class="close">━ ${words.close} ${price(cell(series.close, -1))}</span>
${averages.map(([name, days]) => html`<span class="${name}">─ ${words.average(days)}</span>`)}
<span class="volume">▮ ${words.volume}</span>
${decision && html`<span class="${decision.action}">● ${words.choices[decision.action]}${limit}</span>`}</figcaption>`;
}

/** Closes, averages, volume and the decision as inline SVG. The page supplies `CHART_STYLE` and its colours. */
export function priceChart(chart: Chart): Markup {
  const { day, close, volume } = chart.series;
  const { decision } = chart;
  const bars = shownBars(chart.series);
  const average = (days: number): number[] => bars.map((bar) => sma(close.subarray(0, bar + 1), days) ?? Number.NaN);
  const curves = {
    slow: average(AVERAGES.slow),
    fast: average(AVERAGES.fast),
    close: bars.map((bar) => cell(close, bar)),
  };
  const limits = decision?.limitPrice ? [Number(decision.limitPrice)] : [];
  const prices = [...Object.values(curves).flat(), ...limits].filter(Number.isFinite);
  const y = scaleLinear([Math.min(...prices) * 0.995, Math.max(...prices) * 1.005], [Y.bottom, Y.top]).nice(5);
  const size = scaleLinear([0, Math.max(1, ...volume.subarray(-BARS))], [Y.volumeBottom, Y.volumeTop]);
  // Bars stand evenly, so that weekends leave no gaps in the volume.
  const x = scaleLinear([-0.5, bars.length - 0.5], [0, 100]);
  const times = bars.map((bar) => cell(day, bar) * DAY_MS);
  const dates = scaleUtc([times[0] ?? 0, times.at(-1) ?? 0], [0, 1]).ticks(5);
  const path = line<number>((_, index) => x(index), y)
    .defined(Number.isFinite)
    .digits(2);
  const [step, fixed] = [x(1) - x(0), (value: number): string => value.toFixed(2)];
  const column = (bar: number, index: number): string =>
    `M${fixed(x(index - 0.35))},${Y.volumeBottom}V${fixed(size(cell(volume, bar)))}h${fixed(step * 0.7)}V${Y.volumeBottom}Z`;
  const rule = (value: number, style: string): Markup =>
    html`<line class="${style}" x2="100%" y1="${fixed(y(value))}" y2="${fixed(y(value))}"/>`;
  const levels = y.ticks(5);
  const decimals = levels.every(Number.isInteger) ? 0 : 2;
  const dateLabel = (date: Date): Markup => {
    const left = x(times.findIndex((time) => time >= date.getTime()));
    return html`<text x="${fixed(left)}%" y="${Y.labels}" text-anchor="${left < 6 ? 'start' : 'middle'}">${tickName(date, chart.words)}</text>`;
  };

  return html`<figure class="chart">${legend(chart)}<svg height="${Y.height}" role="img" aria-label="${caption(chart)}">
${levels.map((level) => html`${rule(level, 'grid')}<text x="100%" dx="8" y="${fixed(y(level) + 4)}">${formatMoney(level, decimals)}</text>`)}
${dates.filter((date) => date.getTime() % DAY_MS === 0).map(dateLabel)}
<svg width="100%" height="${Y.height}" viewBox="0 0 100 ${Y.height}" preserveAspectRatio="none">
<path class="volume" d="${bars.map(column).join('')}"/>
${Object.entries(curves).map(([name, values]) => html`<path class="${name}" d="${path(values)}"/>`)}</svg>
${limits.map((limit) => rule(limit, `limit ${decision?.action}`))}
<circle class="${decision?.action ?? 'close'}" cx="${fixed(x(bars.length - 1))}%" cy="${fixed(y(cell(close, -1)))}" r="6"/>
</svg></figure>`;
}

const LEVELS = '▁▂▃▄▅▆▇█';

/** Every third close of the same months, ending on the last, with the first and last in figures. */
export function sparkline(chart: Chart): string {
  const closes = [...chart.series.close.subarray(-BARS)].filter((_, index, all) => (all.length - 1 - index) % 3 === 0);
  const level = scaleLinear([Math.min(...closes), Math.max(...closes)], [0, LEVELS.length - 1]);
  return `${closes.map((close) => LEVELS[Math.round(level(close))]).join('')} ${caption(chart)}`;
}
