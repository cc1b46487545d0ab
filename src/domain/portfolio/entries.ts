import type { Ratio } from '../data/actions.js';
import type { IsoDate } from '../dates.js';
import { dec, exactShares, type Money } from '../money.js';
import type { EventEnvelope } from '../runs/event.js';
import type { Account, Fill } from './account.js';
import { type Adoption, bookAdoption, bookFill } from './bookkeeping.js';
import { type Books, bookFlow, bookIncome, type Flow, type Income, NO_BOOKS } from './books.js';
import {
  type ActionEntry,
  bookAction,
  bookDelivery,
  cancelSplit,
  type Delivery,
  reverseCloseOut,
} from './corporate-actions.js';

/** Every change to cash or shares is one of these events, so the log alone rebuilds an account. */
export interface Entries {
  ACCOUNT_OPENED: { cash: Money; date: IsoDate };
  CASH_MOVED: Flow;
  FILL_BOOKED: Fill;
  SHARES_ADOPTED: Adoption;
  ACTION_BOOKED: ActionEntry;
  ACTION_DELIVERED: Delivery;
  SPLIT_CANCELLED: { id: string };
  CLOSE_OUT_REVERSED: { symbol: string };
  INCOME_BOOKED: Income;
  /** Only in logs from before store version 7. */
  SPLIT_BOOKED: Ratio & { symbol: string; date: IsoDate; cashInLieu: Money };
}

/** An event that is still to be written. */
export type Entry = { [Type in keyof Entries]: { type: Type; payload: Entries[Type] } }[keyof Entries];

const BOOK: { [Type in keyof Entries]: (books: Books, entry: Entries[Type]) => Books } = {
  ACCOUNT_OPENED: (books, { cash, date }) => bookFlow(books, { amount: cash, date }),
  CASH_MOVED: bookFlow,
  FILL_BOOKED: bookFill,
  SHARES_ADOPTED: bookAdoption,
  ACTION_BOOKED: bookAction,
  ACTION_DELIVERED: bookDelivery,
  SPLIT_CANCELLED: cancelSplit,
  CLOSE_OUT_REVERSED: reverseCloseOut,
  INCOME_BOOKED: bookIncome,
  SPLIT_BOOKED(books, { symbol, date, from, to, cashInLieu: cash }): Books {
    const terms = { through: '9999-12-31', quantity: books.positions[symbol]?.quantity ?? 0, from, to, cash };
    return bookAction(books, { id: `${symbol}:split:${date}`, kind: 'split', symbol, date, ...terms });
  },
};

export const ENTRY_TYPES = Object.keys(BOOK) as (keyof Entries)[];

export const bookEntry = <T extends Books>(books: T, { type, payload }: Entry): T =>
  (BOOK[type] as (books: Books, entry: unknown) => Books)(books, payload) as T;

/** Applies an event to the books of the account that it names. Other events pass through. */
export function replayEntry(accounts: Map<string, Books>, { event_type, payload, ts }: EventEnvelope): void {
  if (!Object.hasOwn(BOOK, event_type)) return;
  const id = String(payload.account);
  // Before store version 7 a cash flow had no date but its event's.
  const entry = { type: event_type, payload: { date: ts.slice(0, 10), ...payload } } as Entry;
  accounts.set(id, bookEntry(accounts.get(id) ?? NO_BOOKS, entry));
}

/** `after` is `before` with entries that are no trades. It gains their sum, which the paper broker goes by. */
export function withNonTrade(before: Account, after: Account): Account {
  const shares = { ...before.nonTrade.shares };
  for (const symbol of Object.keys({ ...before.positions, ...after.positions })) {
    const more = (after.positions[symbol]?.quantity ?? 0) - (before.positions[symbol]?.quantity ?? 0);
    if (more !== 0) shares[symbol] = exactShares((shares[symbol] ?? 0) + more);
  }
  const cash = dec(before.nonTrade.cash).plus(after.cash).minus(before.cash).toString();
  return { ...after, nonTrade: { cash, shares } };
}

/** One row of a broker's record of what happened to an account, other than trades. */
export interface Activity {
  /** A row that is corrected keeps its id. One that is cancelled keeps it too, and has no cash and no shares. */
  id: string;
  /** The day on which the broker posted it. */
  date: IsoDate;
  kind: 'dividend' | 'tax' | 'fee' | 'interest' | 'transfer' | 'split' | 'spin-off' | 'rename' | 'merger' | 'delisting';
  symbol: string | null;
  /** The cash and the shares that came in, negative for what went out. */
  amount: Money;
  shares: number;
  /** The rows of one corporate action have the same group. */
  group: string;
  /** Where the broker gives them: the shares that it paid for, the owner's too, and the first day without the right. */
  held?: number;
  exDate?: IsoDate;
  /** For a charge on a dividend that it does not name: the dividend's amount, or null if that is not given either. */
  chargedOn?: Money | null;
}
