import * as z from 'zod';
import type { Config } from '../config.js';
import type { IsoDate } from '../dates.js';
import { type Decimal, dec, formatPercent, type Money, sum } from '../money.js';
import { type Order, shortfallBps } from '../orders/order.js';
import { type Account, worth } from '../portfolio/account.js';
import { mean } from './analysis/signal.js';

/** One version on one day. */
export interface Watermark {
  profit: Money;
  /** What it had to trade with. */
  capital: Money;
  /** The vote's score by symbol. */
  scores: Record<string, number>;
}

export type Side = 'stable' | 'trial';
export type TrialDays = Record<IsoDate, Partial<Record<Side, Watermark>>>;

const resultSchema = z.strictObject({
  return: z.number(),
  drawdown: z.number(),
  /** The mean shortfall of its filled orders. */
  slippageBps: z.number().nullable(),
  fills: z.int(),
});
type Result = z.infer<typeof resultSchema>;

export const comparisonSchema = z.strictObject({
  days: z.int(),
  stable: resultSchema,
  trial: resultSchema,
  /** The mean distance between the two scores of one symbol on one day, from 0 to 2, and over how many such pairs. */
  drift: z.number().nullable(),
  pairs: z.int(),
});
export type Comparison = z.infer<typeof comparisonSchema>;

function resultOf(marks: Watermark[], orders: Order[], start: Money | undefined): Result {
  const [first] = marks;
  const returns =
    first && dec(first.capital).gt(0)
      ? marks.map(({ profit }) =>
          dec(profit)
            .minus(start ?? first.profit)
            .div(first.capital)
            .toNumber(),
        )
      : [];
  let [peak, drawdown] = [0, 0];
  for (const value of returns) {
    peak = Math.max(peak, value);
    drawdown = Math.max(drawdown, (peak - value) / (1 + peak));
  }
  const shortfalls = orders.flatMap((order) => shortfallBps(order) ?? []);
  const slippageBps = shortfalls.length === 0 ? null : mean(shortfalls);
  return { return: returns.at(-1) ?? 0, drawdown, slippageBps, fills: shortfalls.length };
}

export function compareTrial(days: TrialDays, orders: Record<Side, Order[]>, start?: Record<Side, Money>): Comparison {
  const inOrder = Object.keys(days)
    .sort()
    .map((date) => days[date] ?? {});
  const result = (side: Side): Result =>
    resultOf(
      inOrder.flatMap((day) => day[side] ?? []),
      orders[side],
      start?.[side],
    );
  const gaps = inOrder.flatMap(({ stable, trial }) =>
    Object.entries(trial?.scores ?? {}).flatMap(([symbol, score]) => {
      const other = stable?.scores[symbol];
      return other === undefined ? [] : [Math.abs(score - other)];
    }),
  );
  const drift = gaps.length === 0 ? null : mean(gaps);
  return { days: inOrder.length, stable: result('stable'), trial: result('trial'), drift, pairs: gaps.length };
}

/** Shortfall takes in the overnight gap, so a mean of fewer says nothing. The same holds for scores. */
const ENOUGH = 5;

/** The first threshold that a canary has passed. */
export function breachOf({ stable, trial, drift, pairs }: Comparison, limits: Config['canary']): string | undefined {
  const over = (what: string, value: string, key: keyof typeof limits): string =>
    `${what} ${value}; canary.${key} is ${limits[key]}`;
  const lag = stable.return - trial.return;
  const slip = (trial.slippageBps ?? 0) - (stable.slippageBps ?? 0);
  if (trial.drawdown > limits.maxDrawdown) return over('its drawdown is', formatPercent(trial.drawdown), 'maxDrawdown');
  if (lag > limits.maxLag) return over('it trails the stable version by', formatPercent(lag), 'maxLag');
  if (trial.fills >= ENOUGH && slip > limits.maxSlippageBps)
    return over('its fills are worse by', `${slip.toFixed(0)} bps`, 'maxSlippageBps');
  if (drift === null || pairs < ENOUGH || drift <= limits.maxDrift) return undefined;
  return over('its scores differ by', drift.toFixed(2), 'maxDrift');
}

const unrealisedBy = ({ positions }: Account, version: string): Decimal =>
  sum(
    Object.values(positions)
      .filter(({ strategyVersion }) => strategyVersion === version)
      .map((position) => worth(position).minus(position.cost)),
  );

/** Realised and unrealised, on the positions that a version opened, whoever sold them. */
export const profitBy = (account: Account, version: string): Decimal =>
  unrealisedBy(account, version).plus(account.realisedBy[version] ?? 0);

/** Passes one version's positions to another at today's prices: each keeps the profit of its own time with them. */
export function handOver(account: Account, from: string, to: string): Account {
  const passed = <T extends { strategyVersion: string }>(item: T): T =>
    item.strategyVersion === from ? { ...item, strategyVersion: to } : item;
  const gain = unrealisedBy(account, from);
  const { realisedBy } = account;
  return {
    ...account,
    positions: Object.fromEntries(Object.entries(account.positions).map(([symbol, held]) => [symbol, passed(held)])),
    pending: account.pending.map(passed),
    realisedBy: {
      ...realisedBy,
      [from]: gain.plus(realisedBy[from] ?? 0).toString(),
      [to]: dec(realisedBy[to] ?? 0)
        .minus(gain)
        .toString(),
    },
  };
}
