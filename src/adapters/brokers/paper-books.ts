import type { Balances } from '../../domain/account/account.js';
import { type Config, commissionBps } from '../../domain/config.js';
import type { Market } from '../../domain/market/types.js';
import { type Decimal, dec, formatMoney, type Money, sum } from '../../domain/money.js';
import type { PaperTerms } from '../../domain/orders/paper-fill.js';
import type { OrderReport } from '../../domain/orders/report.js';

export interface PaperOrder extends PaperTerms {
  key: string;
  report: OrderReport;
}

/** The paper broker's own books of the trades, apart from the ledger, so that comparing the two means something. */
export interface PaperBooks {
  cash: Money;
  shares: Record<string, { quantity: number; price: Money }>;
  /** Working, or ended at an open that market time has not reached. */
  unbooked: PaperOrder[];
}

function book(books: PaperBooks, { symbol, side, report }: PaperOrder): PaperBooks {
  if (report.filledQuantity === 0) return books;
  const sign = side === 'buy' ? 1 : -1;
  const { [symbol]: held, ...others } = books.shares;
  const quantity = (held?.quantity ?? 0) + sign * report.filledQuantity;
  const price = dec(report.filledValue).div(report.filledQuantity).round(6).toString();
  return {
    ...books,
    cash: dec(books.cash).minus(dec(report.filledValue).times(sign)).minus(report.fees).toString(),
    shares: quantity === 0 ? others : { ...others, [symbol]: { quantity, price } },
  };
}

export function booksAt(books: PaperBooks, nowMs: number): PaperBooks {
  const isDue = ({ report }: PaperOrder): boolean => report.status !== 'working' && report.atMs <= nowMs;
  return books.unbooked
    .filter(isDue)
    .reduce(book, { ...books, unbooked: books.unbooked.filter((order) => !isDue(order)) });
}

/** Why a broker would turn this order down, or null. `more` is what the account has besides its trades. */
export function rejectionOf(
  order: PaperTerms,
  books: PaperBooks,
  more: Balances,
  market: Market,
  config: Config,
): string | null {
  const sameSide = [order, ...books.unbooked.filter(({ side }) => side === order.side)];
  if (order.side === 'sell') {
    const held = (books.shares[order.symbol]?.quantity ?? 0) + (more.shares[order.symbol] ?? 0);
    const selling = sameSide.reduce(
      (total, { symbol, quantity }) => total + (symbol === order.symbol ? quantity : 0),
      0,
    );
    return selling <= held ? null : `only ${held} shares are held`;
  }
  const cost = ({ quantity, limitPrice, session }: PaperTerms): Decimal => {
    const trade = { side: order.side, quantity, price: dec(limitPrice), date: session };
    return trade.price.times(quantity).plus(market.charges(trade, commissionBps(config)));
  };
  const cash = dec(books.cash).plus(more.cash);
  return sum(sameSide.map(cost)).lte(cash) ? null : `only ${formatMoney(cash, market.cashDecimals)} in cash`;
}
