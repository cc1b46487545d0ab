import type { Evidence, Opinion } from '../domain/team/opinion.js';
import { plainLine, quoted, shorten } from '../domain/text.js';
import type { Reading, Spoken } from './answers.js';
import type { Subject } from './evidence.js';
import { vouching } from './figures.js';

/** A price that is not in the evidence, and is off the close by more than this factor, was made up. */
const FAR = 1.5;

// Refusing an honest answer silences a role, while a missed figure reaches no order. So a number counts as a price
// only when nothing but linking words joins it to this stock: not to earnings, an index, a product or a change.
const NUMBER = String.raw`\d+(?:,\d{3})*(?:\.\d+)?(?![,.]?\d)`;
const OTHER_UNIT = String.raw`\s?(?:[%×만억조배일]|[-/:]\d|-?(?:[xkmbt]|[bm]n|times|percent|thousand|[mb]illion|trillion|(?:day|week|month|year|bar)s?)\b)`;
const OPENING = String.raw`(?:^|[.;:,]\s|\b(?:the|a|its|our|current|last|latest|with|and|but)\s)`;
const STOCK = String.raw`\b(?:stock|shares|share price|it(?= trades))|${OPENING}(?:price|clos(?:e|ed|ing)|trading|trades|target|support|resistance)`;
const LINK =
  "(?:'s| (?:price[ds]?|target|level|is|are|was|has|have|now|currently|last|still|trad(?:es?|ed|ing)|clos(?:e[ds]?|ing)|sits?|stands?|rose|fell))";
const AS_MONEY = `(?: (?:at|near|around|about|of|to|is)|:){1,2} (?:[$₩]|USD |KRW )(${NUMBER})(?!${OTHER_UNIT})`;
const AS_NUMBER = String.raw` (?:at|near|around|of) (${NUMBER})(?=$|[.,;)]| (?:won|dollars|USD|KRW|and|but|with|after|on|today)\b)`;
const ENGLISH = new RegExp(`(?:${STOCK})${LINK}{0,4}(?:${AS_MONEY}|${AS_NUMBER})`, 'gi');

const KOREAN_AMOUNT = String.raw`(?=\d)(?:(${NUMBER})만\s?)?(${NUMBER})?\s?(?:원|달러)`;
const KOREAN_CHANGE = String.raw`(?:이나|가량|이)?\s?(?:상승|하락|급등|급락|상향|하향|[올오내떨뛰빠높낮])`;
const KOREAN = new RegExp(
  String.raw`(?:주가|종가|현재가|목표가)[은는이가]?\s?(?:현재 |약 )?${KOREAN_AMOUNT}(?!${KOREAN_CHANGE})`,
  'g',
);

const toNumber = (digits = '0'): number => Number(digits.replaceAll(',', ''));
const koreanAmounts = (text: string, pattern: RegExp): number[] =>
  [...text.matchAll(pattern)].map(([, myriads, rest]) => toNumber(myriads) * 10_000 + toNumber(rest));

function citedPrices(prose: string, { symbol, name }: Subject): number[] {
  const names = [name, symbol].map((text) => text.replace(/[^\p{L}\p{N} ]/gu, (char) => `[\\${char}]`));
  const plain = prose.replace(new RegExp(String.raw`(?<![\w,.$])(?:${names.join('|')})(?!\w)`, 'g'), 'stock');
  return [
    ...[...plain.matchAll(ENGLISH)].map(([, money, number]) => toNumber(money ?? number)),
    ...koreanAmounts(prose, KOREAN),
  ];
}

/** The 50 of "50-day" or "50%" does not vouch for a price of 50. */
const shownAmounts = (text: string): number[] => [
  ...(text.match(new RegExp(`${NUMBER}(?!${OTHER_UNIT})`, 'gi')) ?? []).map((digits) => toNumber(digits)),
  ...koreanAmounts(text, new RegExp(KOREAN_AMOUNT, 'g')),
];

/** The first price that the prose gives for this stock which is far from its close and in none of the evidence. */
function inventedPrice(prose: string, subject: Subject, evidence: Evidence[]): number | undefined {
  const far = citedPrices(prose, subject).filter((price) => price > subject.close * FAR || price < subject.close / FAR);
  if (far.length === 0) return undefined;
  const shown = evidence.flatMap(({ fact, quote }) => shownAmounts(`${fact} ${quote ?? ''}`));
  return far.find((price) => !shown.some((amount) => Math.abs(amount - price) <= price * 0.01));
}

const MOST_CLAIMS = 6;

const bare = (text: string): string => text.toUpperCase().replace(/[^\p{L}\p{N}]/gu, '');

function isAbout(answered: string, { symbol, name }: Subject): boolean {
  const words = [answered, ...answered.split(/[\s():,]+|\.(?=K[SQ]$)/)].map(bare);
  return words.includes(bare(symbol)) || bare(answered) === bare(name);
}

export type Grounded = Pick<
  Opinion,
  'summary' | 'view' | 'verdict' | 'claims' | 'droppedClaims' | 'evidence' | 'wouldChange' | 'thesis' | 'entry'
>;

function viewOf({ rating, strength = 0, confidence = 0 }: Spoken, supported: boolean): Opinion['view'] {
  if (rating === undefined) return null;
  const signal = { buy: strength, hold: 0, sell: -strength }[rating] + 0; // Adding 0 turns -0 into 0.
  return { rating, signal, confidence: supported ? confidence : confidence / 2 };
}

/** Holds an answer to what the role was shown. Identity and prices come from code, never from the model. */
export function ground(answer: Spoken, subject: Subject, evidence: Evidence[]): Reading<Grounded> {
  if (!isAbout(answer.symbol, subject))
    return { fault: `the answer is about ${quoted(answer.symbol)}, not ${subject.symbol}` };

  const known = new Set(evidence.map(({ id }) => id));
  const all = answer.claims.map(({ text, evidence: ids }) => ({
    text: shorten(plainLine(text), 400),
    evidence: [...new Set(ids.flatMap((id) => id.split(',')).map(bare))],
  }));
  const summary = shorten(plainLine(answer.summary), 900);
  const price = inventedPrice([summary, ...all.map(({ text }) => text)].join('; '), subject, evidence);
  if (price !== undefined) return { fault: `the answer cites a price of ${price}, and the close is ${subject.close}` };

  const isSound = ({ text, evidence: ids }: (typeof all)[number]): boolean =>
    text !== '' &&
    ids.length > 0 &&
    ids.every((id) => known.has(id)) &&
    vouching(
      text,
      evidence.filter(({ id }) => ids.includes(id)),
    ) !== undefined;
  const sound = all.filter(isSound);
  const claims = sound.slice(0, MOST_CLAIMS);
  const cited = new Set(claims.flatMap((claim) => claim.evidence));
  let droppedClaims = all.length - sound.length;

  const { entry, maxPrice = null, stopPrice = null, thesis = 'none' } = answer;
  const ownTerms = { id: '', fact: `${maxPrice} ${stopPrice} ${subject.asOf}`, quote: null };
  /** Prose cites nothing, so whatever gives its figures is cited for it. A sentence with another figure is dropped. */
  const checked = (prose: string): string =>
    prose
      .split(/(?<=[.!?])\s+/)
      .filter((sentence) => {
        const sources = vouching(sentence, [...evidence.filter(({ id }) => cited.has(id)), ...evidence, ownTerms]);
        for (const { id } of sources ?? []) cited.add(id);
        if (sources === undefined) droppedClaims++;
        return sources !== undefined;
      })
      .join(' ');
  const [said, wouldChange] = [checked(summary), checked(shorten(plainLine(answer.wouldChange ?? ''), 400))];
  const positive = (price: number | null): number | null => (price !== null && price > 0 ? price : null);
  return {
    value: {
      summary: said || claims[0]?.text || 'Its words were dropped, for figures that are not in the evidence.',
      view: viewOf(answer, claims.length > 0),
      verdict: answer.verdict ?? null,
      claims,
      droppedClaims,
      evidence: evidence.filter(({ id }) => cited.has(id)),
      ...(wouldChange && { wouldChange }),
      ...(thesis !== 'none' && known.has('K1') && { thesis }),
      ...(entry && { entry: { wait: entry === 'wait', maxPrice: positive(maxPrice), stopPrice: positive(stopPrice) } }),
    },
  };
}
