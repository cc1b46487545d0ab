import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { runStage } from '../../src/activities/stage.js';
import type { AppContext } from '../../src/app/context.js';
import { guardAfter, guardUntilSettled } from '../../src/app/guard/guard.js';
import { awaitOrders, stepOrder } from '../../src/app/orders/execute.js';
import { audit } from '../../src/app/portfolio/books.js';
import { reconcileNow } from '../../src/app/portfolio/reconcile-now.js';
import { awaitAnswer } from '../../src/app/runs/approval.js';
import { endRun } from '../../src/app/runs/ending.js';
import { findRun, viewOf } from '../../src/app/runs/inspect.js';
import { type StartRequest, startRun } from '../../src/app/runs/start-command.js';
import { STAGE_NAMES } from '../../src/domain/runs/nodes.js';
import type { Outcome } from '../../src/domain/runs/state.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { localCache } from '../../src/platform/http/local-cache.js';
import { redisBus } from '../../src/platform/redis/bus.js';
import { brokers } from '../../src/wiring/ports.js';
import { type Host, runPipeline } from '../../src/workflows/pipeline.js';
import { serveFake, testHttp } from '../support/brokers/fake.js';
import { marketFiles, type Path } from '../support/market.js';
import { testPorts } from '../support/ports.js';
import { signed } from '../support/proof.js';
import { scratch } from '../support/scratch.js';
import { startRedis, type TestRedis } from '../support/servers.js';
import { FRI, type Kind, THU, VENUES } from './venues.js';

let redis: TestRedis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

type Settings = { broker?: { live?: boolean; [key: string]: unknown }; [key: string]: unknown };

/** Our clock is ahead of the broker's by this much. */
const SKEW_MS = 90_000;

/** Does the workflows' work in a plain loop. `wait` passes time. */
function plainHost(app: AppContext, wait: (ms: number) => Promise<void>) {
  const { ports } = app;
  const planned = new Map<string, Outcome>();
  const view = async (runId: string) => viewOf(app, await findRun(app, runId));

  /** Up to the end of the executor, which leaves orders where their first step took them. */
  async function begin(request: StartRequest, beforeApproving = () => {}) {
    return host((await startRun(app, request)).runId, request.kind, beforeApproving);
  }

  async function host(runId: string, kind: StartRequest['kind'], beforeApproving = () => {}) {
    const stages = STAGE_NAMES.map((name) => [name, async () => (await runStage(ports, runId, name)).update]);
    const askPerson: Host['askPerson'] = async () => {
      const digest = (await awaitAnswer(ports, runId, [])).steps[0].update.approval?.digest;
      beforeApproving();
      const { steps } = await awaitAnswer(ports, runId, [
        await signed(ports, runId, { decision: 'approve', digest, by: 'tester' }),
      ]);
      return steps[1].update.answer?.decision ?? 'expire';
    };
    planned.set(runId, await runPipeline({ kind, nodes: Object.fromEntries(stages), askPerson }));
    return view(runId);
  }

  async function finish({ runId }: { runId: string }) {
    for (let round = 0; round < 500; round++) {
      const { ending } = await awaitOrders(ports, runId, planned.get(runId));
      if (ending !== null) {
        const { run } = await findRun(app, runId);
        await guardAfter(ports, run, false);
        await endRun(ports, run, ending);
        return view(runId);
      }
      const waits = [];
      for (const { key } of await ports.store.ledger.orders({ runId })) waits.push(await stepOrder(ports, key));
      const pending = waits.filter((ms) => ms !== null);
      if (pending.length > 0) await wait(Math.min(...pending));
    }
    throw new Error(`The orders of ${runId} never ended`);
  }
  return { begin, host, finish, view };
}

/**
 * A home that trades three flat symbols at a fake, through the real adapter, HTTP, store and Redis. Time passes only in
 * sleeps. Prices here are in hundredths of the first, so that one test serves both markets. Each ends with an audit.
 */
export async function atBroker(kind: Kind, { broker = {}, ...settings }: Settings = {}) {
  const { market, zone, unit, symbols, benchmark, open } = VENUES[kind];
  const instant = (date: string, time: string) => Date.parse(`${date}T${time}${zone}`);
  let brokerMs = instant(FRI, '11:00');
  const fake = open({ nowMs: () => brokerMs }, broker.live);
  const server = await serveFake(fake);
  onTestFinished(server.close);

  const cwd = scratch({ 'market/bars/.keep': '', 'market/fundamentals/.keep': '' });
  const write = (name: string, text: string) => writeFileSync(join(cwd, name), text);
  const setPrice = (symbol: string, price: number) => fake.prices.set(symbol, price * unit);
  function setBars(to: string, paths: Record<string, Path> = {}) {
    const all = [...symbols, benchmark].map((symbol) => [symbol, { start: 100 * unit, to, ...paths[symbol] }]);
    for (const [name, text] of Object.entries(marketFiles(Object.fromEntries(all), market))) write(name, text);
  }
  setBars(THU);
  for (const symbol of symbols) setPrice(symbol, 100);
  const reach = { kind, baseUrl: server.url, requestsPerMinute: 60_000, ...broker };
  write('bullpen.yml', JSON.stringify({ market, data: { path: './market' }, broker: reach, ...settings }));

  const nowMs = () => brokerMs + SKEW_MS;
  const sleep = async (ms: number) => {
    brokerMs += ms;
  };
  const ports = await testPorts(join(cwd, 'home'));
  const http = testHttp(fake.env, { nowMs, sleep, sharedCache: localCache(nowMs), documents: ports.store.documents });
  const bus = redisBus(redis.url, ports.store.id);
  Object.assign(ports, { nowMs, sleep, bus, brokerFor: brokers(http, ports.sourceFor, ports.store) });
  const app = {
    ports,
    selection: { cwd },
    settings: () => loadConfig({ cwd }),
    hasConfigFile: () => true,
    joinRedis: async () => {},
    session: async () => ({ endpoints: { redis: ports.bus && redis.url } }),
  } as unknown as AppContext;
  onTestFinished(async () => {
    await bus.close();
    expect(await audit(app)).toMatchObject({ ok: true });
  });

  const { begin, host, finish, view } = plainHost(app, sleep);
  const place = (side: 'buy' | 'sell', symbol: string, quantity: number, beforeApproving?: () => void) =>
    begin({ kind: 'order', order: { side, symbol, quantity } }, beforeApproving);
  const jump = (date: string, time = '11:00') => {
    brokerMs = instant(date, time);
  };
  return {
    ...{
      fake,
      server,
      app,
      ports,
      unit,
      symbols,
      write,
      setBars,
      setPrice,
      sleep,
      jump,
      begin,
      host,
      finish,
      place,
      view,
    },
    buy: async (symbol: string, quantity: number) => finish(await place('buy', symbol, quantity)),
    sell: async (symbol: string, quantity: number) => finish(await place('sell', symbol, quantity)),
    run: async (id?: string) => finish(await begin({ kind: 'run', id })),
    guard: async () => guardUntilSettled(ports, (await ports.store.ledger.accounts())[0].id),
    stops: () =>
      fake
        .openOrders()
        .flatMap(({ isStop, symbol, quantity, limitPrice }) =>
          isStop ? `${symbol} ${quantity} at ${limitPrice}` : [],
        ),
    reconcile: (...adopt: string[]) => reconcileNow(app, 'ann', { adopt }),
    account: async () => (await ports.store.ledger.accounts())[0],
    /** The orders that Bullpen placed, as the broker's own books have them. */
    sent: () =>
      fake.orders
        .filter(({ byHand, isStop }) => !byHand && !isStop)
        .map(({ side, symbol, filled, quantity, state }) => `${side} ${symbol} ${filled}/${quantity} ${state}`),
    /** Ends `closed` with these closes, which are also the broker's prices at 11:00 on `next`. */
    nextDay(closed: string, next: string, closes: Record<string, number> = {}) {
      const paths = Object.entries(closes).map(([symbol, close]) => [
        symbol,
        { days: { [closed]: { close: close * unit } } },
      ]);
      setBars(closed, Object.fromEntries(paths));
      for (const [symbol, close] of Object.entries(closes)) setPrice(symbol, close);
      jump(next);
    },
  };
}
