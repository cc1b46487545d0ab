import * as z from 'zod';
import { factorBetween } from '../../domain/data/jumps.js';
import type { Bar } from '../../domain/data/series.js';
import { dividendsRescaled, rescaled } from '../../domain/data/splits.js';
import type { Rate, Split } from '../../domain/data/types.js';
import { dayOf, daysApart, type IsoDate } from '../../domain/dates.js';
import { readJson, unreadable } from '../vendors/get.js';
import { barsOf, nameOf, type Row, rateOf, type Story, storyOf, type VendorBars } from '../vendors/vendor.js';

// Yahoo means to adjust its bars once for each split that it lists. At times it has not done so yet, or lists one
// split on two dates, so the bars decide.

/** Equal ratios this close together are one split, listed by its record or pay date as well as its ex-date. */
const SAME_SPLIT_DAYS = 45;
/** An ordinary overnight move can pass for a smaller ratio than this. */
const SMALLEST_VISIBLE = 1.1;

const inverse = ({ date, from, to }: Split): Split => ({ date, from: to, to: from });

/** Whether the prices jump by the split's ratio on its date, or on the first day of trading after it. */
function jumpsAt(bars: Bar[], { date, from, to }: Split): boolean {
  const before = bars.findLast((bar) => bar.date < date);
  const after = bars.find((bar) => bar.date >= date && (bar.volume > 0 || bar.close !== before?.close));
  if (before === undefined || after === undefined || factorBetween(from, to) < SMALLEST_VISIBLE) return false;
  return factorBetween((before.close * from) / to, after.open) ** 2 < factorBetween(before.close, after.open);
}

const isSame = (a: Split, b: Split): boolean =>
  factorBetween(a.to / a.from, b.to / b.from) < 1.001 && daysApart(a.date, b.date) <= SAME_SPLIT_DAYS;

/** Each split listed once, and the bars and dividends adjusted for it once. */
function adjustedOnce(chart: VendorBars): VendorBars {
  const { bars, dividends } = chart;
  const missed = chart.splits.filter((split) => jumpsAt(bars, split));
  // Two dates of one halt show the same jump.
  const sharesJump = (a: Split, b: Split): boolean =>
    isSame(a, b) && !bars.some(({ date, volume }) => date >= a.date && date < b.date && volume > 0);
  const unadjusted = missed.filter((split, at) => !missed.slice(0, at).some((earlier) => sharesJump(earlier, split)));
  const splits = [...unadjusted];
  for (const split of chart.splits) if (!splits.some((kept) => isSame(kept, split))) splits.push(split);
  const repeated = chart.splits.filter((split) =>
    chart.splits.some((other) => other !== split && isSame(other, split)),
  );
  const adjustedTwice = repeated.map(inverse).filter((split) => jumpsAt(bars, split));
  const corrections = [...unadjusted, ...adjustedTwice];
  return {
    ...chart,
    bars: rescaled(bars, corrections, 'adjusted'),
    splits: chart.splits.filter((split) => splits.includes(split)),
    dividends: dividendsRescaled(dividends, corrections, 'adjusted'),
  };
}

export const YAHOO = 'Yahoo Finance';

/** The quote is always the present one, also beside the rows of a range long past. */
const LONGEST_BREAK_DAYS = 10;

const seconds = z.number().min(-2e9).max(1e10);
const words = z.string().nullish();
const column = z.array(z.number().nullable()).default([]);
const figure = z.number().nullish().catch(null);
const positive = z.number().positive();
const eventsOf = <T>(event: z.ZodType<T>): z.ZodDefault<z.ZodRecord<z.ZodString, z.ZodType<T>>> =>
  z.record(z.string(), event).default({});

const resultSchema = z.object({
  meta: z.object({
    exchangeTimezoneName: z.string(),
    instrumentType: words,
    longName: words,
    shortName: words,
    regularMarketTime: seconds.nullish().catch(null),
    regularMarketPrice: figure,
    regularMarketDayHigh: figure,
    regularMarketDayLow: figure,
    regularMarketVolume: figure,
  }),
  timestamp: z.array(seconds).default([]),
  events: z
    .object({
      dividends: eventsOf(z.object({ date: seconds, amount: z.number() })),
      splits: eventsOf(z.object({ date: seconds, numerator: positive, denominator: positive })),
    })
    .prefault({}),
  indicators: z.object({
    quote: z.tuple([z.object({ open: column, high: column, low: column, close: column, volume: column })]),
  }),
});
const chartSchema = z.object({ chart: z.object({ result: z.tuple([resultSchema]) }) });

const searchSchema = z.object({
  news: z.array(
    z.object({
      title: words,
      publisher: words,
      providerPublishTime: seconds.nullable().catch(null),
      relatedTickers: z.array(z.string()).nullish(),
    }),
  ),
});

/** Prices are 32-bit floats written out in full. This finds the shortest decimal that gives the same float. */
function denoised(price: number | null | undefined): number | null | undefined {
  if (price == null || Number.isInteger(price)) return price;
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(price.toPrecision(digits));
    if (Math.fround(short) === price) return short;
  }
  return price;
}

function datesIn(timeZone: string): (seconds: number) => IsoDate {
  try {
    // Sweden writes ISO dates.
    const { format } = new Intl.DateTimeFormat('sv-SE', { timeZone });
    return (time) => format(time * 1000);
  } catch {
    throw unreadable(YAHOO, 'a chart with an unknown time zone');
  }
}

function readChart(text: string): z.infer<typeof resultSchema> & { rows: Row[]; openless?: IsoDate } {
  const [result] = readJson(text, chartSchema, YAHOO).chart.result;
  const { meta, timestamp, indicators } = result;
  const [{ open, high, low, close, volume }] = indicators.quote;
  if ([open, high, low, close].some(({ length }) => length !== timestamp.length)) {
    throw unreadable(YAHOO, 'a chart whose prices and dates do not line up');
  }
  const dateAt = datesIn(meta.exchangeTimezoneName);
  const rows = timestamp.map(
    (time, row): Row => ({
      date: dateAt(time),
      open: denoised(open[row]),
      high: denoised(high[row]),
      low: denoised(low[row]),
      close: denoised(close[row]),
      volume: volume[row] ?? (meta.instrumentType === 'INDEX' ? 0 : null),
    }),
  );
  // For hours after a close that day's row may be null or absent, while the quote in `meta` is for it.
  const date = meta.regularMarketTime ? dateAt(meta.regularMarketTime) : '';
  const last = rows.findLast((row) => row.date === date);
  const priced = rows.findLast((row) => row.close != null);
  const before = priced?.close;
  if (priced && before != null && priced.date < date && dayOf(date) - dayOf(priced.date) <= LONGEST_BREAK_DAYS) {
    const { regularMarketDayHigh: top, regularMarketDayLow: bottom } = meta;
    // The quote has no open. The previous close, held within the day's range, stands in until the row comes.
    const first = last?.open ?? Math.min(Math.max(before, bottom ?? before), top ?? before);
    const traded = meta.instrumentType === 'INDEX' ? (meta.regularMarketVolume ?? 0) : meta.regularMarketVolume;
    rows.push({ date, open: first, high: top, low: bottom, close: meta.regularMarketPrice, volume: traded });
    if (last?.open == null) return { ...result, rows, openless: date };
  }
  return { ...result, rows };
}

/** The closes of a yield's chart, which are in percent and may be zero or below. */
export function parseRates(text: string, from: IsoDate, to: IsoDate): Rate[] {
  const rates = readChart(text).rows.flatMap(({ date, close }) =>
    close == null || date < from || date > to ? [] : [rateOf(date, close)],
  );
  return [...new Map(rates.map((rate) => [rate.date, rate])).values()].sort((a, b) => a.date.localeCompare(b.date));
}

export function parseChart(text: string, from: IsoDate, to: IsoDate): VendorBars {
  const { meta, events, rows, openless } = readChart(text);
  // A KOSDAQ code with .KS is answered so, with a name made of codes and at times another's price.
  if (meta.instrumentType === 'MUTUALFUND' && meta.exchangeTimezoneName === 'Asia/Seoul') return barsOf([], from, to);
  const dateAt = datesIn(meta.exchangeTimezoneName);
  const dated = <T extends { date: number }>(byTime: Record<string, T>): (Omit<T, 'date'> & { date: IsoDate })[] =>
    Object.values(byTime)
      .sort((a, b) => a.date - b.date)
      .map(({ date, ...event }) => ({ ...event, date: dateAt(date) }))
      .filter(({ date }) => date >= from && date <= to);
  return adjustedOnce({
    ...barsOf(rows, from, to),
    splits: dated(events.splits).map(({ date, numerator, denominator }) => ({
      date,
      from: denominator,
      to: numerator,
    })),
    dividends: dated(events.dividends).filter(({ amount }) => amount > 0),
    name: nameOf(meta.longName ?? meta.shortName),
    ...(openless && { openless }),
    ...(meta.instrumentType === 'ETF' && { type: 'etf' }),
  });
}

/** A search pads its answer with stories about other companies. */
export const parseSearch = (text: string, spellings: string[]): Story[] =>
  readJson(text, searchSchema, YAHOO)
    .news.filter(({ relatedTickers }) => relatedTickers?.some((ticker) => spellings.includes(ticker)))
    .flatMap(({ title, publisher, providerPublishTime: time }) => storyOf(title, publisher, time ? time * 1000 : null));
