import { MINUTE_MS } from '../dates.js';
import { exactShares } from '../money.js';
import type { Account } from '../portfolio/account.js';
import { type RiskView, riskViewOf, sharesExpected, sharesFree, sharesSellable } from '../portfolio/risk-view.js';
import { isWithheld } from '../portfolio/stops.js';
import { reviewOrder } from '../risk/review.js';
import type { RiskContext } from '../risk/rule.js';
import type { Reason } from '../risk/verdict.js';
import { isOwnersSale, isProtective, type Order } from './order.js';
import { reprice } from './pricing.js';
import { isEnded, isInFlight } from './states.js';

/** All read inside the transaction that writes the claim, so that none of it can change in between. */
export interface ClaimFacts {
  account: Account;
  orders: Order[];
  killed: boolean;
  run: { ended: boolean; approvedDigest: string | null };
}

export type ClaimTerms = Omit<RiskContext, 'book' | 'session' | 'strategyVersion'> & {
  nowMs: number;
  capital: number | null;
};

export const denied = (order: Order, ...reasons: Reason[]): Order => ({
  ...order,
  status: 'denied',
  note: null,
  reasons: [...order.reasons, ...reasons],
});

export const KILLED: Reason = { rule: 'kill-switch', message: 'the kill switch was tripped' };
const NOT_APPROVED: Reason = { rule: 'not-approved', message: 'nobody approved this plan' };

const RESUMED: Reason = { rule: 'resumed', message: 'the kill switch was cleared before it was sent' };

/** Only the sells of a flattening go out during a kill, and they at no other time. */
export function stoppedBySwitch({ purpose }: Order, killed: boolean): Reason | undefined {
  if (purpose === 'flatten') return killed ? undefined : RESUMED;
  return killed ? KILLED : undefined;
}

/** Why the order can never be sent, whatever its size and price. */
export function refusal(order: Order, { account, killed, run }: ClaimFacts): Reason | undefined {
  const stopped = stoppedBySwitch(order, killed);
  if (stopped !== undefined) return stopped;
  if (account.asOf > order.asOf && order.purpose !== 'stop') {
    return { rule: 'stale-plan', message: `it was meant for ${order.session}; the account has traded ${account.asOf}` };
  }
  if (isProtective(order)) return undefined;
  if (run.ended) return { rule: 'run-ended', message: 'its run had ended' };
  if (order.needsApproval === null || order.needsApproval === run.approvedDigest) return undefined;
  return NOT_APPROVED;
}

/** The shares still missing from the target, since another run may have traded toward the same one. */
function sharesToTarget({ side, symbol, quantity, target }: Order, book: RiskView): number {
  if (target === null) return quantity;
  const missing = side === 'buy' ? target - sharesExpected(book, symbol) : sharesFree(book, symbol) - target;
  return Math.max(0, exactShares(Math.min(quantity, missing)));
}

/** The last word on a planned order: `sent`, at its approved size or less, or `denied`. */
export function claimOrder(order: Order, facts: ClaimFacts, terms: ClaimTerms): Order {
  const refused = refusal(order, facts);
  if (refused !== undefined) return denied(order, refused);

  const book = riskViewOf(facts.account, facts.orders, terms.nowMs, terms.capital);
  if (order.purpose === 'stop') {
    const fits = order.quantity <= sharesSellable(book, order.symbol) && !isWithheld(facts.account, order.symbol);
    if (fits) return { ...order, status: 'sent', note: null, claimedAtMs: terms.nowMs };
    return denied(order, { rule: 'no-short-sale', message: 'the holding has changed since the stop was planned' });
  }
  const wanted = sharesToTarget(order, book);
  const message = `${wanted} more shares reach the target of ${order.target}, counting open orders`;
  const shrunk = wanted < order.quantity ? [{ rule: 'target', message }] : [];
  if (wanted === 0) return denied(order, ...shrunk);

  const { referencePrice: price } = order;
  const quote = terms.quote ?? (isOwnersSale(order) ? { price, previousClose: price } : null);
  const context = {
    ...terms,
    quote,
    book,
    countsSales: !order.watched,
    session: order.session,
    strategyVersion: order.strategyVersion,
  };
  const limitPrice = quote === null ? order.limitPrice : reprice(order, quote, context);
  const review = reviewOrder({ ...order, quantity: wanted, limitPrice }, context);
  if (review.quantity === 0) return denied(order, ...review.reasons);
  if (review.asks && order.needsApproval === null) return denied(order, ...review.asks, NOT_APPROVED);
  const reasons = [...order.reasons, ...shrunk, ...review.reasons];
  return {
    ...order,
    status: 'sent',
    quantity: review.quantity,
    limitPrice,
    reasons,
    note: null,
    claimedAtMs: terms.nowMs,
  };
}

/** How long an exit waits for the cancel of a buy. Beyond that it takes its chance of being refused as a wash trade. */
const EXIT_PATIENCE_MS = 60_000;

/** The open order that must be seen to have ended first, since it may yet change what is held. */
export function inTheWay(order: Order, orders: Order[], nowMs: number): Order | undefined {
  const others = orders.filter(
    ({ key, symbol, status }) => key !== order.key && symbol === order.symbol && isInFlight(status),
  );
  const stop = others.find(({ purpose }) => purpose === 'stop');
  if (stop !== undefined) return stop;
  if (order.purpose !== 'exit') return isProtective(order) ? others[0] : undefined;
  return others.find(({ side, cancelAtMs }) => side === 'buy' && nowMs - (cancelAtMs ?? nowMs) < EXIT_PATIENCE_MS);
}

/** Why an order of a rebalance must wait at a real broker: for the sales that pay for it, or for its turn. */
export function whyWait(order: Order, orders: Order[], perMinute: number, nowMs: number): string | undefined {
  if (!order.rebalance) return undefined;
  const isUnsold = ({ runId, side, rebalance, status, needsPerson }: Order): boolean =>
    runId === order.runId && side === 'sell' && rebalance === true && !isEnded(status) && !needsPerson;
  if (order.side === 'buy' && orders.some(isUnsold)) return 'waiting for the sales that pay for it';
  const recent = orders.filter(
    ({ claimedAtMs, purpose }) => purpose !== 'stop' && nowMs - (claimedAtMs ?? 0) < MINUTE_MS,
  );
  return recent.length < perMinute ? undefined : 'waiting for its turn under risk.maxOrdersPerMinute';
}
