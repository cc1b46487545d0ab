import type { AppContext } from '../../src/app/context.js';
import { guardAccount } from '../../src/app/guard/guard.js';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { awaitOrders, sendAll } from '../../src/app/orders/execute.js';
import { reconcileAccount } from '../../src/app/portfolio/reconcile.js';
import { awaitAnswer } from '../../src/app/runs/approval.js';
import { contextFor } from '../../src/app/runs/context.js';
import { cancelRunOrders, endRun } from '../../src/app/runs/ending.js';
import { commit, createRun, loadRun } from '../../src/app/runs/journal.js';
import { openMaintenanceRun } from '../../src/app/runs/maintenance-run.js';
import { meetBroker } from '../../src/app/runs/opening.js';
import type { CorporateAction } from '../../src/domain/data/actions.js';
import type { Intent } from '../../src/domain/orders/order.js';
import { bookFill } from '../../src/domain/portfolio/bookkeeping.js';
import { localCache } from '../../src/platform/http/local-cache.js';
import type { Ports } from '../../src/ports/index.js';
import { tidy, unfilled } from '../support/brokers/books.js';
import { signed } from '../support/proof.js';
import { startProcess } from './process.js';
import { PRICE_RANGE, QUIET, type Script, SESSION, whole } from './scenario.js';
import type { Temporal } from './temporal.js';
import type { World } from './world.js';

const UNRELATED = '999990';
const NO_FILES = { path: '', prompts: {} };

/** The owner's shares are there at the first look. Ours come as fills of the day before. */
export async function openAccount(world: World) {
  const { fake, scenario } = world;
  const { symbols, price, ours, owners } = scenario;
  for (const symbol of [...symbols, QUIET]) fake.prices.set(symbol, price);
  fake.cash += price;
  const { ports } = startProcess(world, 'setup');
  const met = await meetBroker(ports, scenario.config);
  const ctx = await openMaintenanceRun(ports, { ...met, ...NO_FILES, runId: 'opening', kind: 'reconcile' });
  for (const [symbol, shares] of owners) if (shares > 0) fake.positions.set(symbol, shares);
  await reconcileAccount(ctx, (opened, _state, _readings, enter) =>
    [...ours, [QUIET, 1] as const].reduce((account, [symbol, quantity]) => {
      if (quantity === 0) return account;
      const terms = { symbol, side: 'buy', quantity, value: String(quantity * price), fees: '0' } as const;
      const fill = { ...terms, key: symbol, date: met.asOf, atMs: 0, sector: symbol, strategyVersion: 'earlier' };
      fake.positions.set(symbol, quantity + (owners.get(symbol) ?? 0));
      fake.cash -= quantity * price;
      enter('FILL_BOOKED', fill);
      return bookFill(account, fill);
    }, opened),
  );
  return ctx;
}

/** The owner places the very order that we are about to. */
export function placeLookAlike(world: World, { symbol, side, quantity, limitPrice }: Intent) {
  const { fake, scenario } = world;
  if (fake.kind !== 'kis' || !fake.isOpen() || !world.strikes('lookAlike')) return;
  const selling = fake.orders.filter((order) => order.byHand && order.side === 'sell' && order.symbol === symbol);
  const free = selling.reduce((shares, order) => shares - order.quantity, scenario.owners.get(symbol) ?? 0);
  if (side === 'sell' ? quantity > free : quantity * Number(limitPrice) > fake.freeCash()) return;
  const { id } = fake.placeByHand({ symbol, side, quantity, limitPrice: Number(limitPrice) });
  world.count('look-alike');
  world.trace?.(`owner: places ${id}, to ${side} ${quantity} ${symbol} at ${limitPrice}`);
}

export const placeUnrelated = ({ fake }: World) =>
  fake.placeByHand({ symbol: UNRELATED, side: 'buy', quantity: 1, limitPrice: 1 });

/** A run from its plan on. Whatever the person says, the executor is called, as after a reset or a bug. */
async function trade(world: World, { activity }: Temporal, script: Script, pause: (ms: number) => Promise<unknown>) {
  const { runId, answer, intents } = script;
  const contextOn = async (ports: Ports) => contextFor(ports, (await loadRun(ports, runId)).run);
  await activity(async (ports) => {
    const met = await meetBroker(ports, world.scenario.config);
    await createRun(ports, { ...met, ...NO_FILES, runId, kind: 'run', symbols: [], order: null });
  });
  await activity(async (ports) => reconcileAccount(await contextOn(ports)));
  const orders = intents.filter(({ purpose }) => purpose !== 'exit');
  const asks = answer === 'unasked' ? [] : [{ rule: 'approval-always', message: 'it is unusual' }];
  const plan = { digest: runId, decisions: [], orders, asks, halts: [] };
  const push = (pushed: typeof plan) => activity(async (ports) => sendAll(await contextOn(ports), pushed));
  for (const intent of intents) placeLookAlike(world, intent);
  world.pushedMs.set(runId, world.fake.nowMs());
  await push({ ...plan, orders: intents.filter(({ purpose }) => purpose === 'exit'), asks: [] });

  await activity((ports) => commit(ports, runId, 'risk_sentinel', { update: { decision: plan }, events: [] }));
  if (answer !== 'unasked') {
    await activity((ports) => awaitAnswer(ports, runId, []));
    await world.time.sleep(world.random.between(0, 4000));
    if (answer === 'approve') world.approvedMs.set(runId, world.fake.nowMs());
    else world.count('plan pushed without approval');
    const signal = {
      decision: answer === 'reject' ? answer : 'approve',
      digest: answer === 'wrong-digest' ? 'other' : runId,
      by: 'Ann',
    };
    await activity(async (ports) =>
      awaitAnswer(ports, runId, answer === 'silence' ? [] : [await signed(ports, runId, signal)]),
    );
  }
  await push(plan);
  if (world.strikes('overlap')) await world.time.sleep(world.delay(10_000)).then(() => push(plan));
  if (answer === 'silence' || answer === 'wrong-digest') {
    await world.time.sleep(world.scenario.config.approval.timeoutMinutes * 60_000);
    await activity((ports) => awaitAnswer(ports, runId, []));
    await push(plan);
  }
  for (;;) {
    const { ending } = await activity((ports) => awaitOrders(ports, runId, 'executed'));
    if (ending !== null) return ending;
    await pause(60_000);
  }
}

export function startRun(world: World, temporal: Temporal, script: Script) {
  const { runId } = script;
  temporal.workflow(runId, async (pause) => {
    const ending = await trade(world, temporal, script, pause).catch(() => ({ outcome: null }));
    await temporal.activity(async (ports) => {
      const stored = await ports.store.runs.load(runId);
      const end = stored && (await endRun(ports, stored.run, ending));
      if (end?.update.outcome === null)
        await cancelRunOrders(ports, runId, { rule: 'run-ended', message: 'it failed' });
      await ports.store.runs.markClosed(runId);
    });
  });
}

/** The guard's workflow, woken far more often than it asks, so that it meets the runs. It ends with the drain. */
export function startGuard(world: World, temporal: Temporal, accountId: string) {
  if (world.scenario.config.exits.stopLoss === null) return;
  temporal.workflow('guard', async (pause) => {
    while (!world.isOver) {
      const waitMs = await temporal.activity((ports) => guardAccount(ports, accountId)).catch(() => 1000);
      await pause(Math.min(waitMs ?? 5000, world.stormy ? 8000 : 20_000));
    }
  });
}

/** `bullpen kill`, which may itself crash. Resolves once the command has ended either way. */
export function kill(world: World, flatten: boolean) {
  const { life, ports, failed } = startProcess(world, 'command');
  const app = { ports, settings: () => ({ config: world.scenario.config }), joinRedis: async () => {} } as AppContext;
  return new Promise((resolve) => {
    life.onCrash.add(() => resolve(null));
    tripKillSwitch(app, 'Ann', undefined, flatten).catch(failed).then(resolve);
  });
}

/** The owner pays cash in, or a holding that no run trades pays a dividend or splits. The broker may say so late. */
function postEvent({ fake, events, scenario, count, trace, time, delay }: World) {
  const what = events.pick(['transfer', 'dividend', 'split'] as const);
  count(`event: ${what}`);
  trace?.(`broker: posts a ${what}`);
  if (what === 'transfer') return void fake.moveCash(what, scenario.tick);
  const terms = what === 'split' ? { from: 1, to: 2 } : { amount: String(scenario.tick) };
  const action = { kind: what, symbol: QUIET, date: SESSION, ...terms } as CorporateAction;
  const isFirst = !fake.postings.some((posting) => posting.what.kind === what);
  if (!isFirst || fake.freeShares(QUIET) === 0) return;
  if (events.chance(0.5) && what === 'dividend') fake.announce(action);
  const posting = fake.post(action);
  if (events.chance(0.3)) {
    posting.state = 'hidden';
    time.after(delay(20_000), () => Object.assign(posting, { state: 'listed' }));
  }
  if (what === 'split') fake.prices.set(QUIET, fake.prices.get(QUIET) / 2);
}

/** A second of the world outside: prices move, orders fill, the owner bids for something else, Redis goes down. */
export function passSecond(world: World) {
  const { fake, scenario, random, time } = world;
  const ticks = Math.round((scenario.price * PRICE_RANGE) / scenario.tick);
  if (random.chance(0.1)) {
    const symbol = scenario.symbols[whole(random, 0, scenario.symbols.length - 1)];
    fake.trade(symbol, tidy(scenario.price + whole(random, -ticks, ticks) * scenario.tick));
  }
  for (const order of fake.isOpen() ? fake.openOrders() : []) {
    if (order.isStop && world.stormy && world.events.chance(0.02)) {
      order.state = 'cancelled';
      world.count('stop dropped');
    }
    if (order.isStop || order.symbol === UNRELATED || !world.strikes('fill', 0.5)) continue;
    fake.fill(order, random.pick([unfilled(order), whole(random, 1, unfilled(order))]));
    world.trace?.(`broker: ${order.id} has ${order.filled} of ${order.quantity} filled`);
  }
  if (world.stormy && world.events.chance(0.04)) postEvent(world);
  if (world.strikes('lookAlike', 0.1)) placeUnrelated(world);
  if (world.strikes('redisOutage')) {
    world.redis.downUntilMs = time.nowMs() + world.delay(15_000);
    if (random.chance(0.5)) Object.assign(world.redis, { killed: false, sharedCache: localCache(time.nowMs) });
    world.trace?.('Redis goes down');
  }
}
