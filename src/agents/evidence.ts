import type { Evidence, Opinion } from '../domain/team/opinion.js';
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
  isFund: boolean;
  price: Evidence[];
  technical: Evidence[];
  market: Evidence[];
  /** The reports, or of a fund what its prices show. */
  fundamentals: Evidence[];
  /** Why there are none, if so. */
  noReports: string;
  valuation: Evidence[];
  earnings: Evidence[];
  headlines: Evidence[];
  mood: Evidence[];
  /** The thesis of a holding, and the recalled memories. */
  lessons: Evidence[];
  tools: Record<'bars' | 'headlines' | 'filings', Tool>;
}

/**
 * What ten later calls on a symbol are all shown: the first lines of each kind, and whatever else an analyst has cited.
 * `lean` makes two such calls, and shows them all of it.
 */
export function sharedEvidence(dossier: Dossier, analysts: Opinion[], isWhole: boolean): Evidence[] {
  const cited = new Set(analysts.flatMap(({ evidence }) => evidence.map(({ id }) => id)));
  const first = (count: number, all: Evidence[]): Evidence[] =>
    all.filter(({ id }, at) => isWhole || at < count || cited.has(id));
  const { price, technical, market, fundamentals, valuation, earnings, headlines, mood } = dossier;
  return [
    ...price,
    ...first(2, technical),
    ...market,
    ...first(3, fundamentals),
    ...valuation,
    ...earnings,
    ...first(4, headlines),
    ...mood.filter(({ id }, at) => at === 0 || cited.has(id)),
  ];
}
