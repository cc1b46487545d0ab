import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import type { AppContext } from '../../src/app/context.js';
import { showRun } from '../../src/app/runs/inspect.js';
import { createRun } from '../../src/app/runs/journal.js';
import { pinAccount } from '../../src/app/runs/opening.js';
import { configSchema } from '../../src/domain/config.js';
import type { RunRequest } from '../../src/domain/runs/record.js';
import type { RunView } from '../../src/domain/runs/view.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { redisBus } from '../../src/platform/redis/bus.js';
import { localServices } from '../../src/platform/services/index.js';
import { servicesFolder } from '../../src/platform/services/layout.js';
import { claimPorts } from '../../src/platform/services/ports.js';
import { temporalSpec } from '../../src/platform/services/specs.js';
import { temporalEngine } from '../../src/platform/temporal/engine.js';
import { openPorts } from '../../src/wiring/ports.js';
import { sandboxOf } from '../../src/wiring/sandbox.js';
import { marketFiles } from '../support/market.js';
import { programs, startRedis, tied } from '../support/servers.js';

export const DAY = '2025-05-15';
export const CRASH_DAY = '2025-05-19';
/** The data ends here, so an order of this day rests. */
export const LAST_DAY = '2025-06-30';
export const ASK = { approval: { mode: 'always' } };

/** An invented market: the analysts buy AAA and BBB, and DROP loses a tenth on CRASH_DAY. */
export const MARKET = marketFiles({
  AAA: { drift: 0.003 },
  BBB: { start: 50, drift: 0.003 },
  DROP: { days: { [CRASH_DAY]: { close: 90 } } },
});

/** What a run traded, without the names that differ from run to run. */
export const trades = ({ orders }: Pick<RunView, 'orders'>) =>
  orders.map(({ key: _, runId: __, brokerId: ___, ...terms }) => terms);

/** Polls until `look` gives something truthy. The bound only keeps a fault from hanging its caller. */
export async function until<T>(look: () => T | Promise<T>, what: () => string): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 80_000; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what()}`);
}

async function killHard(child: ChildProcess | undefined) {
  if (child?.kill('SIGKILL')) await once(child, 'exit');
}

/** Temporal's dev server on a file, with the product's own flags. */
async function startTemporal(home: string, log: number) {
  mkdirSync(servicesFolder(home), { recursive: true });
  const { server: claim, ports } = await claimPorts(undefined);
  claim.unref();
  const spec = temporalSpec(home, (await programs()).temporal, ports);
  let child: ChildProcess | undefined;
  const stop = () => killHard(child);
  async function restart() {
    await stop();
    child = tied(spec.spawn(log));
    await until(
      () => spec.probe?.().catch(() => false),
      () => 'Temporal',
    );
  }
  await restart();
  return { address: `127.0.0.1:${ports.temporal}`, stop, restart, pid: () => child?.pid };
}

/** By run id: `before-` or `after-`, then a step's key (for its write) or `send` (for the call to the broker). */
type Holds = Record<string, string>;

interface Setup {
  home: string;
  cwd: string;
  endpoints: { temporal: string; redis: string };
}

function workers(setup: Setup, log: number, wait: (look: () => unknown, what: string) => Promise<unknown>) {
  let child: ChildProcess | undefined;
  let held = new Set<string>();
  let expected: string[] = [];
  /** The key of every order that any of these workers put to the broker. */
  const sent: string[] = [];
  const kill = () => killHard(child);
  const { home, cwd, endpoints } = setup;
  async function replace(program: string, argument: object) {
    await kill();
    let ready = false;
    child = fork(new URL(program, import.meta.url), [JSON.stringify(argument)], {
      cwd,
      execArgv: [],
      env: { ...process.env, BULLPEN_HOME: home, TEMPORAL_ADDRESS: endpoints.temporal, REDIS_URL: endpoints.redis },
      stdio: ['ignore', log, log, 'ipc'],
    });
    held = new Set();
    tied(child).on('message', (message: 'ready' | { held?: string; sent?: string }) => {
      if (message === 'ready') {
        ready = true;
        return;
      }
      if (message.held) held.add(message.held);
      if (message.sent) sent.push(message.sent);
    });
    await wait(() => ready, 'the worker');
  }
  function start(holds: Holds = {}) {
    expected = Object.keys(holds);
    return replace('holding-worker.js', { ...setup, holds });
  }
  /** The product's own program, which holds nothing and counts no send. */
  const startStock = () => replace('../../dist/worker.js', { cwd });
  const isAlive = () => child?.exitCode === null && child.signalCode === null;
  const holding = (runIds = expected) => wait(() => runIds.every((runId) => held.has(runId)), 'the holds');
  const release = () => child?.send('release');
  return { start, startStock, isAlive, kill, holding, sent, release, pid: () => child?.pid };
}

export interface Launch extends Partial<RunRequest> {
  asOf?: string;
  /** As in a config file. The project, and so the account, is the run's own unless given. */
  config?: object;
}

/** A home with real servers that its owner can kill one by one. No worker runs until `worker.start()`. */
export async function openRig(files: Record<string, string> = MARKET) {
  const cwd = mkdtempSync(join(tmpdir(), 'bullpen-'));
  const remove = () => rmSync(cwd, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', remove);
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  const home = join(cwd, '.bullpen');
  const log = openSync(join(cwd, 'log'), 'a');
  const wait = <T>(look: () => T | Promise<T>, what: string) =>
    until(look, () => `${what}\n${readFileSync(join(cwd, 'log'), 'utf8').slice(-2000)}`);

  const [temporal, redis] = await Promise.all([startTemporal(home, log), startRedis()]);
  const ports = await openPorts(home, { info() {}, warn() {} });
  ports.bus = redisBus(redis.url, ports.store.id);
  const connection = Connection.lazy({ address: temporal.address });
  const client = new Client({ connection });
  const engine = await temporalEngine(temporal.address, ports.store.id, connection);
  const endpoints = { temporal: temporal.address, temporalUi: null, redis: redis.url };
  const worker = workers({ home, cwd, endpoints }, log, wait);
  const crew = [worker];
  /** One more worker, with a working folder and a home of its own under `cwd/name`. It needs DATABASE_URL. */
  function workerIn(name: string) {
    mkdirSync(join(cwd, name), { recursive: true });
    const another = workers({ home: join(cwd, name, '.bullpen'), cwd: join(cwd, name), endpoints }, log, wait);
    crew.push(another);
    return another;
  }
  const app: AppContext = {
    home,
    ports,
    services: localServices(home),
    selection: { cwd },
    settings: () => loadConfig({ cwd }),
    hasConfigFile: () => 'bullpen.yml' in files,
    session: async () => ({ engine, endpoints, lost: new Promise(() => {}) }),
    joinRedis: async () => {},
    sandbox: () => sandboxOf(ports),
  };
  const configOf = (config: object) => ({ data: { source: 'files', path: join(cwd, 'market') }, ...config });

  async function launch(runId: string, { asOf = DAY, config, order = null, symbols = [] }: Launch = {}) {
    const kind = order ? 'order' : 'run';
    const pinned = await pinAccount(ports, kind, configSchema.parse(configOf({ project: runId, ...config })), asOf);
    await createRun(ports, { ...pinned, runId, kind, symbols, order, prompts: {}, path: join(cwd, 'absent.yml') });
    await engine.start({ runId, asOf });
  }
  /** The run once its workflow has closed. */
  async function closed(runId: string) {
    await wait(
      async () =>
        (await ports.store.runs.list({ limit: 999, unfinished: true })).every(({ run }) => run.runId !== runId),
      `the end of ${runId}`,
    );
    await wait(() => engine.closedAs(runId).catch(() => null), `the workflow of ${runId} to close`);
    return showRun(app, runId);
  }
  async function waiting(runId: string) {
    await wait(async () => (await ports.store.runs.load(runId))?.steps.at(-1)?.head.status !== 'running', runId);
    const view = await showRun(app, runId);
    if (view.status !== 'awaiting_human') throw new Error(`${runId} did not wait: ${JSON.stringify(view)}`);
    return view;
  }
  async function close() {
    await Promise.all([...crew.map(({ kill }) => kill()), connection.close(), ports.bus?.close()]);
    await Promise.all([temporal.stop(), redis.stop(), ports.store.close()]);
    closeSync(log);
    process.off('exit', remove);
    remove();
  }
  const run = (runId: string, request?: Launch) => launch(runId, request).then(() => closed(runId));
  const servers = { temporal, redis, worker, workerIn, client, engine };
  return { ...servers, cwd, home, ports, app, write, configOf, wait, launch, run, closed, waiting, close };
}

export type Rig = Awaited<ReturnType<typeof openRig>>;
