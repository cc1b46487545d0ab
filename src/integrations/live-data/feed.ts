import pLimit from 'p-limit';
import type { VendorSpec } from '../../domain/config.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { messageOf } from '../../domain/errors.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext } from '../../platform/http/context.js';
import type { Vendor } from '../vendors/vendor.js';

const AT_ONCE = 4;
/** One symbol that always fails must not pass for an outage. */
const FAILURES_IN_A_ROW = 3;
const REST_MS = MINUTE_MS;

type Topic = 'bars' | 'rates' | 'news' | 'filings' | 'statements' | 'earnings' | 'sector' | 'ranking';
export type Answer<T> = { value: T } | { failure: string };

/** A vendor with its share of the cache. */
export interface Feed {
  vendor: Vendor;
  /** Waits for a free slot. What has just failed fails again at once, and so does all of a topic that keeps failing. */
  ask<T>(topic: Topic, symbol: string, request: () => Promise<T>): Promise<Answer<T>>;
  recall<T>(topic: Topic, symbol: string): Promise<T | null>;
  /** Changes what is cached, in one transaction. */
  keep<T extends object>(topic: Topic, symbol: string, change: (kept: T | null) => T): Promise<T>;
}

export function feedOf(vendor: Vendor, spec: VendorSpec, market: Market, { documents, nowMs }: HttpContext): Feed {
  const place = digestOf([spec.source, spec.source === 'rss' ? spec.url : spec.baseUrl, market.id], 16);
  const keyOf = (topic: Topic, symbol: string): string => `live:${place}:${topic}:${symbol}`;
  const limit = pLimit(AT_ONCE);
  const resting = new Map<string, { failure: string; untilMs: number }>();
  const streaks = new Map<Topic, number>();

  async function attempt<T>(topic: Topic, symbol: string, request: () => Promise<T>): Promise<Answer<T>> {
    for (const [key, { untilMs }] of resting) if (untilMs <= nowMs()) resting.delete(key);
    const known = resting.get(keyOf(topic, symbol)) ?? resting.get(topic);
    if (known !== undefined) return { failure: known.failure };
    try {
      const value = await request();
      streaks.delete(topic);
      return { value };
    } catch (error) {
      const rest = { failure: messageOf(error), untilMs: nowMs() + REST_MS };
      // The count begins anew with a rest, and requests that were under way when it began do not add to it.
      const streak = resting.has(topic) ? 0 : (streaks.get(topic) ?? 0) + 1;
      streaks.set(topic, streak % FAILURES_IN_A_ROW);
      resting.set(streak >= FAILURES_IN_A_ROW ? topic : keyOf(topic, symbol), rest);
      return { failure: rest.failure };
    }
  }

  return {
    vendor,
    ask: (topic, symbol, request) => limit(() => attempt(topic, symbol, request)),
    recall: (topic, symbol) => documents.get(keyOf(topic, symbol)),
    keep: (topic, symbol, change) =>
      documents.transact(async (access) => {
        const value = change(await access.get(keyOf(topic, symbol)));
        await access.set(keyOf(topic, symbol), value);
        return value;
      }),
  };
}
