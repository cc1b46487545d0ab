// What the bars say a simulated order met. It plays the exchange, so it alone may read past the decision time.
import { isCutShort } from '../data/gate.js';
import { barAt, barOn, cell, countThrough, type Series } from '../data/series.js';
import type { History, PriceHistory } from '../data/types.js';
import { dayOf, type IsoDate } from '../dates.js';
import { priceOf } from '../money.js';
import { type PriceBasis, pricedRows, restatementOf, splitsShown } from '../portfolio/price-history.js';
import type { TradingDay } from './paper-fill.js';
import type { Quote } from './pricing.js';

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
function inSharesOf(history: PriceHistory, date: IsoDate, basis: PriceBasis, cashDecimals: number): TradingDay {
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

/** What happened to a symbol on `date`, or null while the data, which ends on `latest`, has not reached that day. */
export function tradingDayIn(
  history: History | undefined,
  date: IsoDate,
  terms: { basis: PriceBasis; cashDecimals: number; latest: IsoDate },
): TradingDay | null {
  if (history && isCutShort(history, date)) return null;
  if (history && 'series' in history && cell(history.series.day, -1) >= dayOf(date))
    return history.openless === date ? null : inSharesOf(history, date, terms.basis, terms.cashDecimals);
  // Files are updated one by one, so a bar is missing for good only once the rest of the data has moved past it.
  return terms.latest > date ? { bar: undefined, previousClose: undefined } : null;
}

/** The close of `date`, if the symbol traded. */
export function quoteIn(history: History | undefined, date: IsoDate): Quote | null {
  const { bar } = history && 'series' in history ? soleBar(history.series, date) : {};
  if (bar === undefined || !(bar.close > 0 && bar.volume > 0)) return null;
  const price = priceOf(bar.close).toString();
  return { price, previousClose: price };
}
