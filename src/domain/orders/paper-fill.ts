import { type Config, commissionBps } from '../config.js';
import { isUndone, splitLike } from '../data/jumps.js';
import type { Bar } from '../data/series.js';
import type { Market } from '../markets/types.js';
import { BASIS_POINT, type Decimal, dec, formatMoney, least, priceOf, sharesFor } from '../money.js';
import type { PriceBasis } from '../portfolio/price-history.js';
import { decimalsOf, isOwnersSale, type Order } from './order.js';
import { type OrderReport, unfilled } from './report.js';

export type PaperTerms = Pick<
  Order,
  'symbol' | 'side' | 'quantity' | 'limitPrice' | 'session' | 'purpose' | 'type' | 'rebalance' | 'fractional'
> & {
  /** The prices as the source gave them when the order was placed. */
  basis?: PriceBasis;
};

/** What the data says of one symbol on a day that has passed, in the shares that the order was placed in. */
export interface TradingDay {
  bar: Bar | undefined;
  previousClose: number | undefined;
  /** The close before `previousClose`. */
  earlierClose?: number;
  /** The source says nothing of splits. */
  maySplit?: boolean;
}

type Ending = Omit<OrderReport, 'brokerId'>;

/** Adjusted prices need not lie on a tick, so a flat bar this near the band's edge counts as locked there. */
const LOCK_TOLERANCE = 0.005;

function isLocked(
  { side, session, type }: PaperTerms,
  bar: Bar,
  previousClose: number | undefined,
  market: Market,
): boolean {
  if (bar.high !== bar.low || previousClose === undefined) return false;
  const band = market.priceBand(priceOf(previousClose), session, type);
  if (band === null) return false;
  return side === 'buy'
    ? band.upper.times(1 - LOCK_TOLERANCE).lte(bar.open)
    : band.lower.times(1 + LOCK_TOLERANCE).gte(bar.open);
}

/** Why the prices on which a rule decided the order cannot be trusted. */
function doubtOf({ previousClose, earlierClose, maySplit }: TradingDay, bar: Bar): string | undefined {
  if (previousClose === undefined) return undefined;
  if (earlierClose !== undefined && isUndone(earlierClose, previousClose, bar.open))
    return 'the open undid the close that it was decided on';
  return maySplit && splitLike(previousClose, bar) ? `the prices of ${bar.date} look like a split` : undefined;
}

/** How a day order ends. It trades at the open or not at all: a daily bar does not say what came after. */
export function paperFill(order: PaperTerms, day: TradingDay, market: Market, config: Config, cash?: Decimal): Ending {
  const { side, session } = order;
  const atMs = market.calendar.openMs(session);
  const missed = (note: string, status: 'expired' | 'cancelled' = 'expired'): Ending => unfilled(status, atMs, note);

  const { bar } = day;
  if (bar?.volume === 0) return missed(`trading was halted on ${session}`);
  if (bar === undefined || !(bar.open > 0 && bar.volume > 0)) {
    return missed(`the data has a gap: no usable bar for ${session}`);
  }
  if (day.previousClose !== undefined && isUndone(day.previousClose, bar.open, bar.close)) {
    return missed(`the data has a gap: the open of ${session} is far from the closes on both sides of it`);
  }
  const doubt = isOwnersSale(order) ? undefined : doubtOf(day, bar);
  if (doubt !== undefined) return missed(doubt, 'cancelled');
  if (isLocked(order, bar, day.previousClose, market)) return missed(`locked at the daily limit on ${session}`);

  const [open, limit] = [priceOf(bar.open), dec(order.limitPrice)];
  // At a real broker a sale is priced when it is sent, so it follows the market down.
  if (side === 'buy' && open.gt(limit)) {
    return missed(`opened at ${formatMoney(open, market.cashDecimals)}, beyond the limit price`);
  }
  const liquid = Math.min(order.quantity, dec(bar.volume).times(config.broker.volumeShare).round(0, 0).toNumber());
  if (liquid === 0) return missed(`too little volume on ${session}`);

  const slip = open.times(config.broker.slippageBps).times(BASIS_POINT);
  const price = side === 'buy' ? least(open.plus(slip), limit) : open.minus(slip);
  // The sales that were to pay for it may have brought in less.
  const fees = market.charges(
    { side, quantity: liquid, price, date: session, type: order.type },
    commissionBps(config),
  );
  const quantity =
    cash === undefined ? liquid : Math.min(liquid, sharesFor(cash.minus(fees), price, decimalsOf(order)));
  if (quantity === 0) return missed('the sales did not bring in its cash');
  const whole = quantity === order.quantity;
  return {
    status: whole ? 'filled' : 'expired',
    filledQuantity: quantity,
    // Rounded toward the limit's safe side, so that the average price never passes it.
    filledValue: price
      .times(quantity)
      .round(market.cashDecimals, side === 'buy' ? 0 : 3)
      .toString(),
    fees: market.charges({ side, quantity, price, date: session, type: order.type }, commissionBps(config)).toString(),
    atMs,
    ...(order.basis && { basis: order.basis }),
    note: whole
      ? null
      : `${quantity < liquid ? 'the cash' : "the day's volume"} allowed ${quantity} of ${order.quantity} shares`,
  };
}
