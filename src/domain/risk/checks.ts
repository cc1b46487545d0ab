import type { Limits } from '../config.js';
import { MINUTE_MS } from '../dates.js';
import { dec, formatPercent } from '../money.js';
import { isOwnersSale, isProtective } from '../orders/order.js';
import { bandOf, collarEdge, collarOf } from '../orders/pricing.js';
import type { Account } from '../portfolio/account.js';
import { otherOwner, type RiskView, worstCase } from '../portfolio/risk-view.js';
import { plural } from '../text.js';
import type { Check } from './rule.js';
import type { Reason } from './verdict.js';

const buysOnly =
  (check: Check): Check =>
  (order, context) =>
    order.side === 'buy' ? check(order, context) : undefined;

const unlessProtective =
  (check: Check): Check =>
  (order, context) =>
    isProtective(order) ? undefined : check(order, context);

/** Each of these rejects an order whatever its size. */
export const CHECKS: Record<string, Check> = {
  'missing-data': (order, { quote }) => {
    if (quote === null) return 'there is no usable price';
    return order.side === 'buy' && order.averageVolume === null ? 'there is no usable volume history' : undefined;
  },
  restricted: ({ symbol }, { limits }) =>
    limits.restricted.includes(symbol) ? `${symbol} is on the restricted list` : undefined,
  blocked: (order, { book }) => {
    const isExitable = book.exitable.includes(order.symbol);
    // The owner may also sell what is left of a holding that has shrunk at the broker.
    const hasShrunk = book.holdings.some(({ symbol, undelivered }) => symbol === order.symbol && undelivered);
    const goes = isOwnersSale(order) ? isExitable || hasShrunk : isExitable && isProtective(order);
    return goes ? undefined : book.blocked[order.symbol];
  },
  'corporate-action': ({ purpose, symbol }, { book }) =>
    purpose === 'plan' && book.aheadOfBars?.includes(symbol)
      ? `the shares of ${symbol} have changed since the close that this was planned on`
      : undefined,
  'version-owner': unlessProtective((order, { book, strategyVersion, role }) => {
    const { canary } = book;
    if (role === 'canary' && canary?.version !== strategyVersion) return `the canary ${strategyVersion} has ended`;
    const byHand = order.purpose === 'manual';
    if (canary === null || (byHand && order.side === 'sell')) return undefined;
    // A person may buy anything but what the canary holds.
    const scope = byHand ? { ...canary, symbols: [], sectors: [] } : canary;
    const owner = otherOwner({ ...book, canary: scope }, strategyVersion, order);
    if (owner === null) return undefined;
    return `${order.symbol} belongs to the ${owner === 'canary' ? `canary ${canary.version}` : owner}`;
  }),
  tick: ({ limitPrice, type }, { market, session }) =>
    market.toTick(dec(limitPrice), session, 'down', type).eq(limitPrice)
      ? undefined
      : `${limitPrice} is not on a valid tick`,
  'price-band': ({ limitPrice, type }, context) => {
    const band = context.quote === null ? null : bandOf(context.quote, context, type);
    if (band === null || (band.lower.lte(limitPrice) && band.upper.gte(limitPrice))) return undefined;
    return `${limitPrice} is outside the day's band of ${band.lower} to ${band.upper}`;
  },
  'price-collar': (order, { quote, limits }) => {
    if (quote === null) return undefined;
    const collar = collarOf(order, limits);
    const edge = collarEdge(order, quote.price, limits);
    if (order.side === 'buy' ? edge.lt(order.limitPrice) : edge.gt(order.limitPrice)) {
      return `the limit ${order.limitPrice} is more than ${formatPercent(collar)} from the price ${quote.price}`;
    }
    const drift = dec(quote.price).minus(order.referencePrice).abs();
    if (order.side === 'sell' || drift.lte(dec(order.referencePrice).times(collar))) return undefined;
    return `the price has moved from ${order.referencePrice} to ${quote.price}, more than ${formatPercent(collar)}`;
  },
  'open-order': (order, { book }) => {
    // Only another exit holds an exit up: not a buy that is past cancelling, nor a sale of some of the shares.
    const other = book.open.find(
      ({ symbol, protective }) => symbol === order.symbol && (protective || !isProtective(order)),
    );
    return other && `an order to ${other.side} ${other.quantity} ${other.symbol} is still open`;
  },
  duplicate: unlessProtective((order, { book }) => {
    const twin = book.claims.some(
      ({ symbol, side, quantity, ageMs }) =>
        symbol === order.symbol && side === order.side && quantity === order.quantity && ageMs < MINUTE_MS,
    );
    return twin ? `the same order to ${order.side} ${order.quantity} went out within the last minute` : undefined;
  }),
  'orders-per-minute': unlessProtective((order, { book, limits }) => {
    if (order.rebalance) return undefined; // It waits for its turn instead.
    const count = book.claims.filter(({ ageMs }) => ageMs < MINUTE_MS).length;
    if (count < limits.maxOrdersPerMinute) return undefined;
    return `${plural(count, 'order')} went out in the last minute; the limit is ${limits.maxOrdersPerMinute}`;
  }),
  'orders-per-day': unlessProtective((_order, { book, limits, session }) => {
    const count = book.claims.filter((claim) => claim.session === session).length;
    if (count < limits.maxOrdersPerDay) return undefined;
    return `${plural(count, 'order')} went out for ${session}; the limit is ${limits.maxOrdersPerDay}`;
  }),
  'position-count': buysOnly(({ symbol }, { book, limits }) => {
    const symbols = new Set(worstCase(book).map((entry) => entry.symbol));
    if (symbols.has(symbol) || symbols.size < limits.maxPositions) return undefined;
    return `${plural(symbols.size, 'position')} held or on order; the limit is ${limits.maxPositions}`;
  }),
  cooldown: buysOnly(({ symbol }, { book, limits, market, session }) => {
    const exit = book.lastExit[symbol];
    if (exit === undefined) return undefined;
    const { next } = market.calendar;
    let days = 0;
    for (let day = next(exit); day <= session && days < limits.cooldownDays; day = next(day)) days++;
    if (days >= limits.cooldownDays) return undefined;
    return `sold on ${exit}, ${plural(days, 'trading day')} before; re-entry waits ${limits.cooldownDays}`;
  }),
};

/** The loss limits that the account has reached. Either one halts buying until a person resumes. */
export function breaches({ dayLoss, drawdown }: RiskView, limits: Limits): Reason[] {
  const breach = (rule: string, what: string, loss: number, limit: number): Reason[] =>
    loss < limit ? [] : [{ rule, message: `${what} is ${formatPercent(loss)}; the limit is ${formatPercent(limit)}` }];
  return [
    ...breach('daily-loss', "the day's loss", dayLoss, limits.maxDailyLoss),
    ...breach('drawdown', 'the drawdown', drawdown, limits.maxDrawdown),
  ];
}

/** The account, halted from its own date if it has just reached a loss limit. */
export function haltedIfDue(account: Account, book: RiskView, limits: Limits): Account {
  const [halt] = account.halt === null ? breaches(book, limits) : [];
  return halt === undefined ? account : { ...account, halt, haltedOn: account.asOf };
}
