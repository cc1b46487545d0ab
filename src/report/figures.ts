import type { Usage } from '../domain/models/call.js';
import { dec, formatMoney, type Money } from '../domain/money.js';
import type { Words } from './words.js';

/** Two decimals; none for a whole number of won; four under a dollar, where a tick is a hundredth of a cent. */
export function price(value: string | number | null): string {
  if (value === null) return '';
  const amount = dec(value);
  if (amount.gte(1000) && amount.eq(amount.round())) return formatMoney(amount, 0);
  return formatMoney(amount, amount.lt(1) && !amount.eq(amount.round(2)) ? 4 : 2);
}

export const cash = (amount: Money, currency: string): string => formatMoney(amount, currency === 'KRW' ? 0 : 2);

export const bps = (value: number | null): string => (value === null ? '' : `${value.toFixed(1)} bps`);

export const count = (value: number): string => formatMoney(value, 0);

/** In the currency of the configured prices. A call without a price is never passed off as free. */
export function cost({ cost: amount, unpricedCalls }: Usage, words: Words): string {
  if (unpricedCalls === 0) return formatMoney(amount, 4);
  return dec(amount).eq(0) ? words.noPrice : `≥ ${formatMoney(amount, 4)}`;
}
