import { scaleLinear, scaleUtc } from 'd3-scale';
import { line } from 'd3-shape';
import { html } from 'hono/html';
import { type Backtest, drawdowns, timeWeighted } from '../domain/backtest.js';
import { DAY_MS } from '../domain/dates.js';
import { formatMoney } from '../domain/money.js';
import * as blocks from './backtest-blocks.js';
import type { Markup } from './chart.js';
import { type Block, count, listOf, price, type Tone, tableOf } from './document.js';
import { type Drawing, toHtml } from './html.js';

interface Curve {
  name: string;
  /** One of the line classes of `CHART_STYLE`. */
  style: 'close' | 'fast' | 'slow';
  values: number[];
}

const LATEST_TRADES = 50;

function curvesOf({ curve, benchmarkSymbol }: Backtest): Curve[] {
  const lines = [
    ['Strategy', 'close', 'equity'],
    [benchmarkSymbol ?? '', 'fast', 'benchmark'],
    ['Without models', 'slow', 'withoutModels'],
  ] as const;
  return lines
    .filter(([, , key]) => curve[0]?.[key] !== null)
    .map(([name, style, key]) => ({ name, style, values: curve.map((day) => Number(day[key])) }));
}

function tickName(date: Date): string {
  const text = date.toISOString();
  return text.slice(0, 10).replace(/(-01)?-01$/, '');
}

/** Laid out like a run's price chart: widths in percent, so that it fits any screen. */
function chart(
  { curve }: Backtest,
  label: string,
  curves: Curve[],
  height: number,
  unit: (level: number) => string,
): Drawing {
  const times = curve.map(({ date }) => Date.parse(date));
  const all = curves.flatMap(({ values }) => values);
  const bottom = height - 26;
  const x = scaleUtc([times[0] ?? 0, times.at(-1) ?? 0], [0, 100]);
  const y = scaleLinear([Math.min(...all), Math.max(...all)], [bottom, 8]).nice(5);
  const path = line<number>((_value, day) => x(times[day] ?? 0), y).digits(2);
  const tainted = times[curve.findLastIndex(({ contaminated }) => contaminated)];
  const level = (value: number): Markup =>
    html`<line class="grid" x2="100%" y1="${y(value).toFixed(1)}" y2="${y(value).toFixed(1)}"/><text x="100%" dx="8" y="${(y(value) + 4).toFixed(1)}">${unit(value)}</text>`;
  const tick = (date: Date): Markup =>
    html`<text x="${x(date).toFixed(2)}%" y="${height - 6}" text-anchor="${x(date) < 6 ? 'start' : 'middle'}">${tickName(date)}</text>`;
  const markup = html`<figure class="chart"><figcaption>${curves.map(({ name, style }) => html`<span class="${style}">━ ${name}</span>`)}
${tainted !== undefined && html`<span class="volume">▮ Contaminated</span>`}</figcaption>
<svg height="${height}" role="img" aria-label="${label}">${y.ticks(5).map(level)}
${x
  .ticks(5)
  .filter((date) => date.getTime() % DAY_MS === 0)
  .map(tick)}
<svg width="100%" height="${height}" viewBox="0 0 100 ${height}" preserveAspectRatio="none">
${tainted !== undefined && html`<path class="volume" fill-opacity=".3" d="M0,8H${x(tainted).toFixed(2)}V${bottom}H0Z"/>`}
${curves.toReversed().map(({ style, values }) => html`<path class="${style}" d="${path(values)}"/>`)}</svg></svg></figure>`;
  return { kind: 'drawing', markup };
}

const figures = ({ headings, rows }: blocks.Figures): Block[] =>
  tableOf(
    headings.map((name, at) => ({ name, kind: at === 0 ? undefined : 'number' })),
    rows,
  );

const said = (sentences: string[], tone?: Tone): Block[] => sentences.map((text) => ({ kind: 'text', text, tone }));

const compactTick = (value: number): string =>
  value.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 5 });
const percentTick = (value: number): string =>
  value.toLocaleString('en-US', { style: 'percent', maximumFractionDigits: 2 });

const tradesTable = ({ trades }: Backtest): blocks.Figures => ({
  headings: ['Date', 'Symbol', 'Side', 'Quantity', 'Price', 'Fees', 'Purpose'],
  rows: trades
    .slice(-LATEST_TRADES)
    .map((each) => [
      each.date,
      each.symbol,
      each.side,
      count(each.quantity),
      price(each.price),
      formatMoney(each.fees),
      each.purpose,
    ]),
});

export function backtestPage(result: Backtest): string {
  const curves = curvesOf(result);
  const falls = curves.map((curve) => {
    const days = curve.values.map((equity, at) => ({ equity, deposit: result.curve[at]?.deposit }));
    return { ...curve, values: drawdowns(timeWeighted(days)) };
  });
  const sections = Object.entries<(Block | Drawing)[]>({
    Result: [
      ...said(blocks.faults(result), 'bad'),
      ...figures(blocks.comparisonTable(result)),
      ...said(blocks.verdicts(result)),
      ...listOf(blocks.activity(result)),
    ],
    [`Equity, ${result.currency}`]: [chart(result, 'Equity', curves, 300, compactTick)],
    Drawdown: [chart(result, 'Drawdown', falls, 180, percentTick)],
    'By year': figures(blocks.yearsTable(result)),
    Agents: figures(blocks.agentsTable(result)),
    'Buy and hold': figures(blocks.metricsTable('Symbol', Object.entries(result.buyAndHold))),
    [result.trades.length > LATEST_TRADES ? `The last ${LATEST_TRADES} trades` : 'Trades']: figures(
      tradesTable(result),
    ),
  });
  return toHtml({
    language: 'en',
    title: blocks.title(result),
    byline: blocks.scope(result),
    notices: blocks.cautions(result),
    sections: sections.flatMap(([title, parts]) => (parts.length === 0 ? [] : [{ title, blocks: parts }])),
    footer: 'Decided at each close and filled at the next open, net of costs. A simulation, and not investment advice.',
  });
}
