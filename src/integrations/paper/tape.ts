import { daysWithBars, LONGEST_BREAK_DAYS } from '../../domain/data/closures.js';
import { isCutShort } from '../../domain/data/gate.js';
import { barAt, barOn, cell, countThrough, type Series } from '../../domain/data/series.js';
import type { PriceHistory } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import type { Calendar } from '../../domain/markets/types.js';
import type { TradingDay } from '../../domain/orders/paper-fill.js';
import {
  basisOn,
  type PriceBasis,
  pricedRows,
  restatementOf,
  splitsShown,
} from '../../domain/portfolio/price-history.js';
import type { MarketSource } from '../../ports/data.js';

/** The bar of `date`, unless the data gives two different ones. */
function soleBar(series: Series, date: IsoDate): Pick<TradingDay, 'bar' | 'previousClose'> {
  const bar = barOn(series, date);
  let index = countThrough(series, date) - (bar === undefined ? 1 : 2);
  for (; index >= 0 && barAt(series, index)?.date === date; index--) {
    const differs = cell(series.open, index) !== bar?.open || cell(series.close, index) !== bar.close;
    if (differs) return { bar: undefined, previousClose: undefined };
  }
  const previousClose = index >= 0 ? cell(series.close, index) : 0;
  return { bar, previousClose: previousClose > 0 ? previousClose : undefined };
}

/** The day's prices for a share of the day on which the order was placed, whatever has split or been adjusted since. */
function inSharesOf(history: PriceHistory, date: IsoDate, { basis }: Placed, cashDecimals: number): TradingDay {
  const { bar, previousClose } = soleBar(history.series, date);
  if (bar === undefined) return { bar, previousClose };
  const [earlier, previous] = pricedRows(history.series, date, date, 2).filter(({ day }) => day < dayOf(date));
  const restated = restatementOf(history, basis, { symbol: '', date, cashDecimals })?.factor ?? 1;
  const factor = splitsShown(history, basis.date, date).reduce((all, { from, to }) => (all * to) / from, restated);
  const { open, high, low, close, volume } = bar;
  return {
    bar: {
      date,
      open: open * factor,
      high: high * factor,
      low: low * factor,
      close: close * factor,
      volume: volume / factor,
    },
    previousClose: previousClose && previousClose * restated,
    earlierClose: previous && earlier && earlier.close * restated,
    maySplit: !history.knowsSplits && !history.splits.some((split) => split.date === date),
  };
}

interface Placed {
  symbol: string;
  basis: PriceBasis;
}

/** The prices of a symbol as the source gives them today. */
export async function basisFor(source: MarketSource, symbol: string, date: IsoDate): Promise<PriceBasis | undefined> {
  const history = (await source.histories([symbol], { from: date, to: date })).get(symbol);
  return history && 'series' in history ? basisOn(history, date) : undefined;
}

/**
 * What happened to a symbol on `date`, or null while the data has not reached that day. The paper broker plays the
 * exchange, so it alone may read past the decision time.
 */
export async function tradingDay(
  source: MarketSource,
  order: Placed,
  date: IsoDate,
  cashDecimals: number,
  needsOpen = true,
): Promise<TradingDay | null> {
  const { symbol } = order;
  const history = (await source.histories([symbol], { from: date, to: date })).get(symbol);
  if (history && isCutShort(history, date)) return null;
  if (needsOpen && history && 'series' in history && history.openless === date) return null;
  if (history && 'series' in history && (barAt(history.series, -1)?.date ?? '') >= date) {
    return inSharesOf(history, date, order, cashDecimals);
  }
  // Files are updated one by one, so a bar is missing for good only once the rest of the data has moved past it.
  const { latest } = await source.catalog();
  return latest > date ? { bar: undefined, previousClose: undefined } : null;
}

/**
 * The day on which an order trades. One that was placed for a day that proves to be a holiday waits for the next
 * session, as it would at an exchange. Null while the data cannot tell yet.
 */
export async function sessionFor(
  source: MarketSource,
  calendar: Calendar,
  { symbol, session }: { symbol: string; session: IsoDate },
): Promise<IsoDate | null> {
  const planned = calendar.isOpen(session) ? session : calendar.next(session);
  if (calendar.isCertain(planned)) return planned;
  const { benchmark, latest } = await source.catalog();
  const last = dateOf(dayOf(planned) + LONGEST_BREAK_DAYS);
  const histories = await source.histories([symbol, benchmark ?? symbol], { from: planned, to: last });
  const traded = new Set(daysWithBars(histories.values()));
  return calendar.between(planned, last).find((date) => traded.has(dayOf(date))) ?? (latest > last ? planned : null);
}
