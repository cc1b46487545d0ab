import type { Intent } from '../orders/order.js';
import { applyRules } from '../plugins/rules.js';
import { afterSales } from '../portfolio/risk-view.js';
import { breaches, CHECKS } from './checks.js';
import type { RiskContext } from './rule.js';
import { SIZE_LIMITS } from './size-limits.js';
import type { Reason, Verdict } from './verdict.js';

export interface Review {
  verdict: Exclude<Verdict, 'ESCALATE'>;
  /** The largest size that passes every rule; 0 when refused. */
  quantity: number;
  reasons: Reason[];
  /** Why the user's own rules want a person to see it. */
  asks?: Reason[];
}

/** The rules on one holding, which do not bind the fund that holds idle cash. */
const PER_HOLDING = ['order-value', 'position-cap', 'sector-cap', 'position-count', 'cooldown'];

const ALL_SIZE_LIMITS = Object.entries(SIZE_LIMITS);
const ALL_CHECKS = Object.entries(CHECKS);

/** Why the account may not buy: a halt that nobody has cleared, or a limit reached just now. */
export function haltReasons({ book, limits }: Pick<RiskContext, 'book' | 'limits'>): Reason[] {
  const reached = breaches(book, limits);
  return reached.length > 0 || book.halt === null ? reached : [book.halt];
}

/** Puts an order through every limit. The sentinel and the claim both call this, so they cannot disagree. */
export function reviewOrder(order: Intent, given: RiskContext): Review {
  const isFunded = order.rebalance && order.side === 'buy' && given.countsSales;
  const context = isFunded ? { ...given, book: afterSales(given.book) } : given;
  const halts = order.side === 'buy' ? haltReasons(context) : [];
  if (halts.length > 0) return { verdict: 'HALT', quantity: 0, reasons: halts };

  const binds = (rule: string): boolean => !(order.rest && PER_HOLDING.includes(rule));
  const limits: (Reason & { shares: number })[] = [];
  for (const [rule, limit] of ALL_SIZE_LIMITS) {
    const found = binds(rule) ? limit(order, context) : undefined;
    if (found !== undefined && found.shares < order.quantity) limits.push({ rule, ...found });
  }
  limits.sort((a, b) => a.shares - b.shares);
  const cut = limits[0]?.shares;
  // A limit that leaves under a dollar's worth leaves nothing that a broker would take.
  const fitting = cut === undefined ? order.quantity : order.fractional && cut * Number(order.limitPrice) < 1 ? 0 : cut;
  const own = applyRules(context.rules ?? [], { ...order, quantity: fitting }, context.book);
  const { quantity } = own;

  const sized = { ...order, quantity };
  const refusals: Reason[] = [];
  for (const [rule, check] of ALL_CHECKS) {
    const message = binds(rule) ? check(sized, context) : undefined;
    if (message !== undefined) refusals.push({ rule, message });
  }
  const reasons = [...refusals, ...limits.map(({ rule, message }) => ({ rule, message })), ...own.reasons];
  if (refusals.length > 0 || quantity === 0) return { verdict: 'REJECT', quantity: 0, reasons };
  const verdict = quantity < order.quantity ? 'REDUCE' : 'APPROVE';
  return { verdict, quantity, reasons, ...(own.asks.length > 0 && { asks: own.asks }) };
}
