import type { CorporateAction, Ratio } from '../data/actions.js';
import { factorBetween } from '../data/jumps.js';
import { dateOf, dayOf, daysApart, type IsoDate } from '../dates.js';
import { failInvariant } from '../errors.js';
import { type Decimal, dec, exactShares, greatest, least, type Money, ZERO } from '../money.js';
import { compareText } from '../text.js';
import {
  type BookedAction,
  type Books,
  bookIncome,
  creditedTo,
  type Lot,
  type Position,
  partOf,
  plus,
  type Receivable,
  realise,
  sellShares,
  withLots,
  without,
  withPosition,
  withRecords,
} from './books.js';

/**
 * What a corporate action did to one holding. Every kind is the same three things: each share becomes `to / from`
 * shares (none when the holding ends), shares of another symbol arrive, and cash is paid.
 */
export interface ActionEntry extends BookedAction {
  /** The lots bought up to this day take part. */
  through: IsoDate;
  /** The shares in those lots. */
  quantity: number;
  /** The dividend, the price of a holding that ends, or the payment for a fraction of a share. */
  cash: Money;
  /** `costShare` of the cost goes with the new shares, and `cash` pays for a fraction of one. */
  into?: Ratio & { symbol: string; price: Money; costShare: number; cash: Money };
  /** Present when the cash and shares come later, which makes them a receivable. */
  deferred?: { payDate: IsoDate | null };
  estimated?: boolean;
}

export interface ActionTerms {
  cashDecimals: number;
  deferred?: boolean;
  /** By default the day before the ex-date. */
  through?: IsoDate;
  /** The price of the other symbol, where one arrives. By default it is what keeps the holding's value. */
  intoPrice?: Money;
}

const ONE_FOR_ONE: Ratio = { from: 1, to: 1 };
const NOTHING_LEFT: Ratio = { from: 1, to: 0 };
/** How many days apart two sources may date one action. Some funds pay a dividend every week. */
const SAME_ACTION_DAYS = { dividend: 4, other: 30 };
/** An action that is older than this when a source first lists it is not booked. */
export const ACTION_LOOKBACK_DAYS = 400;

const times = (quantity: number, { from, to }: Ratio): Decimal => dec(quantity).times(to).div(from).round(9);

export const sharesAfterSplit = (quantity: number, ratio: Ratio): number =>
  times(quantity, ratio).round(6).round(0, 0).toNumber();

/** The part of `shares` that is paid in cash. A holding that had a fraction before keeps its fractions. */
const fractionLeft = (shares: Decimal, before: Position): Decimal =>
  Number.isInteger(before.quantity) ? greatest(ZERO, shares.minus(shares.round(6).round(0, 0))) : ZERO;

export const isSplit = ({ kind }: Pick<BookedAction, 'kind'>): boolean => kind === 'split' || kind === 'stock-dividend';

/** Whether the books have this action already, from whichever source. */
export function isBooked({ actions }: Books, action: CorporateAction): boolean {
  const within = SAME_ACTION_DAYS[action.kind === 'dividend' ? 'dividend' : 'other'];
  return actions.some((booked) => {
    if (booked.symbol !== action.symbol || daysApart(booked.date, action.date) > within) return false;
    if (!('from' in action)) return booked.kind === action.kind;
    return isSplit(booked) && factorBetween(booked.to / booked.from, action.to / action.from) < 1.005;
  });
}

/** The new shares of a spin-off, a rename or a merger, and the part of the holding's value that they stand for. */
function newShares(
  held: Position,
  action: CorporateAction,
  { quantity, through }: Pick<ActionEntry, 'quantity' | 'through'>,
  { intoPrice, cashDecimals }: ActionTerms,
): Pick<ActionEntry, 'into'> {
  if (!('into' in action) || action.into === null) return {};
  const { symbol, from, to } = action.into;
  const paid = dec(action.kind === 'merger' ? action.amount : 0);
  const price = intoPrice ?? partOf(greatest(ZERO, dec(held.price).minus(paid)).toString(), from, to).toString();
  const value = partOf(price, to, from);
  const before = held.priceDate <= through ? dec(held.price) : value.plus(held.price);
  const whole = action.kind === 'spin-off' ? before : value.plus(paid);
  const costShare = whole.eq(0) ? 1 : least(dec(1), value.div(whole)).round(9).toNumber();
  const cash = fractionLeft(times(quantity, action.into), held).times(price).round(cashDecimals).toString();
  return { into: { symbol, from, to, price, costShare, cash } };
}

/** What an action does to the holding as it stands; null when no share of it takes part. A spin-off needs `intoPrice`. */
export function entryFor(books: Books, action: CorporateAction, terms: ActionTerms): ActionEntry | null {
  const { symbol, kind, date } = action;
  const held = books.positions[symbol];
  const ends = kind === 'rename' || kind === 'merger' || kind === 'delisting';
  const through = ends ? '9999-12-31' : (terms.through ?? dateOf(dayOf(date) - 1));
  const { quantity = 0 } = held ? withLots(held, lotsThrough(held, through)) : {};
  if (held === undefined || quantity === 0) return null;

  const ratio = 'from' in action ? { from: action.from, to: action.to } : ends ? NOTHING_LEFT : ONE_FOR_ONE;
  const priceAfter = (): Decimal =>
    held.priceDate <= through ? partOf(held.price, ratio.from, ratio.to) : dec(held.price);
  const fraction = fractionLeft(times(quantity, ratio).plus(held.quantity).minus(quantity), held);
  const cash =
    'amount' in action ? dec(action.amount).times(quantity) : isSplit(action) ? fraction.times(priceAfter()) : ZERO;
  return {
    id: `${symbol}:${kind}:${date}`,
    symbol,
    kind,
    date,
    through,
    quantity,
    ...ratio,
    cash: cash.round(terms.cashDecimals).toString(),
    ...newShares(held, action, { quantity, through }, terms),
    ...(terms.deferred && { deferred: { payDate: action.payDate ?? null } }),
    ...(action.kind === 'delisting' && action.estimated && { estimated: true }),
  };
}

const lotsThrough = ({ lots }: Position, through: IsoDate): Lot[] => lots.filter(({ date }) => date <= through);

/** A price that the action has not reached yet is moved, and dated so that no earlier bar replaces it. */
function repricedBy(held: Position, { date, through }: ActionEntry, move: (price: Money) => Decimal): Position {
  const moved = (price: Money): Money => greatest(move(price), ZERO).round(6).toString();
  if (held.priceDate <= through) return { ...held, price: moved(held.price), high: moved(held.high), priceDate: date };
  // The high may date from after the action, so it is never raised.
  return { ...held, high: greatest(least(dec(moved(held.high)), dec(held.high)), dec(held.price)).toString() };
}

/** It reads no lot, so it books the same whether the log has it before or after a sale on its ex-date. */
function bookDividend<T extends Books>(books: T, entry: ActionEntry): T {
  const { symbol, date, cash, quantity } = entry;
  const paid = bookIncome(books, { date, symbol, kind: 'dividend', amount: cash });
  const held = books.positions[symbol];
  if (held === undefined) return paid;
  const position = repricedBy(held, entry, (price) => dec(price).minus(dec(cash).div(quantity)));
  const realisedBy = creditedTo(books, held.strategyVersion, dec(cash));
  return withPosition({ ...paid, realisedBy }, symbol, { ...position, payout: plus(held.payout, cash) });
}

/** Sells the fraction of a share that an action has left, for `proceeds`. */
function keepingWholeShares<T extends Books>(
  books: T,
  entry: ActionEntry,
  symbol: string,
  held: Position,
  proceeds: Money,
  part: Decimal,
): T {
  const fraction = part.round(6).toNumber();
  if (fraction === 0 && dec(proceeds).eq(0)) return withPosition(books, symbol, held);
  return sellShares(books, held, fraction, { id: entry.id, symbol, sold: entry.date, proceeds });
}

/** Moves part of each lot's cost to new lots of the other symbol, which keep its date. Gives what stays behind. */
function bookNewShares<T extends Books>(books: T, held: Position, entry: ActionEntry): [T, Position] {
  const { into, date, through } = entry;
  if (into === undefined) return [books, held];
  const moved = (cost: Money): Decimal => partOf(cost, into.costShare, 1);
  const kept = (cost: Money): Money => dec(cost).minus(moved(cost)).toString();
  const lots = lotsThrough(held, through).map((lot) => ({
    ...lot,
    quantity: times(lot.quantity, into).toNumber(),
    cost: moved(lot.cost).toString(),
  }));
  const { basis: _basis, undelivered: _undelivered, stopFault: _stopFault, ...like } = held;
  const high = greatest(partOf(moved(held.high).toString(), into.from, into.to), dec(into.price)).toString();
  const fresh = { ...like, lots: [], payout: '0', high, price: into.price, priceDate: date, since: date };
  const target = books.positions[into.symbol] ?? fresh;
  const merged = [...target.lots, ...lots].sort((a, b) => compareText(a.date, b.date));
  const position = { ...withLots(target, merged), payout: plus(target.payout, moved(held.payout)) };

  const stays = held.lots.map((lot) => (lot.date <= through ? { ...lot, cost: kept(lot.cost) } : lot));
  const parent = repricedBy({ ...withLots(held, stays), payout: kept(held.payout) }, entry, (price) =>
    dec(kept(price)),
  );
  return [
    keepingWholeShares(books, entry, into.symbol, position, into.cash, fractionLeft(times(entry.quantity, into), held)),
    parent,
  ];
}

function bookShares<T extends Books>(before: T, entry: ActionEntry): T {
  const { id, symbol, date, cash, through } = entry;
  const was = before.positions[symbol] ?? failInvariant(`${id} is for a symbol that is not held`);
  const [books, held] = bookNewShares(before, was, entry);
  if (entry.to > 0) {
    const scaled = (lot: Lot): Lot => ({ ...lot, quantity: times(lot.quantity, entry).toNumber() });
    const lots = held.lots.map((lot) => (lot.date <= through ? scaled(lot) : lot));
    const split = isSplit(entry) ? repricedBy(held, entry, (price) => partOf(price, entry.from, entry.to)) : held;
    const after = withLots(split, lots);
    return keepingWholeShares(books, entry, symbol, after, cash, fractionLeft(dec(after.quantity), was));
  }
  const isSale = entry.into === undefined || !dec(cash).eq(0) || !dec(held.cost).eq(0);
  const ended = isSale ? realise(books, held, held.lots, { id, symbol, sold: date, proceeds: cash }) : books;
  const closedOut = entry.estimated
    ? { ...books.closedOut, [symbol]: { id, date, cash, position: was } }
    : books.closedOut;
  return { ...ended, positions: without(ended.positions, symbol), closedOut };
}

function withUndelivered<T extends Books>(books: T, shares: Record<string, number>, sign: 1 | -1): T {
  return Object.entries(shares).reduce((changed, [symbol, more]) => {
    const held = changed.positions[symbol];
    if (held === undefined) return changed;
    const { undelivered: owed = 0, ...rest } = held;
    const undelivered = exactShares(owed + sign * more);
    return withPosition(changed, symbol, undelivered === 0 ? rest : { ...rest, undelivered });
  }, books);
}

/** Adds or replaces a receivable. One with nothing left to come is dropped. */
function withReceivable<T extends Books>(books: T, owed: Receivable): T {
  const others = books.receivables.filter(({ id }) => id !== owed.id);
  const isOpen = !dec(owed.cash).eq(0) || Object.keys(owed.shares).length > 0;
  return { ...books, receivables: isOpen ? [...others, owed] : others };
}

/** Books an action on its ex-date. If it is deferred, the cash and the change in shares become a receivable. */
export function bookAction<T extends Books>(before: T, entry: ActionEntry): T {
  const { id, symbol, kind, date, from, to, deferred } = entry;
  const isRecent = (booked: BookedAction): boolean => dayOf(date) - dayOf(booked.date) <= 2 * ACTION_LOOKBACK_DAYS;
  const actions = [...before.actions.filter(isRecent), { id, symbol, kind, date, from, to }];
  const after = { ...(kind === 'dividend' ? bookDividend : bookShares)(before, entry), actions };
  if (deferred === undefined) return after;

  const sharesOf = (books: Books, name: string): number => books.positions[name]?.quantity ?? 0;
  const changes = [symbol, ...(entry.into ? [entry.into.symbol] : [])].map((name): [string, number] => [
    name,
    sharesOf(after, name) - sharesOf(before, name),
  ]);
  const shares = Object.fromEntries(changes.filter(([, more]) => more !== 0));
  const cash = dec(after.cash).minus(before.cash).toString();
  const fractionCost = isSplit(entry) ? dec(cash).minus(after.realised).plus(before.realised).toString() : '0';
  const owed = { id, symbol, kind, date, payDate: deferred.payDate, cash, shares, fractionCost };
  return withUndelivered(withReceivable({ ...after, cash: before.cash }, owed), shares, 1);
}

/** Part of a receivable has arrived: the cash that really came, or else its shares. */
export interface Delivery {
  id: string;
  date: IsoDate;
  cash?: Money;
}

const receivableOf = ({ receivables }: Books, id: string): Receivable =>
  receivables.find((one) => one.id === id) ?? failInvariant(`${id} is not owed`);

export function bookDelivery<T extends Books>(books: T, { id, date, cash }: Delivery): T {
  const owed = receivableOf(books, id);
  if (cash === undefined) return withUndelivered(withReceivable(books, { ...owed, shares: {} }), owed.shares, -1);
  const paid = withReceivable({ ...books, cash: plus(books.cash, owed.cash) }, { ...owed, cash: '0' });
  const more = dec(cash).minus(owed.cash);
  if (more.eq(0)) return paid;
  if (owed.kind === 'dividend') {
    const { symbol } = owed;
    const held = paid.positions[symbol];
    // A surplus may be for shares that have been sold, so it does not lower the stop of the others.
    const payout = greatest(ZERO, least(more, ZERO).plus(held?.payout ?? 0)).toString();
    const earned = held ? withPosition(paid, symbol, { ...held, payout }) : paid;
    return bookIncome(earned, { date, symbol, kind: 'dividend', amount: more.toString() });
  }
  const corrected = { ...paid, cash: plus(paid.cash, more), realised: plus(paid.realised, more) };
  return withRecords(corrected, [{ type: 'correction', id, amount: more.toString() }]);
}

/** Takes back a split whose shares the broker will not deliver, such as a spin-off that a vendor lists as one. */
export function cancelSplit<T extends Books>(before: T, { id }: { id: string }): T {
  const { symbol, cash, shares, fractionCost } = receivableOf(before, id);
  const held = withUndelivered(before, shares, -1).positions[symbol] ?? failInvariant(`${symbol} is not held`);
  const left = exactShares(held.quantity - (shares[symbol] ?? 0));
  const lots = held.lots.map((lot, index) => ({
    ...lot,
    quantity: times(lot.quantity, { from: held.quantity, to: left }).toNumber(),
    cost: index === 0 ? plus(lot.cost, fractionCost) : lot.cost,
  }));
  // If the delivered shares have all been sold, the cost that was left for the others is lost.
  const back = left === 0 ? dec(cash).plus(held.cost).neg() : dec(fractionCost).minus(cash);
  const books = {
    ...before,
    realised: plus(before.realised, back),
    realisedBy: creditedTo(before, held.strategyVersion, back),
    receivables: before.receivables.filter((one) => one.id !== id),
  };
  const high = left === 0 ? held.high : partOf(held.high, held.quantity, left).toString();
  return withRecords(withPosition(books, symbol, withLots({ ...held, high }, lots)), [{ type: 'reversal', id }]);
}

/** Takes back a close-out at an estimated price, so that what really happened can be booked. */
export function reverseCloseOut<T extends Books>(books: T, { symbol }: { symbol: string }): T {
  const { id, cash, position } = books.closedOut[symbol] ?? failInvariant(`${symbol} was not closed out`);
  const back = dec(position.cost).minus(cash);
  const now = books.positions[symbol];
  const restored = {
    ...books,
    cash: dec(books.cash).minus(cash).toString(),
    realised: plus(books.realised, back),
    realisedBy: creditedTo(books, position.strategyVersion, back),
    actions: books.actions.filter((booked) => booked.id !== id),
    closedOut: without(books.closedOut, symbol),
  };
  const held = withLots(position, [...position.lots, ...(now?.lots ?? [])]);
  return withRecords(withPosition(restored, symbol, held), [{ type: 'reversal', id }]);
}
