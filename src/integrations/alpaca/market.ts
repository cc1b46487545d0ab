import * as z from 'zod';
import { isoDateSchema } from '../../domain/config.js';
import { dateOf, dayOf, HOUR_MS, type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { SPELLINGS } from '../../domain/markets/symbol.js';
import type { Calendar } from '../../domain/markets/types.js';
import { type Decimal, priceOf } from '../../domain/money.js';
import type { Quote } from '../../domain/orders/pricing.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import type { HttpContext } from '../../platform/http/context.js';
import type { Broker } from '../../ports/broker.js';
import { type AlpacaClient, parsed } from './client.js';
import { instantSchema, lenient } from './rows.js';

const MAX_QUOTE_AGE_MS = 5 * MINUTE_MS;
/** Of the bid. The free feed is one exchange, whose quotes can be far apart. */
const MAX_SPREAD = 0.01;
const LONGEST_CLOSURE_DAYS = 14;
/** From 09:30. While the market is open, Alpaca's clock names only the next day's open. */
const OPEN_TO_MIDNIGHT_MS = 14.5 * HOUR_MS;

const clockSchema = z.object({
  timestamp: instantSchema,
  is_open: z.boolean(),
  next_open: instantSchema,
  next_close: instantSchema,
});
const daysSchema = z.array(z.object({ date: isoDateSchema }));

/** A price of 0 means that there is none. */
const price = z.number().positive();
const bidAskSchema = lenient(z.object({ t: instantSchema, bp: price, ap: price }));
const barSchema = lenient(z.object({ t: instantSchema, c: price }));
const snapshotSchema = z.object({
  latestQuote: bidAskSchema,
  latestTrade: lenient(z.object({ t: instantSchema, p: price })),
  dailyBar: barSchema,
  prevDailyBar: barSchema,
});
type Snapshot = Partial<z.output<typeof snapshotSchema>>;
const snapshotsSchema = z.record(z.string(), lenient(snapshotSchema));
const quotesSchema = z.object({ quotes: z.record(z.string(), bidAskSchema) });

async function snapshotOf(client: AlpacaClient, symbols: string): Promise<Snapshot> {
  const call = { lane: 'data', query: { symbols } } as const;
  const answer = await client.ask({ ...call, path: '/v2/stocks/snapshots' });
  if (answer.status !== 404) return parsed(answer, snapshotsSchema)[symbols] ?? {};
  const { quotes } = await client.read({ ...call, path: '/v2/stocks/quotes/latest' }, quotesSchema);
  return { latestQuote: quotes[symbols] };
}

function priceIn({ latestQuote: quote, latestTrade: trade }: Snapshot, sinceMs: number): Decimal | null {
  if (quote && quote.t >= sinceMs && quote.ap >= quote.bp && quote.ap - quote.bp <= quote.bp * MAX_SPREAD) {
    return priceOf((quote.bp + quote.ap) / 2);
  }
  return trade && trade.t >= sinceMs ? priceOf(trade.p) : null;
}

async function dayBefore(client: AlpacaClient, calendar: Calendar, session: IsoDate): Promise<IsoDate> {
  const query = { start: `${dateOf(dayOf(session) - LONGEST_CLOSURE_DAYS)}T00:00:00Z`, end: `${session}T00:00:00Z` };
  const answer = await client.ask({ lane: 'read', path: '/v2/calendar', query });
  const days = answer.status === 404 ? [] : parsed(answer, daysSchema).map(({ date }) => date);
  const earlier = days.filter((date) => date < session).sort();
  return earlier.at(-1) ?? calendar.previous(session);
}

export function alpacaMarket(
  client: AlpacaClient,
  calendar: Calendar,
  http: HttpContext,
): Pick<Broker, 'clock' | 'quote'> {
  type Hours = Omit<MarketClock, 'previous'>;
  let latest: Hours | undefined;
  let known: Pick<MarketClock, 'session' | 'previous'> | undefined;

  async function readHours(): Promise<Hours> {
    const row = await client.read({ lane: 'read', path: '/v2/clock' }, clockSchema);
    const { timestamp: nowMs, is_open: isOpen } = row;
    const session = calendar.dateAt(isOpen ? nowMs : row.next_open);
    const opensAtMs = isOpen ? Math.min(nowMs, calendar.endOfDayMs(session) - OPEN_TO_MIDNIGHT_MS) : row.next_open;
    client.aheadMs = nowMs - http.nowMs();
    latest = { nowMs, isOpen, session, opensAtMs, closesAtMs: row.next_close };
    return latest;
  }

  /** A reading of the last minute serves, unless a bell has rung since. */
  async function recentHours(): Promise<Hours> {
    if (latest === undefined) return readHours();
    const pollMs = latest.isOpen ? latest.closesAtMs : latest.opensAtMs;
    return http.nowMs() + client.aheadMs < Math.min(pollMs, latest.nowMs + MINUTE_MS) ? latest : readHours();
  }

  return {
    async clock(): Promise<MarketClock> {
      const hours = await readHours();
      const { session } = hours;
      if (known?.session !== session) known = { session, previous: await dayBefore(client, calendar, session) };
      return { ...hours, previous: known.previous };
    },

    async quote(symbol): Promise<Quote | null> {
      const { isOpen, session } = await recentHours();
      const snapshot = await snapshotOf(client, SPELLINGS.alpaca(symbol));
      const now = priceIn(snapshot, isOpen ? http.nowMs() + client.aheadMs - MAX_QUOTE_AGE_MS : 0);
      if (now === null) return null;
      const bar = [snapshot.dailyBar, snapshot.prevDailyBar].find((day) => day && calendar.dateAt(day.t) < session);
      return { price: now.toString(), previousClose: (bar ? priceOf(bar.c) : now).toString() };
    },
  };
}
