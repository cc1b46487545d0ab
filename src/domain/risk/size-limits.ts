import { type Decimal, dec, formatMoney, formatPercent, sharesFor, sum } from '../money.js';
import { decimalsOf, type Intent, isProtective } from '../orders/order.js';
import { worth } from '../portfolio/account.js';
import { type Exposure, isOurs, sharesSellable, worstCase } from '../portfolio/risk-view.js';
import type { RiskContext, SizeLimit } from './rule.js';

type Limit = ReturnType<SizeLimit>;

const shown = (amount: Decimal, { market }: RiskContext): string => formatMoney(amount, market.cashDecimals);

/** Caps the worst-case value of the holdings that `counts` picks, with this buy among them. Sells always pass. */
function exposureLimit(
  order: Intent,
  context: RiskContext,
  { what, cap, counts }: { what: string; cap: Decimal; counts: (entry: Exposure) => boolean },
): Limit {
  if (order.side === 'sell') return undefined;
  const used = sum(worstCase(context.book).filter(counts).map(worth));
  const reach = used.plus(dec(order.limitPrice).times(order.quantity));
  if (reach.lte(cap)) return undefined;
  return {
    shares: sharesFor(cap.minus(used), dec(order.limitPrice), decimalsOf(order)),
    message: `${what} could reach ${shown(reach, context)}; the cap is ${shown(cap, context)}`,
  };
}

const share = ({ book }: RiskContext, fraction: number): Decimal => dec(book.base).times(fraction);

/** A size limit may shrink an exit, but never to nothing. */
const atLeastOneToExit = (order: Intent, shares: number): number => Math.max(shares, isProtective(order) ? 1 : 0);

/** Proceeds of open sells are not counted: they are not cash until they fill. */
const cashLimit: SizeLimit = (order, context) => {
  if (order.side === 'sell') return undefined;
  const { book, market, session, commissionBps } = context;
  const cost = (quantity: number, price: Decimal): Decimal =>
    price.times(quantity).plus(market.charges({ side: 'buy', quantity, price, date: session }, commissionBps));
  const reserved = book.open.filter(({ side }) => side === 'buy').map((open) => cost(open.quantity, dec(open.price)));
  const [free, price] = [dec(book.cash).minus(sum(reserved)), dec(order.limitPrice)];
  const needed = cost(order.quantity, price);
  if (needed.lte(free)) return undefined;

  const units = 10 ** decimalsOf(order);
  let [fits, tooMany] = [0, Math.ceil(order.quantity * units)];
  while (tooMany - fits > 1) {
    const middle = Math.floor((fits + tooMany) / 2);
    if (cost(middle / units, price).lte(free)) fits = middle;
    else tooMany = middle;
  }
  return {
    shares: fits / units,
    message: `it could cost ${shown(needed, context)}; free cash is ${shown(free, context)}`,
  };
};

/** For a rebalance a cap of the whole equity is no cap. At the limit price it would keep 3% of the account in cash. */
const unlessWhole =
  (name: 'maxOrderValue' | 'maxPosition' | 'maxSector' | 'maxGross', limit: SizeLimit): SizeLimit =>
  (order, context) =>
    order.rebalance && context.limits[name] === 1 ? undefined : limit(order, context);

/** Each of these shrinks an order to the largest size that passes, and rejects it when that is none. */
export const SIZE_LIMITS: Record<string, SizeLimit> = {
  'no-short-sale': (order, { book }) => {
    const shares = Math.max(0, sharesSellable(book, order.symbol));
    if (order.side === 'buy' || order.quantity <= shares) return undefined;
    return { shares, message: `it sells ${order.quantity} shares; ${shares} are held and free to sell` };
  },
  cash: cashLimit,
  'order-value': unlessWhole('maxOrderValue', (order, context) => {
    const [cap, price] = [share(context, context.limits.maxOrderValue), dec(order.limitPrice)];
    const value = price.times(order.quantity);
    if (value.lte(cap)) return undefined;
    const shares = atLeastOneToExit(order, sharesFor(cap, price, decimalsOf(order)));
    return { shares, message: `it is worth ${shown(value, context)}; the cap is ${shown(cap, context)}` };
  }),
  'volume-share': (order, { limits }) => {
    if (order.averageVolume === null) return undefined;
    const cap = dec(order.averageVolume).times(limits.maxVolumeShare).round(0, 0).toNumber();
    if (order.quantity <= cap) return undefined;
    const message = `${order.quantity} shares; ${formatPercent(limits.maxVolumeShare)} of average volume is ${cap}`;
    return { shares: atLeastOneToExit(order, cap), message };
  },
  'position-cap': unlessWhole('maxPosition', (order, context) =>
    exposureLimit(order, context, {
      what: order.symbol,
      cap: share(context, context.limits.maxPosition),
      counts: ({ symbol }) => symbol === order.symbol,
    }),
  ),
  'sector-cap': unlessWhole('maxSector', (order, context) =>
    order.type === 'etf'
      ? undefined
      : exposureLimit(order, context, {
          what: order.sector ?? 'stocks with no sector in universe.csv',
          cap: share(context, context.limits.maxSector),
          counts: ({ sector, type }) => sector === order.sector && type !== 'etf',
        }),
  ),
  'gross-exposure': unlessWhole('maxGross', (order, context) =>
    exposureLimit(order, context, {
      what: 'all holdings',
      cap: dec(context.book.equity).times(context.limits.maxGross),
      counts: () => true,
    }),
  ),
  capital: (order, context) =>
    context.book.capital === null
      ? undefined
      : exposureLimit(order, context, { what: "Bullpen's holdings", cap: dec(context.book.capital), counts: isOurs }),
  'canary-budget': (order, context) => {
    const { book, limits, strategyVersion: version } = context;
    const budget = Math.min(limits.canaryBudget, book.canary?.version === version ? book.canary.budget : 1);
    if (budget === 1) return undefined;
    return exposureLimit(order, context, {
      what: `the holdings of strategy ${version}`,
      cap: share(context, budget),
      counts: ({ strategyVersion }) => strategyVersion === version,
    });
  },
};
