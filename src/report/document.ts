import type { Snapshot } from '../domain/data/types.js';
import { dec, formatMoney, type Money } from '../domain/money.js';
import type { Guarded } from '../domain/portfolio/alerts.js';
import type { OwnHolding } from '../domain/runs/record.js';
import type { PipelineState } from '../domain/runs/state.js';
import type { RunView } from '../domain/runs/view.js';
import type { ModelCall, Usage } from '../domain/team/call.js';
import type { Company } from '../domain/team/company.js';
import type { Evidence, Opinion } from '../domain/team/opinion.js';
import type { Chart } from './chart.js';
import type { Words } from './words.js';

/** All that a report is made from. */
export interface RunFacts {
  view: RunView;
  state: PipelineState;
  /** Null when the run ended before it had read any prices, or they were pruned. */
  snapshot: Snapshot | null;
  /** Bullpen's own, as the run valued them. */
  positions: Guarded['positions'];
  opinions: Opinion[];
  /** By symbol. A trading run with no model reads none. */
  companies: Map<string, Company>;
  /** Null unless it is a review. `holdings` are those of a file. */
  review: { skipped: { line: number | null; symbol: string; reason: string }[]; holdings?: OwnHolding[] } | null;
  calls: ModelCall[];
}

export type Tone = 'good' | 'bad' | 'warn' | 'quiet';

export interface Tag {
  text: string;
  tone: Tone;
}

/** What one analyst, speaker or rule said. */
export interface Card {
  title: string;
  tag?: Tag;
  /** Its numbers and its author. */
  byline: string[];
  text: string;
  claims?: Opinion['claims'];
  evidence?: Evidence[];
  warning?: string;
}

export type Cell = string | Tag | { text: string; anchor: string };

export interface Column {
  name: string;
  /** A number aligns right, and prose takes the room that is left. */
  kind?: 'number' | 'prose';
}

/** Values over time. A null leaves a gap. */
export interface Lines {
  kind: 'lines';
  label: string;
  unit: 'amount' | 'percent';
  dates: string[];
  series: { name: string; values: (number | null)[] }[];
  /** Each series lies on those before it, as a filled area. */
  stacked?: boolean;
  /** The days up to this one are shaded, under this name. */
  shade?: { until: string; name: string };
}

/** A table whose cells are coloured by `level`, from -1 to 1. */
export interface HeatMap {
  kind: 'heat';
  label: string;
  /** The first heads the rows' names. */
  columns: string[];
  rows: { name: string; cells: ({ text: string; level: number; marked?: boolean } | null)[] }[];
}

/** Every string in a block is plain text. Only the two writers make markup, and they escape all of it. */
export type Block =
  | { kind: 'heading'; text: string }
  | { kind: 'text'; text: string; tone?: Tone }
  | { kind: 'list'; items: string[] }
  | { kind: 'table'; columns: Column[]; rows: Cell[][] }
  | { kind: 'cards'; cards: Card[] }
  | { kind: 'chart'; chart: Chart }
  | Lines
  | HeatMap;

export interface Section {
  title: string;
  anchor?: string;
  /** It is long, and a page shows it when asked. */
  folded?: boolean;
  blocks: Block[];
}

export interface ReportDocument {
  language: string;
  title: string;
  byline: string[];
  notices: string[];
  sections: Section[];
  footer: string;
}

/** Nothing at all when there is nothing to put under the heading. */
export const headed = (text: string, blocks: Block[]): Block[] =>
  blocks.length === 0 ? [] : [{ kind: 'heading', text }, ...blocks];

export const said = (sentences: string[], tone?: Tone): Block[] =>
  sentences.map((text) => ({ kind: 'text', text, tone }));

/** A name that ends in `>` heads a column of numbers, and one that ends in `…` a column of prose. */
export const columnsOf = (...names: string[]): Column[] =>
  names.map((name) => {
    const kind = name.endsWith('>') ? 'number' : name.endsWith('…') ? 'prose' : undefined;
    return kind ? { name: name.slice(0, -1), kind } : { name };
  });

export const filled = (sections: Section[]): Section[] => sections.filter(({ blocks }) => blocks.length > 0);

export const cardsOf = (cards: Card[]): Block[] => (cards.length === 0 ? [] : [{ kind: 'cards', cards }]);
export const listOf = (items: string[]): Block[] => (items.length === 0 ? [] : [{ kind: 'list', items }]);
export const tableOf = (columns: Column[], rows: Cell[][]): Block[] =>
  rows.length === 0 ? [] : [{ kind: 'table', columns, rows }];

/** Two decimals; none for a whole number of won; four under a dollar, where a tick is a hundredth of a cent. */
export function price(value: string | number | null): string {
  if (value === null) return '';
  const amount = dec(value);
  if (amount.gte(1000) && amount.eq(amount.round())) return formatMoney(amount, 0);
  return formatMoney(amount, amount.lt(1) && !amount.eq(amount.round(2)) ? 4 : 2);
}

export const cash = (amount: Money, currency: string): string => formatMoney(amount, currency === 'KRW' ? 0 : 2);

export const bps = (value: number | null): string => (value === null ? '' : `${value.toFixed(1)} bps`);

export const count = (value: number): string => formatMoney(value, 0);

/** In the currency of the configured prices. A call without a price is never passed off as free. */
export function cost({ cost: amount, unpricedCalls }: Usage, words: Words): string {
  if (unpricedCalls === 0) return formatMoney(amount, 4);
  return dec(amount).eq(0) ? words.noPrice : `≥ ${formatMoney(amount, 4)}`;
}

/** For a writer with no colours. */
export const heatAsTable = ({ columns, rows }: HeatMap): Block[] =>
  tableOf(
    columns.map((name, at) => (at === 0 ? { name } : { name, kind: 'number' })),
    rows.map(({ name, cells }) => [name, ...cells.map((one) => (one ? `${one.marked ? '* ' : ''}${one.text}` : ''))]),
  );

/** The class of a heat map's cell: `up1` to `up4`, `down1` to `down4`, or `up0` for none. */
export const heatClass = (level: number): string =>
  `${level < 0 ? 'down' : 'up'}${Math.ceil(Math.min(Math.abs(level), 1) * 4)}`;
