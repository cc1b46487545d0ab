import Big from 'big.js';
import * as z from 'zod';
import { InputError } from './errors.js';
import { memoize } from './memoize.js';
import { quoted } from './text.js';

/** Exact decimal arithmetic. A constructor of our own keeps its settings away from other users of big.js. */
export const Decimal: Big.BigConstructor = Big();
Decimal.NE = -30; // Money strings never use an exponent.
Decimal.PE = 30;
export type Decimal = Big;

/** A decimal string, the only form in which money is stored or sent. */
export type Money = string;
export const moneySchema = z.string().regex(/^-?\d+(\.\d+)?$/);

const parsed = memoize((value: string | number | bigint): Decimal => new Decimal(value));
/** A decimal is never changed, so one that was parsed before is used again. */
export const dec = (value: Big.BigSource): Decimal => (typeof value === 'object' ? value : parsed(value));
export const ZERO: Decimal = dec(0);

export const sum = (values: Decimal[]): Decimal => values.reduce((total, value) => total.plus(value), ZERO);
export const least = (a: Decimal, b: Decimal): Decimal => (a.lt(b) ? a : b);
export const greatest = (a: Decimal, b: Decimal): Decimal => (a.gt(b) ? a : b);

/** A price from a bar, cut to the six decimals that any market needs, which drops a vendor's float noise. */
export const priceOf = memoize((value: number): Decimal => dec(value + 0).round(6));

/**
 * `|a / b| * 10 ** decimals`, rounded down. It divides the digits as bigints, since big.js divides slowly, by
 * subtraction. A Big keeps its digits in `c`, its exponent in `e` and its sign in `s`.
 */
function unitsOfQuotient(a: Decimal, b: Decimal, decimals: number): bigint {
  const shift = a.e - a.c.length - (b.e - b.c.length) + decimals;
  const digits = ({ c }: Decimal, zeros: number): bigint => BigInt(c.join('') + '0'.repeat(Math.max(zeros, 0)));
  return digits(a, shift) / digits(b, -shift);
}

export const SHARE_DECIMALS = 6;

export const shareDecimals = ({ broker }: { broker: { fractional?: boolean } }): number =>
  broker.fractional ? SHARE_DECIMALS : 0;

/** Shares are counted in millionths. Every sum or difference goes through this, which takes off the float's error. */
export const exactShares = (count: number): number =>
  Number.isInteger(count) ? count : Math.round(count * 10 ** SHARE_DECIMALS) / 10 ** SHARE_DECIMALS + 0;

export const roundedDown = (count: number, decimals: number): number => dec(count).round(decimals, 0).toNumber();

/** The shares that `amount` buys at `price`, rounded down; none for a negative amount. */
export const sharesFor = (amount: Decimal, price: Decimal, decimals = 0): number =>
  amount.lte(ZERO) ? 0 : (price.s * Number(unitsOfQuotient(amount, price, decimals))) / 10 ** decimals;

/** `a.div(b).round(decimals)`, several times faster. */
export function quotientOf(a: Decimal, b: Decimal, decimals: number): Decimal {
  const roundedHalfUp = (unitsOfQuotient(a, b, decimals + 1) + 5n) / 10n;
  return new Decimal(`${a.s * b.s < 0 && roundedHalfUp > 0n ? '-' : ''}${roundedHalfUp}e-${decimals}`);
}

export const BASIS_POINT: Decimal = dec('0.0001');

/** `part.div(whole).toNumber()`, several times faster. */
export function fractionOf(part: Decimal, whole: Decimal): number {
  const roundedHalfUp = (unitsOfQuotient(part, whole, Decimal.DP + 1) + 5n) / 10n;
  return part.s * whole.s * Number(`${roundedHalfUp}e-${Decimal.DP}`);
}

/** An amount of cash that a person has typed, which its error calls `name`. */
export function parseAmount(text: string, name: string, unit: { currency: string; cashDecimals: number }): Money {
  const amount = /^(\d{1,15}|\d{1,3}(,\d{3}){1,4})(\.\d+)?$/.test(text) ? dec(text.replaceAll(',', '')) : null;
  if (amount?.gt(0) && amount.round(unit.cashDecimals).eq(amount)) return amount.toString();
  throw new InputError(
    `${name} is ${quoted(text)}. Write an amount of ${unit.currency} above zero with at most ${unit.cashDecimals} decimals, such as 500.`,
  );
}

/** For people: `1234567.891` reads `1,234,567.89`. */
export const formatMoney = (value: Big.BigSource, decimals = 2): string =>
  dec(value)
    .toFixed(decimals)
    .replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));

export const formatPercent = (fraction: number): string => `${(fraction * 100).toFixed(1).replace(/^-0\.0$/, '0.0')}%`;
