import { type Config, commissionBps, openingCash } from '../../domain/config.js';
import { type Adjusted, adjust } from '../../domain/data/adjust.js';
import type { Row } from '../../domain/data/rows.js';
import { cell, type Series } from '../../domain/data/series.js';
import type { Instrument, PriceHistory } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec } from '../../domain/money.js';

/** One symbol as the statistics see it: with hindsight, and adjusted for splits and dividends up to its last bar. */
export interface Prices extends Pick<Adjusted, 'undoneDays' | 'splitLikeJumps'>, Pick<Instrument, 'type'> {
  /** Every close up to the last day, those before the first included. */
  history: number[];
  /** For each day of the backtest, the place in `history` of the latest close; -1 before the first. */
  places: number[];
  /** For each day; NaN when it did not trade. */
  opens: number[];
  /** For each day, the latest close. Before its first bar, that bar's: a sum that waits to be invested. */
  closes: number[];
}

function pricedRows({ day, open, close, volume }: Series, lastDay: number): Row[] {
  const rows: Row[] = [];
  for (let at = 0; cell(day, at) <= lastDay; at++) {
    const last = cell(close, at);
    if (!(last > 0 && Number.isFinite(last))) continue;
    const halted = !(cell(open, at) > 0 && cell(volume, at) > 0);
    const first = cell(open, at) > 0 ? cell(open, at) : last;
    const [high, low] = [Math.max(first, last), Math.min(first, last)];
    if (rows.at(-1)?.day === day[at]) rows.pop();
    rows.push({ day: cell(day, at), open: first, high, low, close: last, volume: 0, halted });
  }
  return rows;
}

/** Undefined for a symbol with no bar on or between `days`, which count from 1970. */
export function pricesOn(days: number[], source: PriceHistory): Prices | undefined {
  const [firstDay = 0, lastDay = 0] = [days[0], days.at(-1)];
  const { rows, series, undoneDays, splitLikeJumps } = adjust(pricedRows(source.series, lastDay), source);
  if ((rows.at(-1)?.day ?? -1) < firstDay) return undefined;
  const history = Array.from(series.close);
  let place = -1;
  const places = days.map((day) => {
    while ((rows[place + 1]?.day ?? Number.POSITIVE_INFINITY) <= day) place++;
    return place;
  });
  const opens = places.map((at, day) => {
    const row = at < 0 ? undefined : rows[at];
    return row && row.day === days[day] && !row.halted ? cell(series.open, at) : Number.NaN;
  });
  return {
    history,
    places,
    opens,
    closes: places.map((at) => history[Math.max(at, 0)] ?? Number.NaN),
    undoneDays: undoneDays.filter((day) => day >= firstDay),
    splitLikeJumps: splitLikeJumps.filter(({ day }) => day > firstDay),
    type: source.type,
  };
}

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
