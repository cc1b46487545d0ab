import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { type StartRequest, startRun } from '../../src/app/runs/start-command.js';
import type { Bar } from '../../src/domain/data/series.js';
import { marketOf } from '../../src/domain/markets/index.js';
import type { MarketId } from '../../src/domain/markets/types.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { openStore } from '../../src/platform/store/index.js';
import { portsOn } from '../../src/wiring/ports.js';
import { hostPlainly, type PlainRun } from './ports.js';
import { scratch } from './scratch.js';
import { serveVendor } from './vendors/fake.js';
import { fakeYahoo } from './vendors/yahoo.js';

/** New York's wall clock in summer, as `06-10 17:00` in 2025. */
export const at = (time: string) => Date.parse(`2025-${time.replace(' ', 'T')}-04:00`);

/** A quiet market at about `price`, on the real calendar. */
export const quietBars = (price = 100, market: MarketId = 'us', from = '2022-01-03', to = '2025-06-30'): Bar[] =>
  marketOf({ market, closures: [] })
    .calendar.between(from, to)
    .map((date, index) => {
      const close = price + (index % 2) * (price / 200);
      return { date, open: price, high: price * 1.25 - price / 8, low: price - price / 8, close, volume: 2_000_000 };
    });

/** A fake Yahoo on loopback that knows these symbols. While `down`, it answers 503. */
export async function yahooWith(bars: Record<string, Bar[]>) {
  const yahoo = fakeYahoo();
  for (const [symbol, own] of Object.entries(bars)) yahoo.bars.set(symbol, own);
  const state = { down: (_url: URL) => false };
  const server = await serveVendor(yahoo, (url) => (state.down(url) ? 'down' : undefined));
  onTestFinished(server.close);
  const charts = () => server.calls.flatMap(({ url }) => /chart\/([^?]+)/.exec(decodeURIComponent(url))?.[1] ?? []);
  return Object.assign(state, { ...yahoo, ...server, charts });
}

/** A desk with real ports and no services, on a clock that the test sets. */
export async function liveApp(config: object, nowMs = at('06-10 17:00')) {
  const cwd = scratch({ 'bullpen.yml': JSON.stringify(config) });
  const clock = { ms: nowMs };
  const store = await openStore(join(cwd, 'bullpen.db'));
  onTestFinished(() => store.close());
  const ports = portsOn(store, { info() {}, warn() {} }, { nowMs: () => clock.ms, sleep: async () => undefined });
  const app = {
    ports,
    selection: {},
    hasConfigFile: () => true,
    joinRedis: async () => {},
    settings: (interest) => loadConfig({ cwd }, interest),
  } as AppContext;
  async function run(request: StartRequest, person?: PlainRun['person']) {
    const { runId } = await startRun(app, request);
    return hostPlainly(ports, { runId, kind: request.kind, person });
  }
  return { cwd, clock, ports, app, run };
}
