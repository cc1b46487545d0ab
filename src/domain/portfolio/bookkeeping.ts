import { failInvariant } from '../errors.js';
import { dec, exactShares, type Money, quotientOf } from '../money.js';
import type { Account, Fill } from './account.js';
import { type Books, creditedTo, type Lot, plus, sellShares, withPosition, withRecords } from './books.js';

/** Shares that come into Bullpen's care, or leave it, at the day's price. `cost` is what the owner paid for them. */
export type Adoption = Fill & { cost?: Money };

/** The part fills of one order make one lot. */
function withLot(lots: Lot[], lot: Lot): Lot[] {
  const last = lots.at(-1);
  if (last?.id !== lot.id || last.date !== lot.date) return [...lots, lot];
  return [
    ...lots.slice(0, -1),
    { ...last, quantity: exactShares(last.quantity + lot.quantity), cost: plus(last.cost, lot.cost) },
  ];
}

function addShares<T extends Books>(books: T, fill: Fill, terms: Pick<Lot, 'cost' | 'adopted'>): T {
  const { key: id, date, quantity, sector, type, strategyVersion, basis } = fill;
  const price = quotientOf(dec(fill.value), dec(quantity), 6).toString();
  const held = books.positions[fill.symbol] ?? {
    quantity: 0,
    cost: '0',
    lots: [],
    payout: '0',
    high: price,
    sector,
    strategyVersion,
    since: basis?.date ?? date,
    ...(type && { type }),
    ...(basis && { basis }),
  };
  return withPosition(books, fill.symbol, {
    ...held,
    quantity: exactShares(held.quantity + quantity),
    cost: plus(held.cost, terms.cost),
    lots: withLot(held.lots, { id, date, quantity, ...terms }),
    price,
    priceDate: date,
    ...(fill.stopLoss && { stopLoss: Math.min(fill.stopLoss, books.positions[fill.symbol]?.stopLoss ?? 1) }),
  });
}

export function bookFill<T extends Books>(books: T, fill: Fill): T {
  const { key, symbol, quantity, value, fees } = fill;
  if (fill.side === 'buy') {
    const cost = plus(value, fees);
    return addShares({ ...books, cash: dec(books.cash).minus(cost).toString() }, fill, { cost });
  }
  const held = books.positions[symbol];
  if (held === undefined || held.quantity < quantity) failInvariant(`${key} sold more than was held`);
  const proceeds = dec(value).minus(fees).toString();
  return sellShares(books, held, quantity, { id: key, symbol, sold: fill.date, proceeds });
}

/** The cash moved when the owner traded, so the shares are a flow. */
export function bookAdoption<T extends Books>(books: T, change: Adoption): T {
  const { symbol, side, date, value, cost = value } = change;
  const flow = { date, amount: side === 'buy' ? value : dec(0).minus(value).toString() };
  const flowed = withRecords({ ...books, flows: [...books.flows, flow] }, [{ type: 'flow', adopted: symbol, ...flow }]);
  if (side === 'sell') return { ...bookFill(flowed, change), cash: books.cash };
  const gain = dec(value).minus(cost);
  const version = books.positions[symbol]?.strategyVersion ?? change.strategyVersion;
  return {
    ...addShares(flowed, change, { cost, adopted: true }),
    adoptedGain: plus(books.adoptedGain, gain),
    realisedBy: gain.eq(0) ? books.realisedBy : creditedTo(books, version, gain.neg()),
  };
}

/** Books the fills that have happened by `nowMs`. */
export function settle(account: Account, nowMs: number): Account {
  const due = account.pending.filter((fill) => fill.atMs <= nowMs);
  if (due.length === 0) return account;
  return due.reduce<Account>(bookFill, { ...account, pending: account.pending.filter((fill) => fill.atMs > nowMs) });
}
