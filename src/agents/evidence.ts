import type { Evidence } from '../domain/team/opinion.js';
import { plainLine, shorten } from '../domain/text.js';
import type { Tool } from './tools.js';

/** Who a task is about, as code knows it. */
export interface Subject {
  symbol: string;
  name: string;
  sector: string | null;
  asOf: string;
  currency: string;
  close: number;
}

/** Evidence that has no id yet: a fact by code, or a fact with the outside words that it introduces. */
export type Item = string | { fact: string; quote: string };

export const numbered = (letter: string, items: Item[], from = 1): Evidence[] =>
  items.map((item, index) => ({
    id: `${letter}${from + index}`,
    ...(typeof item === 'string' ? { fact: item, quote: null } : item),
  }));

/** One line with no angle brackets, so that outside text can neither close its tag nor begin a line of its own. */
const inert = (text: string): string => plainLine(text).replaceAll('<', '‹').replaceAll('>', '›');

const untrusted = (text: string): string => `<untrusted>${inert(text)}</untrusted>`;

/** A name from a user's file, short enough to carry no instructions. */
export const label = (text: string): string => shorten(inert(text), 50);

/** All that a model sees of a run. It comes first in a prompt, so that roles on one symbol share a prefix. */
export function observation({ symbol, name, sector, asOf, currency }: Subject, evidence: Evidence[]): string {
  const lines = evidence.map(
    ({ id, fact, quote }) => `[${id}] ${inert(fact)}${quote === null ? '' : ` ${untrusted(quote)}`}`,
  );
  const about = [...(name === symbol ? [] : [label(name)]), ...(sector === null ? [] : [label(sector)])].join('; ');
  return [
    `Symbol: ${symbol}${about && ` (${about})`}. Date: ${asOf}, after the close. Prices in ${currency}.`,
    'Evidence:',
    ...lines,
  ].join('\n');
}

/** All that is known of one symbol, by kind. Each role is shown a part, and an id means the same to all of them. */
export interface Dossier {
  subject: Subject;
  price: Evidence[];
  technical: Evidence[];
  market: Evidence[];
  fundamentals: Evidence[];
  /** Why the reports could not be read, when that is why there are none. */
  filingsFault?: string | undefined;
  headlines: Evidence[];
  lessons: Evidence[];
  tools: Record<'bars' | 'headlines' | 'filings', Tool>;
}

export const primaryEvidence = ({ price, technical, market, fundamentals, headlines }: Dossier): Evidence[] => [
  ...price,
  ...technical,
  ...market,
  ...fundamentals,
  ...headlines,
];
