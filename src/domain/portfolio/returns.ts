import { cell, countThrough } from '../data/series.js';
import type { Snapshot } from '../data/types.js';
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import { type Decimal, dec, fractionOf, least, type Money } from '../money.js';
import { type Account, atLivePrices, equityOf, ownEquityOf, profitOf } from './account.js';
import { bookFlow, type Flow } from './books.js';
import { bookEntry, type Entry } from './entries.js';

/** The fall in profit since `level`, as a fraction of what the account was worth then. A gain is negative. */
export function fallSince(level: Money, profit: Decimal, equity: Decimal, capital: number | null): number {
  const loss = dec(level).minus(profit);
  if (loss.eq(0)) return 0;
  const then = equity.plus(loss);
  if (then.lte(0)) return loss.gt(0) ? 1 : 0;
  return fractionOf(loss, capital === null ? then : least(then, dec(capital)));
}

function growthOf(account: Account): number {
  const { factor, base } = account.growth;
  return dec(base).lte(0) ? factor : factor * fractionOf(ownEquityOf(atLivePrices(account)), dec(base));
}

/** The fall in profit on the latest day that has prices, live or at its close. */
export function fallToday(stored: Account, capital: number | null): number {
  const account = atLivePrices(stored);
  const start = account === stored ? account.dayStartProfit : (account.live?.startProfit ?? account.dayStartProfit);
  return fallSince(start, profitOf(account), equityOf(account), capital);
}

/** Time-weighted since the account opened, on the cash and the shares in Bullpen's care. */
export const totalReturnOf = (account: Account): number => growthOf(account) - 1;

/** `after` is `before` with money or shares moved in or out. Its return and its losses stay the same fractions. */
export function afterFlow(before: Account, after: Account, capital: number | null): Account {
  const [profit, was, now] = [
    profitOf(atLivePrices(before)),
    equityOf(atLivePrices(before)),
    equityOf(atLivePrices(after)),
  ];
  const moved = (level: Money): Money => {
    const fall = fallSince(level, profit, was, capital);
    if (fall >= 1 || now.eq(was)) return level;
    const then = now.div(1 - fall);
    const loss = (capital === null ? then : least(then, dec(capital))).times(fall);
    return loss.round(6).plus(profit).toString();
  };
  return {
    ...after,
    growth: { factor: growthOf(before), base: ownEquityOf(atLivePrices(after)).toString() },
    dayStartProfit: moved(before.dayStartProfit),
    peakProfit: moved(before.peakProfit),
    closeProfit: before.closeProfit && moved(before.closeProfit),
    ...(before.live && { live: { ...before.live, startProfit: moved(before.live.startProfit) } }),
  };
}

/** `after` is `before` with the income of `date` corrected. That is no gain or loss of a later day. */
export function restated(before: Account, after: Account, date: IsoDate): Account {
  const { asOf, dayStartProfit, closeProfit, live } = before;
  const moved = (level: Money): Money => profitOf(after).minus(profitOf(before)).plus(level).toString();
  return {
    ...after,
    ...(date <= asOf && { dayStartProfit: moved(dayStartProfit), closeProfit: closeProfit && moved(closeProfit) }),
    ...(live && date < live.date && { live: { ...live, startProfit: moved(live.startProfit) } }),
  };
}

/** Books a deposit or a withdrawal. */
export const withFlow = (account: Account, flow: Flow, capital: number | null): Account =>
  afterFlow(account, bookFlow(account, flow), capital);

/** Books any entry to an account that is valued. */
export const withEntry = (account: Account, entry: Entry, capital: number | null): Account =>
  entry.type === 'CASH_MOVED' ? withFlow(account, entry.payload, capital) : bookEntry(account, entry);

/** Carries the benchmark's total return on from the account's opening, or from where it last stood. */
export function benchmarkAt({ benchmark, flows }: Account, snapshot: Snapshot): Account['benchmark'] {
  const { benchmark: symbol } = snapshot;
  const series = symbol === null ? undefined : snapshot.listings.get(symbol)?.series;
  if (symbol === null || series === undefined) return benchmark;
  const closeOn = (date: IsoDate | undefined): number =>
    date === undefined || dayOf(date) < cell(series.day, 0)
      ? Number.NaN
      : cell(series.close, countThrough(series, date) - 1);
  const known = benchmark?.symbol === symbol ? benchmark.growth / closeOn(benchmark.date) : Number.NaN;
  const scale = 1 / closeOn(flows[0]?.date) || known;
  if (Number.isNaN(scale)) return null;
  // The last close may yet be revised, so the next day starts from the one before it, if there is one.
  const final = Math.max(series.day.length - 2, 0);
  const [growth, latest] = [cell(series.close, final) * scale, cell(series.close, -1) * scale];
  return { symbol, date: dateOf(cell(series.day, final)), growth, latest };
}

/** An amount of money on a day, as YYYY-MM-DD. A flow is positive when it goes into the account. */
export interface DatedAmount {
  readonly date: string;
  readonly amount: number;
}

const YEAR_MS = 365 * 86_400_000;
/** The search runs over ln(1 + r), which keeps a near-total loss and a huge gain in one short range. */
const LOG_GROWTH_MAX = 20;
const LOG_GROWTH_STEP = 0.05;
const HALVINGS = 50;

/**
 * The yearly rate at which the flows would have grown to the final value, as a spreadsheet's XIRR gives it.
 * Withdrawals can make several rates fit, and the one nearest zero is taken. The result is null when no time has
 * passed or no rate fits.
 */
export function moneyWeightedReturn(flows: readonly DatedAmount[], end: DatedAmount): number | null {
  const held = flows.map(({ date, amount }) => ({
    amount,
    years: (Date.parse(end.date) - Date.parse(date)) / YEAR_MS,
  }));
  if (!held.some(({ amount, years }) => amount !== 0 && years > 0)) return null;
  const isTooHigh = (logGrowth: number): boolean =>
    held.reduce((sum, { amount, years }) => sum + amount * Math.exp(logGrowth * years), 0) > end.amount;

  const atZero = isTooHigh(0);
  for (let reach = LOG_GROWTH_STEP; reach <= LOG_GROWTH_MAX; reach += LOG_GROWTH_STEP) {
    let far = [reach, -reach].find((logGrowth) => isTooHigh(logGrowth) !== atZero);
    if (far === undefined) continue;
    let near = far - Math.sign(far) * LOG_GROWTH_STEP;
    for (let halving = 0; halving < HALVINGS; halving += 1) {
      const middle: number = (near + far) / 2;
      if (isTooHigh(middle) === atZero) near = middle;
      else far = middle;
    }
    return Math.expm1(near);
  }
  const isAllLost = end.amount === 0 && held.every(({ amount }) => amount >= 0);
  return isAllLost ? -1 : null;
}
