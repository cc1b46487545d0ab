import type { IsoDate } from '../dates.js';
import { failInvariant } from '../errors.js';
import { type Decimal, dec, type Money } from '../money.js';
import type { Account, Fill, Position } from './account.js';

/** The part of an account that its log entries alone can rebuild. */
export type Books = Pick<Account, 'cash' | 'positions' | 'realised' | 'realisedBy' | 'lastExit'>;

export interface SplitEntry {
  symbol: string;
  date: IsoDate;
  from: number;
  to: number;
  /** Paid for the fraction of a share that the split leaves over. */
  cashInLieu: Money;
}

function withPosition<T extends Books>(books: T, symbol: string, position: Position): T {
  if (position.quantity !== 0) return { ...books, positions: { ...books.positions, [symbol]: position } };
  const { [symbol]: _closed, ...positions } = books.positions;
  return { ...books, positions };
}

const realising = (
  { realised, realisedBy }: Books,
  { strategyVersion }: Position,
  gain: Decimal,
): Pick<Books, 'realised' | 'realisedBy'> => ({
  realised: gain.plus(realised).toString(),
  realisedBy: { ...realisedBy, [strategyVersion]: gain.plus(realisedBy[strategyVersion] ?? 0).toString() },
});

function bookBuy<T extends Books>(books: T, fill: Fill): T {
  const paid = dec(fill.value).plus(fill.fees);
  const price = dec(fill.value).div(fill.quantity).round(6).toString();
  const { sector, strategyVersion } = fill;
  const held = books.positions[fill.symbol] ?? { quantity: 0, cost: '0', high: price, sector, strategyVersion };
  return withPosition({ ...books, cash: dec(books.cash).minus(paid).toString() }, fill.symbol, {
    ...held,
    quantity: held.quantity + fill.quantity,
    cost: paid.plus(held.cost).toString(),
    price,
    priceDate: fill.date,
  });
}

function bookSale<T extends Books>(books: T, fill: Fill): T {
  const held = books.positions[fill.symbol];
  if (held === undefined || held.quantity < fill.quantity) failInvariant(`${fill.key} sold more than was held`);
  const received = dec(fill.value).minus(fill.fees);
  const quantity = held.quantity - fill.quantity;
  const costLeft = dec(held.cost).times(quantity).div(held.quantity).round(6);
  const after = {
    ...books,
    cash: received.plus(books.cash).toString(),
    ...realising(books, held, received.minus(held.cost).plus(costLeft)),
    lastExit: quantity === 0 ? { ...books.lastExit, [fill.symbol]: fill.date } : books.lastExit,
  };
  return withPosition(after, fill.symbol, { ...held, quantity, cost: costLeft.toString() });
}

export const bookFill = <T extends Books>(books: T, fill: Fill): T =>
  fill.side === 'buy' ? bookBuy(books, fill) : bookSale(books, fill);

/** Shares that come into Bullpen's care, or leave it, at the day's price. The cash moved when their owner traded. */
export const bookAdoption = <T extends Books>(books: T, change: Fill): T => ({
  ...bookFill(books, change),
  cash: books.cash,
});

/** Books the fills that have happened by `nowMs`. */
export function settle(account: Account, nowMs: number): Account {
  const due = account.pending.filter((fill) => fill.atMs <= nowMs);
  if (due.length === 0) return account;
  return due.reduce<Account>(bookFill, { ...account, pending: account.pending.filter((fill) => fill.atMs > nowMs) });
}

export const sharesAfterSplit = (quantity: number, { from, to }: Pick<SplitEntry, 'from' | 'to'>): number =>
  dec(quantity).times(to).div(from).round(0, 0).toNumber();

export function bookSplit<T extends Books>(books: T, split: SplitEntry): T {
  const held = books.positions[split.symbol] ?? failInvariant(`${split.symbol} split, but is not held`);
  const rebased = (price: Money): Money => dec(price).times(split.from).div(split.to).round(6).toString();
  const quantity = sharesAfterSplit(held.quantity, split);
  const costLeft = dec(held.cost).times(quantity).times(split.from).div(split.to).div(held.quantity).round(6);
  const after = {
    ...books,
    cash: dec(books.cash).plus(split.cashInLieu).toString(),
    ...realising(books, held, dec(split.cashInLieu).minus(held.cost).plus(costLeft)),
  };
  return withPosition(after, split.symbol, {
    ...held,
    quantity,
    cost: costLeft.toString(),
    price: rebased(held.price),
    high: rebased(held.high),
  });
}
