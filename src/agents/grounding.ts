import type { Evidence, Opinion } from '../domain/models/opinion.js';
import { plainLine, quoted, shorten } from '../domain/text.js';
import type { Spoken } from './answers.js';
import type { Subject } from './evidence.js';
import { inventedPrice } from './quoted-prices.js';
import type { Reading } from './reading.js';

const MOST_CLAIMS = 6;

const bare = (text: string): string => text.toUpperCase().replace(/[^\p{L}\p{N}]/gu, '');

function isAbout(answered: string, { symbol, name }: Subject): boolean {
  const words = [answered, ...answered.split(/[\s():,]+|\.(?=K[SQ]$)/)].map(bare);
  return words.includes(bare(symbol)) || bare(answered) === bare(name);
}

export type Grounded = Pick<Opinion, 'summary' | 'view' | 'verdict' | 'claims' | 'droppedClaims' | 'evidence'>;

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
  const summary = shorten(plainLine(answer.summary), 600);
  const price = inventedPrice([summary, ...all.map(({ text }) => text)].join('; '), subject, evidence);
  if (price !== undefined) return { fault: `the answer cites a price of ${price}, and the close is ${subject.close}` };

  const sound = all.filter(
    (claim) => claim.text !== '' && claim.evidence.length > 0 && claim.evidence.every((id) => known.has(id)),
  );
  const claims = sound.slice(0, MOST_CLAIMS);
  const cited = new Set(claims.flatMap((claim) => claim.evidence));
  return {
    value: {
      summary,
      view: viewOf(answer, claims.length > 0),
      verdict: answer.verdict ?? null,
      claims,
      droppedClaims: all.length - sound.length,
      evidence: evidence.filter(({ id }) => cited.has(id)),
    },
  };
}
