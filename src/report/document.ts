import type { Snapshot } from '../domain/data/types.js';
import type { ModelCall } from '../domain/models/call.js';
import type { Evidence, Opinion } from '../domain/models/opinion.js';
import type { PipelineState } from '../domain/run/state.js';
import type { RunView } from '../domain/run/view.js';
import type { Chart } from './chart.js';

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
