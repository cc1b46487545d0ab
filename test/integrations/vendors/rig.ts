import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { VendorSpec } from '../../../src/domain/config.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { vendorFor } from '../../../src/integrations/vendors/index.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { testHttp } from '../../support/brokers/fake.js';
import { SHARED_DATA } from '../../support/shared.js';
import { type FakeVendor, serveVendor } from '../../support/vendors/fake.js';

export const NOW_MS = Date.parse('2025-05-16T15:00Z');
export const WEEK = [NOW_MS - 7 * 86_400_000, NOW_MS] as const;
export const US = marketOf({ market: 'us', closures: [] });
export const KRX = marketOf({ market: 'krx', closures: [] });
export const RECORDINGS = join(SHARED_DATA, '../services/specs/yahoo');

export const stock = (symbol: string, name = symbol) => ({ symbol, name, sector: null });
export const bar = (date: string, close = 100.1) => ({
  date,
  open: 99.7,
  high: 512.35,
  low: 98.03,
  close,
  volume: 1200,
});
export const story = (text: string, hoursAgo = 1) => ({
  text,
  publisher: 'Wire',
  publishedMs: NOW_MS - hoursAgo * 3_600_000,
});

/** A vendor and its fake over real HTTP. Time passes only in sleeps. `path` ends the address of a feed. */
export async function rig<Fake extends FakeVendor>(
  source: VendorSpec['source'],
  fake: Fake,
  { market = US, path = '/rss?s={symbol}', live = true, contact = null as string | null } = {},
) {
  const server = await serveVendor(fake);
  onTestFinished(server.close);
  const time = { sleptMs: 0 };
  const nowMs = () => NOW_MS + time.sleptMs;
  const sleep = async (ms: number) => {
    time.sleptMs += ms;
  };
  const http = testHttp(fake.env, { nowMs, sleep, sharedCache: localCache(nowMs) });
  const spec = { source, baseUrl: server.url, url: server.url + path, contact } as VendorSpec;
  const connect = (more = {}) =>
    vendorFor(spec, market, { ...http, ...more }, { live }) as Required<ReturnType<typeof vendorFor>>;
  return { ...server, fake, time, http, connect, vendor: connect() };
}
