import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import Plot from 'uplot';
import type { Lines } from '../../report/document.js';
import { money, percent, signedPercent } from '../format.js';

export type Curve = Lines['series'][number] & {
  /** `marks` draws a dot for each value and no line. */
  style?: 'dashed' | 'marks';
  /** The class that colours it. By default, one for its place. */
  tone?: string;
  /** What the legend says on each day, in place of the value. */
  notes?: (string | undefined)[];
};

type ChartProps = Omit<Lines, 'kind' | 'series'> & { series: Curve[]; market?: string };

const [HEIGHT, COLOURS, DAY] = [250, 9, 86_400];
/** uPlot takes 30 days for a calendar month, and 365 for a year. */
const TICK_DAYS = [1, 2, 7, 14, 30, 90, 180, 365, 730, 1825];
const AMOUNT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 5 });
const PERCENT = new Intl.NumberFormat('en-US', { style: 'percent', maximumFractionDigits: 2, signDisplay: 'negative' });

const secondsOf = (date: string): number => Date.parse(date) / 1000;

function tickText(seconds: number, step: number): string {
  const parts: Intl.DateTimeFormatOptions =
    step < 30 * DAY
      ? { month: 'short', day: 'numeric' }
      : { year: 'numeric', ...(step < 365 * DAY && { month: 'short' }) };
  return new Date(seconds * 1000).toLocaleDateString('en-US', { ...parts, timeZone: 'UTC' });
}

function columnsOf({ series, stacked }: ChartProps): (number | null)[][] {
  const below = (upTo: number, day: number): number =>
    series.slice(0, upTo + 1).reduce((sum, { values }) => sum + (values[day] ?? 0), 0);
  return series.map(({ values }, at) => (stacked ? values.map((_, day) => below(at, day)) : values));
}

/** A canvas knows no CSS, so each colour is read from the legend as it is drawn. */
function optionsOf({ unit, series, stacked, shade }: ChartProps, figure: HTMLElement): Omit<Plot.Options, 'width'> {
  const colour = (selector: string) => (): string => getComputedStyle(figure.querySelector(selector) ?? figure).color;
  const rule = { stroke: (): string => getComputedStyle(figure).borderColor, width: 1 };
  const axis = { stroke: colour('.quiet'), font: '11px system-ui', grid: rule, ticks: { show: false } };
  const lines = series.map(({ style }, at): Plot.Series => {
    const stroke = colour(`[data-series="${at}"]`);
    if (style === 'marks') return { stroke, paths: () => null, points: { show: true, size: 9, fill: stroke } };
    const line = { stroke, width: at === 0 ? 2 : 1.3, dash: style && [5, 4], spanGaps: true, points: { show: false } };
    return stacked ? { ...line, width: 0.5, fill: stroke } : line;
  });
  function drawShade(plot: Plot): void {
    if (shade === undefined) return;
    const { left, top, height } = plot.bbox;
    plot.ctx.fillStyle = 'rgb(128 128 128 / 18%)';
    plot.ctx.fillRect(left, top, plot.valToPos(secondsOf(shade.until), 'x', true) - left, height);
  }
  return {
    height: HEIGHT,
    padding: [8, 0, 0, 28],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    tzDate: (seconds) => Plot.tzDate(new Date(seconds * 1000), 'Etc/UTC'),
    scales: stacked ? { y: { range: (_plot, _least, most) => [0, most] } } : {},
    series: [{}, ...lines],
    bands: stacked ? lines.slice(1).map((_, at) => ({ series: [at + 2, at + 1] })) : [],
    axes: [
      {
        ...axis,
        size: 28,
        space: 75,
        incrs: TICK_DAYS.map((days) => days * DAY),
        values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => tickText(tick, step)),
      },
      {
        ...axis,
        side: 1,
        size: 56,
        values: (_plot, ticks) => ticks.map((unit === 'percent' ? PERCENT : AMOUNT).format),
      },
    ],
    hooks: { drawClear: [drawShade] },
  };
}

/** The legend gives the values of the day under the pointer. A slider that cannot be seen does the same for keys. */
export function Chart(props: ChartProps): VNode {
  const { label, unit, dates, series, stacked, shade, market } = props;
  const [figure, plot] = [useRef<HTMLElement>(null), useRef<Plot>(null)];
  const [chosen, choose] = useState<number | null>(null);
  // A reply that is equal to the last must not redraw it.
  const content = JSON.stringify([dates, series]);
  useEffect(() => {
    const holder = figure.current?.querySelector<HTMLElement>('.plot');
    if (!figure.current || !holder) return undefined;
    const options = { ...optionsOf(props, figure.current), width: holder.clientWidth };
    const drawn = new Plot(options, [dates.map(secondsOf), ...columnsOf(props)], holder);
    drawn.hooks.setCursor = [({ cursor }) => choose(cursor.idx ?? null)];
    plot.current = drawn;
    const resized = new ResizeObserver(() => drawn.setSize({ width: holder.clientWidth, height: HEIGHT }));
    const [scheme, redraw] = [matchMedia('(prefers-color-scheme: dark)'), (): void => drawn.redraw()];
    resized.observe(holder);
    scheme.addEventListener('change', redraw);
    return () => {
      resized.disconnect();
      scheme.removeEventListener('change', redraw);
      drawn.destroy();
    };
  }, [content]);

  const day = Math.min(chosen ?? Number.POSITIVE_INFINITY, dates.length - 1);
  const format = unit === 'amount' ? (value: number | null) => money(value, market) : stacked ? percent : signedPercent;
  const readings = series.map(({ values, notes }) => (notes ? (notes[day] ?? '') : format(values[day] ?? null)));
  function step({ currentTarget: { valueAsNumber: to } }: { currentTarget: HTMLInputElement }): void {
    plot.current?.setCursor({ left: plot.current.valToPos(secondsOf(dates[to] ?? ''), 'x'), top: 0 });
    choose(to);
  }
  return (
    <figure ref={figure} class="chart">
      <figcaption class="row">
        <span class="quiet">{dates[day]}</span>
        {series.map(({ name, style, tone }, at) => (
          <span key={name}>
            <span data-series={at} class={tone ?? `series-${at % COLOURS}`} aria-hidden="true">
              {stacked ? '■' : { marks: '●', dashed: '┅', line: '━' }[style ?? 'line']}
            </span>{' '}
            {name} <strong>{readings[at]}</strong>
          </span>
        ))}
        {shade && <span class="quiet">▒ {shade.name}</span>}
      </figcaption>
      <div class="plot" aria-hidden="true" />
      <input
        type="range"
        max={dates.length - 1}
        value={day}
        aria-label={label}
        aria-valuetext={[
          dates[day],
          ...series.flatMap(({ name }, at) => (readings[at] ? `${name} ${readings[at]}` : [])),
        ].join(', ')}
        onInput={step}
      />
    </figure>
  );
}
