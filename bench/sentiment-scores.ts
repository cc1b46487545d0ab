import { parse } from 'csv-parse/sync';
import { sha256 } from '../src/domain/digest.js';
import { InputError } from '../src/domain/errors.js';
import { headlineTone } from '../src/domain/strategies/analysis/headline-tone.js';
import { mean, NEUTRAL } from '../src/domain/strategies/analysis/signal.js';
import { compareText } from '../src/domain/text.js';

const LABELS = ['positive', 'neutral', 'negative'] as const;
export type Label = (typeof LABELS)[number];
export interface Row {
  text: string;
  label: Label;
}

const SEED = 1;

/** A repeated text counts once, with its first label. */
export function rowsOf(csv: string, column: string): Row[] {
  const rows = new Map<string, Row>();
  for (const record of parse<Record<string, string>>(csv, { columns: true, bom: true })) {
    if (record.label === 'mixed') continue;
    const [text, label] = [record[column]?.trim(), LABELS.find((known) => known === record.label)];
    if (!text || !label) throw new InputError(`A row lacks its ${column} or a known label: ${JSON.stringify(record)}`);
    if (!rows.has(text)) rows.set(text, { text, label });
  }
  return [...rows.values()];
}

/** In the order of a seeded hash, so that a larger sample holds every smaller one. */
export const sampleOf = (rows: Row[], count: number): Row[] =>
  rows
    .map((row) => ({ row, rank: sha256(`${SEED} ${row.text}`) }))
    .sort((a, b) => compareText(a.rank, b.rank))
    .slice(0, count)
    .map(({ row }) => row);

export function byRules({ text }: Row): Label {
  const tone = headlineTone(text);
  if (Math.abs(tone) < NEUTRAL) return 'neutral';
  return tone > 0 ? 'positive' : 'negative';
}

const countOf = (rows: Row[], label: Label): number => rows.filter((row) => row.label === label).length;

export const majorityOf = (rows: Row[]): Label =>
  LABELS.reduce((a, b) => (countOf(rows, b) > countOf(rows, a) ? b : a));

/** A null answer is a miss for the class of its row. */
export function macroF1(rows: Row[], answers: (Label | null)[]): number {
  return mean(
    LABELS.map((label) => {
      const given = rows.filter((_row, index) => answers[index] === label);
      return given.length === 0 ? 0 : (2 * countOf(given, label)) / (given.length + countOf(rows, label));
    }),
  );
}
