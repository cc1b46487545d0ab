import type { Instrument } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import type { Decimal } from '../money.js';

export const MARKET_IDS = ['us', 'krx'] as const;
export type MarketId = (typeof MARKET_IDS)[number];
export type Side = 'buy' | 'sell';

/** An exchange's trading days from 2000, with no end. Asking about an earlier date is an `InputError`. */
export interface Calendar {
  covers(date: IsoDate): boolean;
  /** False in a year whose holidays are not all known. There an open day may prove closed, as the data or broker shows. */
  isCertain(date: IsoDate): boolean;
  isOpen(date: IsoDate): boolean;
  /** The first trading day after `date`. */
  next(date: IsoDate): IsoDate;
  /** The last trading day before `date`. */
  previous(date: IsoDate): IsoDate;
  /** The covered trading days from `from` to `to`, both included. */
  between(from: IsoDate, to: IsoDate): IsoDate[];
  /** The same in day numbers. */
  daysBetween(from: number, to: number): number[];
  openMs(date: IsoDate): number;
  closeMs(date: IsoDate): number;
  /** The market's local date at an instant. Needs no coverage, like the two below. */
  dateAt(epochMs: number): IsoDate;
  /** The first instant after a local date has ended. */
  endOfDayMs(date: IsoDate): number;
  /** ISO 8601 with milliseconds and the market's offset. */
  timestamp(epochMs: number): string;
}

export interface Trade {
  side: Side;
  quantity: number;
  price: Decimal;
  date: IsoDate;
  type?: Instrument['type'];
}

export interface Market {
  id: MarketId;
  currency: 'USD' | 'KRW';
  /** Decimals of a cash amount: 2 for dollars, 0 for won. */
  cashDecimals: number;
  timeZone: string;
  /** The symbol that is the benchmark when a source has it. */
  benchmark: string;
  /** For the settings that the config leaves at null. */
  defaults: { cash: number; commissionBps: number; minTradedValue: number };
  /** How its symbols are spelt. `tidy` takes off what vendors add to one. */
  symbols: { pattern: RegExp; example: string; tidy(text: string): string };
  calendar: Calendar;
  /** The nearest valid order price at or below (`down`) or at or above (`up`) `price`; never below one tick. */
  toTick(price: Decimal, date: IsoDate, direction: 'down' | 'up', type?: Instrument['type']): Decimal;
  /** The valid prices on `date` given the previous close, or null where the market has no daily limit. */
  priceBand(
    previousClose: Decimal,
    date: IsoDate,
    type?: Instrument['type'],
  ): { lower: Decimal; upper: Decimal } | null;
  /** Commission, regulatory fees and tax on one trade, in whole cents or won. */
  charges(trade: Trade, commissionBps: number): Decimal;
}
