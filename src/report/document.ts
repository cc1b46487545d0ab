import type { Snapshot } from '../domain/data/types.js';
import { dec, formatMoney, type Money } from '../domain/money.js';
import type { PipelineState } from '../domain/runs/state.js';
import type { RunView } from '../domain/runs/view.js';
import type { ModelCall, Usage } from '../domain/team/call.js';
import type { Evidence, Opinion } from '../domain/team/opinion.js';
import type { Chart } from './chart.js';
import type { Words } from './words.js';

/** All that a report is made from. */
export interface RunFacts {
  view: RunView;
  state: PipelineState;
  /** Null when the run ended before it had read any prices, or they were pruned. */
  snapshot: Snapshot | null;
  opinions: Opinion[];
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

/** Every string in a block is plain text. Only the two writers make markup, and they escape all of it. */
export type Block =
  | { kind: 'heading'; text: string }
  | { kind: 'text'; text: string; tone?: Tone }
  | { kind: 'list'; items: string[] }
  | { kind: 'table'; columns: Column[]; rows: Cell[][] }
  | { kind: 'cards'; cards: Card[] }
  | { kind: 'chart'; chart: Chart };

export interface Section<Part = Block> {
  title: string;
  anchor?: string;
  blocks: Part[];
}

export interface ReportDocument<Part = Block> {
  language: string;
  title: string;
  byline: string[];
  notices: string[];
  sections: Section<Part>[];
  footer: string;
}

/** Nothing at all when there is nothing to put under the heading. */
export const headed = (text: string, blocks: Block[]): Block[] =>
  blocks.length === 0 ? [] : [{ kind: 'heading', text }, ...blocks];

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
