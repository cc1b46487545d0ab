import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { placeStops } from '../src/app/guard/guard.js';
import { reconcileAccount } from '../src/app/portfolio/reconcile.js';
import { openMaintenanceRun } from '../src/app/runs/maintenance-run.js';
import { meetBroker } from '../src/app/runs/opening.js';
import { configSchema } from '../src/domain/config.js';
import { buildSeries } from '../src/domain/data/series.js';
import { failInvariant } from '../src/domain/errors.js';
import { bookAdoption } from '../src/domain/portfolio/bookkeeping.js';
import { openStore } from '../src/platform/store/index.js';
import { atBroker } from '../test/durability/at-broker.js';
import { openRig } from '../test/durability/rig.js';
import { fakeAlpaca } from '../test/support/brokers/alpaca.js';
import { against, inScratch, US } from './support.js';

const SYMBOLS = Array.from({ length: 100 }, (_, index) => `S${index}`);
const PUBLISHED_LIMIT = 200;
const WATCH_MS = 90_000;

/** A real worker guards 100 holdings at the Alpaca fake, each with its stop resting. */
export async function guard(): Promise<void> {
  const rig = await openRig({});
  const fake = fakeAlpaca();
  const server = await atBroker(rig, fake, {});
  try {
    const { ports } = rig;
    (ports.bus ?? failInvariant('the rig has no Redis')).sharedCache.take = async () => 0;
    for (const symbol of SYMBOLS) [fake.prices.set(symbol, 100), fake.positions.set(symbol, 5)];
    const met = await meetBroker(ports, configSchema.parse(server.config({})));
    const ctx = await openMaintenanceRun(ports, { ...met, runId: 'opening', kind: 'reconcile', prompts: {}, path: '' });
    const terms = { key: 'seed', side: 'buy', quantity: 5, value: '500', fees: '0', date: met.asOf, atMs: 0 } as const;
    await reconcileAccount(ctx, (opened) =>
      SYMBOLS.reduce(
        (account, symbol) => bookAdoption(account, { ...terms, symbol, sector: null, strategyVersion: '' }),
        { ...opened, foreign: {}, leftAlone: {} },
      ),
    );
    await placeStops(ports, ctx.run.accountId);
    await rig.worker.startStock();
    await sleep(10_000);

    const times: number[] = [];
    const { handle } = fake;
    fake.handle = (request) => {
      times.push(performance.now());
      return handle(request);
    };
    await sleep(WATCH_MS);
    const perMinute = (times.length * 60_000) / WATCH_MS;
    console.log(
      `  ${fake.openOrders().length} stops rest; ${perMinute.toFixed(1)} requests a minute; a tenth of the limit ${against(perMinute, PUBLISHED_LIMIT / 10)}`,
    );

    // The worst case: the price falls just after a look, and the broker's own stop does not fire.
    for (const seen = times.length; times.length === seen; ) await sleep(50);
    await sleep(2000);
    const startMs = performance.now();
    fake.prices.set('S7', 90);
    while (!fake.orders.some(({ isStop }) => !isStop)) await sleep(50);
    const seconds = (performance.now() - startMs) / 1000;
    console.log(
      `  from a quote below a stop to the exit's send: ${seconds.toFixed(1)} s; 90 s ${against(seconds, 90)}`,
    );
  } finally {
    await Promise.all([rig.close(), server.close()]);
  }
}

/** A year of daily runs through the real pipeline would take minutes, so this stores their snapshots. */
export async function growth(): Promise<void> {
  const [count, days, window] = [600, 252, 320];
  const walks = Array.from({ length: count }, () => {
    let price = 20 + Math.random() * 200;
    return Array.from({ length: window + days }, () => (price *= 1 + (Math.random() - 0.5) * 0.04));
  });
  const spread = { open: 0.997, high: 1.01, low: 0.99, close: 1 };
  await inScratch(async (folder) => {
    const store = await openStore(join(folder, 'store.db'));
    for (let day = 0; day < days; day++) {
      const listings = walks.map((walk, index) => {
        // Every symbol pays each quarter, which rescales all of its earlier bars.
        const paid = (at: number): number =>
          Math.floor((day + window - 1 + index) / 63) - Math.floor((at + index) / 63);
        const series = buildSeries((name) =>
          Float64Array.from({ length: window }, (_, offset) => {
            const [at, price] = [day + offset, walk[day + offset] ?? 0];
            if (name === 'day') return 19_000 + at;
            return name === 'volume'
              ? Math.round(price * 12_345)
              : (Math.round(price * spread[name] * 100) / 100) * 0.995 ** paid(at);
          }),
        );
        return {
          symbol: `S${index}`,
          name: `Company ${index}`,
          sector: `Sector ${index % 11}`,
          role: 'stock' as const,
          splits: [],
          excluded: null,
          series,
        };
      });
      const references = { benchmark: US.benchmark, volatilityIndex: null, sectorFunds: [] };
      await store.snapshots.put({
        asOf: String(day),
        decisionMs: day,
        ...references,
        listings: new Map(listings.map((one) => [one.symbol, one])),
      });
    }
    await store.close();
    const megabytes = statSync(join(folder, 'store.db')).size / 1e6;
    console.log(
      `  a year's bars for ${count} symbols that all pay dividends: ${megabytes.toFixed(0)} MB; 100 MB ${against(megabytes, 100)}`,
    );
  });
}
