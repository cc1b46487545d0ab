import type { Ratio } from '../data/actions.js';
import type { IsoDate } from '../dates.js';
import { dec, exactShares, type Money, sum } from '../money.js';
import { isOurKey, type Order } from '../orders/order.js';
import type { BrokerOrder } from '../orders/report.js';
import { isInFlight } from '../orders/states.js';
import { type Account, type Balances, worth } from './account.js';
import { sharesAtBroker } from './books.js';
import { sharesAfterSplit } from './corporate-actions.js';

interface Quoted {
  quantity: number;
  price: Money;
}

const WHOLE = Array.from({ length: 99 }, (_, index) => index + 2);
const RATIOS = [...WHOLE.map((to) => ({ from: 1, to })), { from: 2, to: 3 }, { from: 2, to: 5 }].flatMap((ratio) => [
  ratio,
  { from: ratio.to, to: ratio.from },
]);
/** How far the price may have moved besides. Nearer to 1.5, a purchase by hand could pass for a split. */
const SPLIT_DRIFT = 1.15;

/** The ratio of the smallest whole numbers that turns one share count into the other. */
export function ratioBetween(then: number, now: number): Ratio {
  for (let from = 1; from < then; from++) {
    const ratio = { from, to: Math.ceil((Math.floor(now) * from) / then) };
    if (sharesAfterSplit(then, ratio) === Math.floor(now)) return ratio;
  }
  return { from: then, to: now };
}

/** The usual ratio by which the shares have been multiplied and their price divided, if there is one. */
export function splitBetween(then: Quoted, now: Quoted): Ratio | undefined {
  if (Math.abs(now.quantity - then.quantity) < 1) return undefined;
  const drift = ({ from, to }: Ratio): number =>
    Math.abs(Math.log((Number(now.price) * to) / from / Number(then.price)));
  return RATIOS.filter(
    (one) => drift(one) <= Math.log(SPLIT_DRIFT) && sharesAfterSplit(then.quantity, one) === Math.floor(now.quantity),
  ).sort((a, b) => drift(a) - drift(b))[0];
}

/** The broker's own books. */
export interface Statement {
  /** After every fill, settled or not; without margin, and before open orders. */
  cash: Money;
  /** A quantity may be a fraction, or negative for a short sale. The price is the latest, and the cost is for all the shares. */
  positions: { symbol: string; quantity: number; price: Money; cost?: Money }[];
  /** Those that are still open. */
  orders: BrokerOrder[];
}

/** The paper broker books only trades. This adds the dividends, splits and deposits that the ledger has booked. */
export function withBalances(statement: Statement, { cash, shares }: Balances): Statement {
  const traded = new Map(statement.positions.map((position) => [position.symbol, position]));
  const positions = [...new Set([...traded.keys(), ...Object.keys(shares)])].map((symbol) => {
    const { quantity, price } = traded.get(symbol) ?? { quantity: 0, price: '0' };
    return { symbol, quantity: exactShares(quantity + (shares[symbol] ?? 0)), price };
  });
  return {
    ...statement,
    cash: dec(statement.cash).plus(cash).toString(),
    positions: positions.filter(({ quantity }) => quantity !== 0),
  };
}

interface Reading {
  account: Account | null;
  orders: Order[];
}

/** The ledger just before the broker's statement was read, and just after. */
export interface Bracket {
  before: Reading;
  after: Reading;
}

const sharesOf = ({ account }: Reading, symbol: string): number => account?.positions[symbol]?.quantity ?? 0;

/** A stop that the broker shows as the ledger has it. The open orders are read last, so it had not fired before. */
export const isResting = ({ purpose, brokerId, filledQuantity }: Order, { orders }: Statement): boolean =>
  purpose === 'stop' &&
  orders.some(
    ({ report, replaces }) => (replaces ?? report.brokerId) === brokerId && report.filledQuantity === filledQuantity,
  );

/** The symbols that may have traded while the statement was read. They, and the cash, wait for the next comparison. */
export function movingIn({ before, after }: Bracket, statement: Statement): Set<string> {
  const out = [...before.orders, ...after.orders].filter(
    (order) => isInFlight(order.status) && !isResting(order, statement),
  );
  const held = Object.keys({ ...before.account?.positions, ...after.account?.positions });
  const changed = held.filter((symbol) => sharesOf(before, symbol) !== sharesOf(after, symbol));
  return new Set([...out.map(({ symbol }) => symbol), ...changed]);
}

/** Whether the ledger's cash stood still while the statement was read, so that the two can be compared. */
export const isCashStill = ({ before, after }: Bracket, moving: ReadonlySet<string>): boolean =>
  moving.size === 0 && before.account?.cash === after.account?.cash;

function strangersIn(statement: Statement, { before, after }: Bracket): BrokerOrder[] {
  const ours = [...before.orders, ...after.orders];
  const known = new Set(
    ours.flatMap(({ key, brokerId, status }) => (brokerId ? [key, brokerId] : isInFlight(status) ? [key] : [])),
  );
  return statement.orders.filter(
    ({ key, replaces, report }) => ![key, replaces, report.brokerId].some((id) => id && known.has(id)),
  );
}

function differenceIn(symbol: string, atBroker: number, ours: number, leftAlone: number): string | undefined {
  const cure = `"bullpen reconcile --adopt ${symbol}" puts all that it holds in Bullpen's care`;
  if (atBroker < 0) return `the account is short ${-atBroker} shares; buy them back at the broker`;
  // A split can leave a fraction over.
  const agreed = atBroker >= ours && Math.abs(atBroker - ours - leftAlone) < 1;
  return agreed ? undefined : `the broker holds ${atBroker} shares and ${ours + leftAlone} were expected; ${cure}`;
}

/** The owner's shares in a symbol that Bullpen does not hold. A sale or a split of those concerns nobody else. */
function ownersShares({ leftAlone, foreign }: Account, symbol: string, now: Quoted): number {
  const quantity = leftAlone[symbol] ?? 0;
  const price = foreign[symbol]?.price;
  const split = quantity > 0 && price !== undefined && splitBetween({ quantity, price }, now) !== undefined;
  return split ? now.quantity : Math.max(0, Math.min(quantity, now.quantity));
}

/** While the cash waits, the owner's new shares would count twice: as shares, and as the cash that bought them. */
function spentByOwner(before: Account, foreign: Account['foreign']): Pick<Account, 'ownerSpent'> {
  const none = { quantity: 0, price: '0' };
  const bought = Object.keys({ ...before.foreign, ...foreign }).flatMap((symbol) => {
    const [then, now] = [before.foreign[symbol] ?? none, foreign[symbol] ?? none];
    return then.quantity === now.quantity ? [] : [worth(now).minus(worth(then))];
  });
  const spent = sum(bought).plus(before.ownerSpent ?? 0);
  return spent.gt(0) ? { ownerSpent: spent.toString() } : {};
}

/** Brings what Bullpen did not do into the account. `cashMoved` is what no fill explains, or null while the cash waits. */
export function reconcile(
  account: Account,
  statement: Statement,
  bracket: Bracket,
  listedSector: (symbol: string) => string | null,
): { account: Account; cashMoved: Money | null } {
  // Between runs there is no market data, and the sector cap must still see what the owner holds and has on order.
  const sectorOf = (symbol: string): string | null => {
    const { positions, foreign, foreignOrders } = account;
    const entry = positions[symbol] ?? foreign[symbol] ?? foreignOrders.find((one) => one.symbol === symbol);
    return listedSector(symbol) ?? entry?.sector ?? null;
  };
  // The broker may have booked a pending fill already, for a later day's run that went no further.
  const moving = new Set([...movingIn(bracket, statement), ...account.pending.map(({ symbol }) => symbol)]);
  const [foreign, leftAlone, differences] = [
    { ...account.foreign },
    { ...account.leftAlone },
    { ...account.differences },
  ];
  const atBroker = new Map(statement.positions.map((position) => [position.symbol, position]));

  const known = Object.keys({ ...account.positions, ...foreign, ...differences });
  for (const symbol of new Set([...known, ...atBroker.keys()])) {
    if (moving.has(symbol)) continue;
    const ours = sharesAtBroker(account.positions[symbol]);
    const { quantity: stated, price } = atBroker.get(symbol) ?? { quantity: 0, price: '0' };
    // After a split a broker may count more finely than we do.
    const quantity = ours > 0 && Math.abs(stated - ours) < 2e-6 ? ours : stated;
    const others = quantity < 0 ? quantity : Math.max(0, dec(quantity).minus(ours).toNumber());
    for (const record of [foreign, differences]) delete record[symbol];
    if (others !== 0) foreign[symbol] = { quantity: others, price, sector: sectorOf(symbol) };
    if (ours === 0) {
      leftAlone[symbol] = bracket.after.account === null ? others : ownersShares(account, symbol, { quantity, price });
    }
    if (quantity <= 0 || leftAlone[symbol] === 0) delete leftAlone[symbol];
    const message = differenceIn(symbol, quantity, ours, leftAlone[symbol] ?? 0);
    const missing = quantity < ours && {
      missing: exactShares(ours - Math.max(0, Number.isInteger(ours) ? Math.floor(quantity) : quantity)),
    };
    if (message !== undefined) differences[symbol] = { message, canExit: quantity >= ours, ...missing };
  }

  const strangers = strangersIn(statement, bracket);
  for (const { symbol, key, side } of strangers.filter((order) => isOurKey(order.key))) {
    const message = `the broker has an open order ${key} that this ledger lacks; cancel it there, or let it end`;
    differences[symbol] = { message, canExit: side === 'buy' && differences[symbol]?.canExit !== false };
  }
  const foreignOrders = strangers.map(({ symbol, side, quantity, limitPrice, report }) => ({
    symbol,
    side,
    quantity: quantity - report.filledQuantity,
    price: limitPrice ?? '0',
    sector: sectorOf(symbol),
  }));

  const { ownerSpent: _before, ...rest } = account;
  const compared = { ...rest, foreign, leftAlone, differences, foreignOrders };
  const moved = dec(statement.cash).minus(account.cash);
  if (!isCashStill(bracket, moving))
    return { account: { ...compared, ...spentByOwner(account, foreign) }, cashMoved: null };
  return { account: compared, cashMoved: moved.toString() };
}

/** A holding at the broker's price, which later runs then take as the basis of its prices. */
export function repriced(account: Account, statement: Statement, symbol: string, priceDate: IsoDate): Account {
  const held = account.positions[symbol];
  const price = statement.positions.find((position) => position.symbol === symbol)?.price;
  if (held === undefined || price === undefined) return account;
  return { ...account, positions: { ...account.positions, [symbol]: { ...held, price, priceDate } } };
}
