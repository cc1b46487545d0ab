import { type Config, commissionBps, openingCash } from '../domain/config.js';
import type { IsoDate } from '../domain/dates.js';
import { marketOf } from '../domain/market/index.js';
import { dec } from '../domain/money.js';
import type { Prices } from './prices.js';

/** For each close, whether to hold the stock from the next open. It may read no later close. */
export type Rule = (closes: number[]) => boolean[];

function exponential(values: number[], period: number): number[] {
  let average = values[0] ?? 0;
  return values.map((value) => {
    average += ((value - average) * 2) / (period + 1);
    return average;
  });
}

function simple(values: number[], period: number): number[] {
  let total = 0;
  return values.map((value, at) => {
    total += value - (at < period ? 0 : (values[at - period] ?? 0));
    return at + 1 < period ? Number.NaN : total / period;
  });
}

const above = (ours: number[], theirs: number[]): boolean[] => ours.map((value, at) => value > (theirs[at] ?? value));

const MACD_WARM_BARS = 34;

/** MACD(12, 26) above its 9-day signal line. */
export const macdRule: Rule = (closes) => {
  const slow = exponential(closes, 26);
  const line = exponential(closes, 12).map((fast, at) => fast - (slow[at] ?? fast));
  return above(line, exponential(line, 9)).fill(false, 0, MACD_WARM_BARS - 1);
};

export const averageRule: Rule = (closes) => above(simple(closes, 20), simple(closes, 50));

/** The growth of the opening cash, all of it in the stock or none, at the paper broker's slippage and charges. */
export function follow(
  rule: Rule,
  prices: Prices,
  dates: IsoDate[],
  config: Config,
  cashReturns: number[] = [],
): number[] {
  const [market, start, commission] = [marketOf(config), openingCash(config), commissionBps(config)];
  const wanted = rule(prices.history);
  const slip = config.broker.slippageBps / 10_000;
  // A yardstick keeps no books, so floats will do.
  let [cash, shares] = [start, 0];
  return dates.map((date, day) => {
    if (config.broker.interest) cash *= 1 + (cashReturns[day - 1] ?? 0);
    const open = prices.opens[day] ?? Number.NaN;
    const holds = wanted[prices.places[day - 1] ?? -1] ?? false;
    if (open > 0 && holds !== shares > 0) {
      const [side, sign] = holds ? (['buy', 1] as const) : (['sell', -1] as const);
      const price = open * (1 + sign * slip);
      const quantity = holds ? Math.floor(Math.max(cash, 0) / (price * (1 + commission / 10_000))) : shares;
      const charges = market.charges(
        { side, quantity, price: dec(price.toFixed(6)), date, type: prices.type },
        commission,
      );
      cash -= sign * quantity * price + charges.toNumber();
      shares += sign * quantity;
    }
    return (cash + shares * (prices.closes[day] ?? 0)) / start;
  });
}

/** An equal sum in each, never rebalanced. Every curve starts at 1. */
export const evenly = (curves: number[][]): number[] =>
  (curves[0] ?? []).map((_value, day) => curves.reduce((total, curve) => total + (curve[day] ?? 0), 0) / curves.length);
