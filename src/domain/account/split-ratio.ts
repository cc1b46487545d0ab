import type { Ratio } from '../data/actions.js';
import type { Money } from '../money.js';
import { sharesAfterSplit } from './corporate-actions.js';

export interface Quoted {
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
