import { reconcileAccount } from '../../src/app/portfolio/reconcile.js';
import { UnavailableError } from '../../src/domain/errors.js';
import type { Order } from '../../src/domain/orders/order.js';
import { isEnded, isInFlight, isUnacknowledged } from '../../src/domain/orders/states.js';
import { memoryStore } from '../../src/platform/in-memory-store/index.js';
import type { Ports } from '../../src/ports/index.js';
import type { Store } from '../../src/ports/store.js';
import { kill, openAccount, passSecond, placeLookAlike, placeUnrelated, startGuard, startRun } from './actors.js';
import { judgeEnd, judgeGuard } from './judge.js';
import { SESSION, STORM_MS } from './scenario.js';
import { type Temporal, temporalIn } from './temporal.js';
import { type Options, type World, worldOf } from './world.js';

const DRAIN_STEP_MS = 10_000;
/** Longer than KIS takes to call an order expired. */
const LONGEST_DRAIN_MS = 15 * 60_000;

export interface Setup extends Options {
  /** An empty store, which is closed after its seed. */
  store?(seed: number): Store | Promise<Store>;
}

export interface Summary {
  counts: Record<string, number>;
  failures: { seed: number; rule: string; detail: string }[];
}

/** Resolves once the faults have stopped and the commands have ended. */
async function storm(world: World, temporal: Temporal) {
  const { time, scenario, random } = world;
  const commands: Promise<unknown>[] = [];
  const trip = () => {
    if (commands.length > 0 || scenario.kill === null) return;
    const { flatten, repeated } = scenario.kill;
    commands.push(kill(world, flatten));
    // An owner who is alarmed enough to kill may well be trading by hand too.
    time.after(random.between(0, 300), () => placeUnrelated(world));
    if (repeated) commands.push(time.sleep(random.between(0, 10_000)).then(() => kill(world, flatten)));
  };
  world.onSend = (order) => {
    placeLookAlike(world, order);
    if (scenario.kill?.onSend && random.chance(0.4)) time.after(random.between(0, 30), trip);
  };
  world.stormy = true;
  for (const script of scenario.runs) time.after(script.atMs, () => startRun(world, temporal, script));
  if (scenario.kill) time.after(scenario.kill.onSend ? STORM_MS - 1 : scenario.kill.atMs, trip);
  for (let ms = 0; ms <= STORM_MS; ms += 1000) {
    await time.sleep(1000);
    passSecond(world);
  }
  world.stormy = false;
  world.trace?.('the faults stop');
  await Promise.all(commands);
  // A command that died before it stored the kill has done nothing, and its user tries again.
  if (scenario.kill && world.atKill === null) await kill(world, scenario.kill.flatten);
}

/** Ended, in a person's hands or behind an order that is, or waiting for another day. */
const isAtRest = (order: Order, all: Order[]) =>
  isEnded(order.status) ||
  order.needsPerson ||
  (order.purpose === 'stop' && order.status === 'working' && order.cancelAtMs === null) ||
  (order.status === 'planned' &&
    (order.session > SESSION ||
      all.some(
        ({ symbol, purpose, needsPerson }) =>
          needsPerson && symbol === order.symbol && (order.purpose === 'flatten' || purpose === 'stop'),
      )));

/** Exits have no deadline before the close, so the market takes them. After a kill it takes only the flattening. */
async function drain(world: World, temporal: Temporal) {
  const { time, fake, store } = world;
  const untilMs = time.nowMs() + LONGEST_DRAIN_MS;
  for (let calm = 0; time.nowMs() < untilMs; ) {
    temporal.revive();
    await time.sleep(DRAIN_STEP_MS);
    const orders = await time.apart(() => store.ledger.orders({}));
    const taken = orders.filter(({ purpose }) => purpose === (world.atKill === null ? 'exit' : 'flatten'));
    for (const real of fake.openOrders()) if (taken.some(({ brokerId }) => brokerId === real.id)) fake.fill(real);
    const runs = await time.apart(() => store.runs.list({ limit: 9, unfinished: true }));
    const waits = ({ run }: (typeof runs)[number]) =>
      orders.some(({ runId, status }) => runId === run.runId && !isEnded(status));
    calm =
      time.nowMs() > world.calmFromMs && runs.every(waits) && orders.every((order) => isAtRest(order, orders))
        ? calm + 1
        : 0;
    if (calm === 3) return;
    // An order in a person's hands is looked at only now and then. This spares the wait.
    if (calm === 1) for (const { key } of orders) await temporal.wake(key);
  }
  const restless = await time.apart(async () => [
    ...(await store.ledger.orders({ unended: true })).map(({ key, status }) => `${key} is ${status}`),
    ...(await store.runs.list({ limit: 9, unfinished: true })).map(({ run, status }) => `${run.runId} is ${status}`),
  ]);
  world.violate('stuck', restless.join(', '));
}

function tally({ count, atKill, causes }: World, orders: Order[]) {
  for (const { status, delivery, filledQuantity, quantity, approvedQuantity, purpose, reasons } of orders) {
    for (const { rule } of reasons) count(`reason: ${rule}`);
    if (delivery === null) continue;
    count('claimed');
    count(`claimed: ${status}`);
    count(`claimed for: ${purpose}`);
    if (purpose === 'stop' && filledQuantity > 0) count('stop filled');
    if (delivery.sends > 1) count('sent again');
    if (quantity < approvedQuantity) count('shrunk');
    if (filledQuantity > 0 && filledQuantity < quantity) count('partly filled');
  }
  for (const _ of causes) count('at the broker');
  if (atKill !== null) count('kill');
  if (atKill?.some(({ status }) => isInFlight(status))) count('kill with orders out');
  if (atKill?.some(({ status }) => isUnacknowledged(status))) count('kill during a send');
}

async function runSeed(seed: number, setup: Setup) {
  const store = await (setup.store ?? memoryStore)(seed);
  const world = worldOf(seed, store, setup);
  let ports: Ports;
  try {
    await world.time.run(async () => {
      const ctx = await openAccount(world);
      ports = { ...ctx.ports, store };
      const temporal = temporalIn(world);
      if (!world.fake.isOpen()) world.count('market closed at first');
      startGuard(world, temporal, ctx.run.accountId);
      await storm(world, temporal);
      await drain(world, temporal);
      world.isOver = true;
      if (world.scenario.config.exits.stopLoss !== null) await world.time.sleep(60_000);
      await reconcileAccount(ctx).catch((error) => {
        if (!(error instanceof UnavailableError)) throw error;
        // The drain may have used up this minute's requests.
        return world.time.sleep(60_000).then(() => reconcileAccount(ctx));
      });
    });
    tally(world, await judgeEnd(world));
    await judgeGuard(world, ports);
  } catch (error) {
    world.violate('bug', String((error as Error).stack));
  }
  await store.close();
  return world;
}

export function addTo(summary: Summary, { counts, failures }: Summary) {
  for (const [what, count] of Object.entries(counts)) summary.counts[what] = (summary.counts[what] ?? 0) + count;
  summary.failures.push(...failures);
}

/** Even seeds trade at Alpaca, and odd ones at KIS. */
export async function simulate(from: number, seeds: number, setup: Setup = {}): Promise<Summary> {
  const summary: Summary = { counts: {}, failures: [] };
  for (let seed = from; seed < from + seeds; seed++) {
    const { counts, violations } = await runSeed(seed, setup);
    addTo(summary, { counts, failures: violations.map((violation) => ({ seed, ...violation })) });
  }
  return summary;
}

export const describeFailure = ({ seed, rule, detail }: Summary['failures'][number]) =>
  `Seed ${seed} failed (${rule}): ${detail}. Repeat it with: npm run simulate -- --seed ${seed}`;

/** A kill's id is random, and so are the keys that come from it. Numbered as they appear, a trace is repeatable. */
export async function traceOf(seed: number, setup: Setup = {}) {
  const lines: string[] = [];
  const names = new Map<string, string>();
  const nameOf = (id: string) => {
    if (id.startsWith('kill')) return 'kill';
    return names.get(id) ?? names.set(id, `order-${names.size + 1}`).get(id);
  };
  const trace = (line: string) => lines.push(line.replace(/bp-[0-9a-f]{24}|kill-[0-9a-f]{8}/g, nameOf).trimEnd());
  return { ...(await simulate(seed, 1, { ...setup, trace })), lines };
}
