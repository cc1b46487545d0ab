import type { Config } from '../domain/config.js';
import { type Decimal, dec, formatPercent, sum } from '../domain/money.js';
import { worth } from '../domain/portfolio/account.js';
import { isOurs, type RiskView, worstCase } from '../domain/portfolio/risk-view.js';
import { isAnalyst, NEWS_AGENT, signalsFor, signed, signedPercent } from '../domain/strategies/analysis/signal.js';
import type { Proposal, Signal } from '../domain/strategies/analysis/types.js';
import type { Company } from '../domain/team/company.js';
import { type Memory, scoreIn } from '../domain/team/memory.js';
import type { Opinion } from '../domain/team/opinion.js';
import { plural } from '../domain/text.js';
import type { Item, Subject } from './evidence.js';

const stance = (signal: number, confidence: number): string => `${signed(signal)}, confidence ${confidence.toFixed(2)}`;

/** The analysts that are code. A user's own may say anything, so the words are quoted. */
export const codedViews = (symbol: string, signals: Signal[]): Item[] =>
  signalsFor(symbol, signals)
    .filter((signal) => isAnalyst(signal) && signal.agent !== NEWS_AGENT && !signal.abstained)
    .map(({ agent, signal, confidence, reason, method }) => ({
      fact: `${method === 'remote' ? 'Remote' : 'Coded'} ${agent}, ${stance(signal, confidence)}:`,
      quote: reason,
    }));

/** What other roles said. A model's words are as untrusted as the headlines that it read. */
export const spokenViews = (opinions: Opinion[], withClaims: boolean): Item[] =>
  opinions.map(({ role, abstained, summary, view, verdict, claims }) => {
    if (abstained) return `The ${role} role gave no opinion.`;
    const said = view ? `, ${view.rating} ${stance(view.signal, view.confidence)}` : verdict ? `, ${verdict}` : '';
    const reasons = withClaims ? claims.map(({ text, evidence }) => `${text} (${evidence.join(', ')})`) : [];
    return { fact: `The ${role} role${said}:`, quote: [summary, ...reasons].join(' ') };
  });

/** Shares of equity only: a model has no need of the account's size. */
export function positionFacts({ symbol, sector }: Subject, book: RiskView, { exits }: Config): Item[] {
  const share = (amount: Decimal): string =>
    formatPercent(dec(book.equity).gt(0) ? amount.div(book.equity).toNumber() : 0);
  const all = worstCase(book);
  const heldBy = (ours: boolean): Decimal =>
    sum(all.filter((entry) => entry.symbol === symbol && isOurs(entry) === ours).map(worth));
  const holders = [
    heldBy(true).gt(0) && `We hold ${symbol} at ${share(heldBy(true))} of equity`,
    heldBy(false).gt(0) &&
      `The owner holds ${symbol} at ${share(heldBy(false))} of equity, and acts on our advice by hand`,
  ].filter(Boolean);
  if (book.isStandIn) return [`What the account held on this date is not known. Judge ${symbol} on its merits.`];
  const stop = exits.stopLoss === null ? '' : ` Code sells a holding ${formatPercent(exits.stopLoss)} below cost.`;
  const inSector = sum(all.filter((entry) => entry.sector === sector).map(worth));
  return [
    `${holders.join('. ') || `We do not hold ${symbol}`}.${stop}`,
    `Portfolio: ${plural(new Set(all.map((entry) => entry.symbol)).size, 'position')}, ${share(sum(all.map(worth)))} invested, ` +
      `${share(inSector)} in this sector. Drawdown ${formatPercent(book.drawdown)}; today's loss ${formatPercent(book.dayLoss)}.`,
  ];
}

export function proposalFacts(proposal: Proposal, others: string[], { close }: Subject, book: RiskView): Item[] {
  const weight = formatPercent(dec(close).times(proposal.quantity).div(book.equity).toNumber());
  const terms = [
    proposal.maxPrice && ` It pays at most ${proposal.maxPrice}.`,
    proposal.stopLoss && ` Its stop will be ${formatPercent(proposal.stopLoss)} below cost.`,
  ].join('');
  const beside = others.length === 0 ? '' : ` Also proposed today: ${others.join(', ')}.`;
  return [
    `Proposed: a buy of ${weight} of equity at the next open, on a vote of ${signed(proposal.score)}.${terms}${beside}`,
  ];
}

/** A lesson repeats what models said, so its text is as untrusted as a note's. */
export function memoryFact(memory: Memory): Item {
  const { scope, text = '', knownAt } = memory;
  const score = scoreIn(memory);
  const fact =
    score === undefined
      ? `The user's note on ${scope.symbol ?? 'all stocks'}, from ${knownAt.slice(0, 10)}:`
      : `One past decision, on ${scope.symbol} on ${score.date}:`;
  return { fact, quote: text };
}

export function thesisFacts({ thesis }: Company): Item[] {
  if (thesis === undefined) return [];
  const { date, text, wouldChange, stockReturn, benchmarkReturn } = thesis;
  const market = benchmarkReturn === undefined ? '' : ` and the market ${signedPercent(benchmarkReturn)}`;
  const since = stockReturn === undefined ? '' : ` Since then it has returned ${signedPercent(stockReturn)}${market}.`;
  return [
    {
      fact: `We bought on ${date}.${since} Our thesis was:`,
      quote: `${text}${wouldChange ? ` It would fail if: ${wouldChange}` : ''}`,
    },
  ];
}
