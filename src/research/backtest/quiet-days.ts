// Between its rebalances, a strategy with no exit and no loss limit decides nothing. A paper account catches up on the
// days that no run valued, so a backtest need only price the holdings on those days.
import type { Config } from '../../domain/config.js';
import { isJump } from '../../domain/data/jumps.js';
import { countThrough } from '../../domain/data/series.js';
import type { History, PriceHistory } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import type { Calendar } from '../../domain/markets/types.js';
import { memoizeFor } from '../../domain/memoize.js';
import { type Account, receivableCash } from '../../domain/portfolio/account.js';
import { barsIn } from '../../domain/portfolio/paper-events.js';
import { weightsStrategyOf } from '../../domain/strategies/config.js';
import { endsPeriod, periodOf } from '../../domain/strategies/weights.js';

/** Whether a plain day's prices can set off nothing under these settings. */
export function hasQuietDays(config: Config): boolean {
  const { trigger: _trigger, ...exits } = config.exits;
  const { maxDailyLoss, maxDrawdown } = config.risk;
  const isUnguarded = Object.values(exits).every((exit) => exit === null) && maxDailyLoss === 1 && maxDrawdown === 1;
  return isUnguarded && weightsStrategyOf(config) !== undefined && !config.broker.interest;
}

/** By row: 1 where it is a sound bar with no jump and no corporate action. A change of shares needs its eve's price too. */
const plainRowsOf = memoizeFor(({ series, splits, dividends = [], actions = [] }: PriceHistory): Uint8Array => {
  const { day, open, high, low, close, volume } = series;
  const plain = new Uint8Array(day.length);
  for (let row = 1; row < day.length; row++) {
    const [before = 0, o = 0, h = 0, l = 0, c = 0] = [close[row - 1], open[row], high[row], low[row], close[row]];
    const isSound = l > 0 && l <= Math.min(o, c) && h >= Math.max(o, c) && (volume[row] ?? 0) > 0;
    const isAlone = day[row] !== day[row - 1] && day[row] !== day[row + 1];
    plain[row] = Number(isSound && isAlone && before > 0 && !isJump(before, h) && !isJump(before, l));
  }
  const firstRowOn = (date: IsoDate): number => countThrough(series, dateOf(dayOf(date) - 1));
  for (const { date } of dividends) plain[firstRowOn(date)] = 0;
  for (const { date } of [...splits, ...actions])
    plain.fill(0, Math.max(firstRowOn(date) - 1, 0), firstRowOn(date) + 1);
  return plain;
});

function isSettled({ pending, jumps, halt, targets, closedOut }: Account, histories: Histories): boolean {
  const last = targets?.stable;
  const mayBeCorrected = Object.keys(closedOut).some((symbol) => barsIn(histories.get(symbol))?.actions?.length);
  if (last === undefined || last.date === '' || last.overdue || halt !== null || mayBeCorrected) return false;
  return pending.length + Object.keys(jumps).length + Object.keys(last.open).length === 0;
}

type Histories = ReadonlyMap<string, History>;

const MILLION = 1e6;

/**
 * The worth of the holdings and the equity on each day from `dates[first]` on, for as long as nothing is to be decided
 * or booked. Prices have six decimals, so whole shares add up exactly in millionths.
 */
export function quietDays(
  account: Account,
  dates: IsoDate[],
  first: number,
  { config, calendar, histories }: { config: Config; calendar: Calendar; histories: Histories },
): { invested: number; equity: number }[] {
  if (!isSettled(account, histories)) return [];
  const holdings = Object.entries(account.positions).map(([symbol, { quantity }]) => {
    const history = barsIn(histories.get(symbol));
    const next = history ? countThrough(history.series, account.asOf) : 0;
    return { quantity, next, series: history?.series, plain: history && plainRowsOf(history) };
  });
  const cash = receivableCash(account).plus(account.cash).times(MILLION).toNumber();
  const [paidOn] = account.receivables.flatMap(({ payDate }) => payDate ?? []).sort();
  const periods = ['monthly', periodOf(config.strategy)] as const;
  const days: ReturnType<typeof quietDays> = [];
  // A month's last day is always run, and so is the range's, since the trace takes the account from those.
  for (let index = first; index < dates.length - 1; index++) {
    const date = dates[index] ?? '';
    if ((paidOn !== undefined && date >= paidOn) || periods.some((period) => endsPeriod(calendar, date, period))) break;
    const day = dayOf(date);
    let invested = 0;
    for (const { quantity, next, series, plain } of holdings) {
      const row = next + days.length;
      if (series?.day[row] !== day || !plain?.[row]) return days;
      invested += quantity * Math.round((series.close[row] ?? 0) * MILLION);
    }
    days.push({ invested: Math.round(invested) / MILLION, equity: Math.round(invested + cash) / MILLION });
  }
  return days;
}
