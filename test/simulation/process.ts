import { withPooledPolls } from '../../src/app/orders/follow.js';
import { BullpenError, messageOf, UnavailableError } from '../../src/domain/errors.js';
import type { Order } from '../../src/domain/orders/order.js';
import type { HttpContext } from '../../src/platform/http/context.js';
import { sharedOrLocal } from '../../src/platform/http/local-cache.js';
import type { Broker } from '../../src/ports/broker.js';
import type { EventBus } from '../../src/ports/event-bus.js';
import type { Ports } from '../../src/ports/index.js';
import type { Store } from '../../src/ports/store.js';
import { brokers } from '../../src/wiring/ports.js';
import { transmit } from './network.js';
import type { World } from './world.js';

export type Process = ReturnType<typeof startProcess>;
type Life = ReturnType<typeof lifeOf>;

const NEVER = () => new Promise<never>(() => {});
const LONGEST_STALL_MS = 15_000;
const STORE_DOWN = 'the connection to the store broke';
/** The order code catches all that goes wrong and logs it, its own bugs too. */
const BUG = /Internal error|Cannot read|is not (a function|iterable|defined)|big\.js/;

/** Every way out of a process. It may crash or stall on either side of each call, and once dead it hears nothing. */
function lifeOf(world: World, name: string) {
  const { time, random } = world;
  const life = {
    name,
    alive: true,
    onCrash: new Set<() => void>(),

    /** The ms until the process goes on, or null if it does not. */
    hazard(what: string, weight: number): number | null {
      if (life.alive && world.strikes('crash', weight)) {
        life.alive = false;
        world.count('crash');
        world.trace?.(`${name}: CRASHES at ${what}`);
        for (const listener of life.onCrash) listener();
      }
      if (!life.alive) return null;
      if (!world.strikes('stall', weight)) return 0;
      const ms = world.delay(LONGEST_STALL_MS);
      world.count('stall');
      world.trace?.(`${name}: stalls for ${ms} ms at ${what}`);
      return ms;
    },

    async hear<T>(what: string, weight: number, answer: Promise<T>): Promise<T> {
      await answer.catch(() => {});
      const ms = life.hazard(what, weight);
      if (ms) await time.sleep(ms);
      return life.alive ? answer : NEVER();
    },

    /** `work` is done in one piece, at an instant of its own. */
    call<T>(what: string, work: () => Promise<T>, weight = 1): Promise<T> {
      const ms = life.hazard(what, weight);
      if (ms === null) return NEVER();
      return life.hear(`the end of ${what}`, weight, time.apart(work, ms + random.between(0, 8)));
    },

    sleep: (ms: number) => life.hear('a sleep', 1, time.sleep(ms)),
  };
  return life;
}

/** Traces what a transaction does to orders. */
const traced =
  (world: World, { name }: Life, store: Store): Store['ledger']['transact'] =>
  (scope, decide) =>
    store.ledger.transact(scope, (state) => {
      const change = decide(state);
      for (const {
        key,
        runId,
        purpose,
        side,
        quantity,
        symbol,
        status,
        filledQuantity,
        brokerId,
        note,
        reasons,
      } of change.orders ?? []) {
        const rest = [brokerId, ...reasons.map(({ rule }) => rule), note].filter(Boolean).join(', ');
        world.trace?.(
          `${name}: ledger ${key} (${runId} ${purpose} ${side} ${quantity} ${symbol}) ${status}, ${filledQuantity} filled; ${rest}`,
        );
      }
      return change;
    });

function storeFor(world: World, life: Life): Store {
  const real = world.sabotage.store?.(world.store) ?? world.store;
  const set: Store['kill']['set'] = async (...call) => {
    const before = await real.kill.set(...call);
    world.trace?.(`${life.name}: KILL is stored`);
    world.atKill ??= await world.store.ledger.orders({});
    return before;
  };
  const ledger = world.trace ? { ...real.ledger, transact: traced(world, life, real) } : real.ledger;
  const remote =
    (what: string, method: (...call: unknown[]) => Promise<unknown>) =>
    (...call: unknown[]) => {
      const work = async () => {
        if (!world.strikes('storeFault')) return method(...call);
        world.count('store fault');
        world.trace?.(`${life.name}: ${what} fails`);
        // The write may have been made all the same.
        if (world.random.chance(0.5)) await method(...call);
        throw new Error(STORE_DOWN);
      };
      return life.call(what, work, what === 'ledger.transact' ? 8 : 1);
    };
  const parts = Object.entries({ ...real, ledger, kill: { ...real.kill, set } }).map(([part, methods]) => [
    part,
    typeof methods === 'object'
      ? Object.fromEntries(Object.entries(methods).map(([name, method]) => [name, remote(`${part}.${name}`, method)]))
      : methods,
  ]);
  return Object.fromEntries(parts);
}

function busFor({ redis, time, count }: World, life: Life): EventBus {
  const call = <T>(work: () => T | Promise<T>) =>
    life.call('Redis', async () => {
      if (time.nowMs() >= redis.downUntilMs) return work();
      count('Redis down');
      throw new UnavailableError('redis_unavailable', 'Redis does not answer.');
    });
  return {
    sharedCache: {
      take: (...given) => call(() => redis.sharedCache.take(...given)),
      get: (name) => call(() => redis.sharedCache.get(name)),
      set: (...given) => call(() => redis.sharedCache.set(...given)),
    },
    isKilled: () => call(() => redis.killed),
    setKilled: (killed) => call(() => void Object.assign(redis, { killed })),
    // A notice may always be lost. Here each one is.
    announce: async () => {},
    listen: async () => () => {},
    close: async () => {},
  };
}

function watched(world: World, real: Broker, sending: Order[]): Broker {
  const broker = world.sabotage.broker?.(real) ?? real;
  const submit: Broker['submit'] = (order, sendByMs) => {
    sending.push(order);
    world.onSend(order);
    return broker.submit(order, sendByMs).finally(() => sending.splice(sending.indexOf(order), 1));
  };
  return { ...broker, submit };
}

/** A worker or a command: real adapters of its own, over a simulated wire, store and Redis. */
export function startProcess(world: World, name: string, engine: Ports['engine'] = null) {
  const life = lifeOf(world, name);
  const { nowMs } = world.time;
  const [store, bus, sending] = [storeFor(world, life), busFor(world, life), [] as Order[]];
  const http: HttpContext = {
    send: (request) =>
      life.alive
        ? life.hear('a reply', request.method === 'GET' ? 1 : 20, transmit(world, name, request, sending))
        : NEVER(),
    nowMs,
    sleep: life.sleep,
    sharedCache: sharedOrLocal(() => bus.sharedCache, nowMs),
    documents: store.documents,
    env: world.fake.env,
  };
  const unused = () => {
    throw new Error('the order code needs no market data and no model');
  };
  const brokerFor = brokers(http, unused, store);
  const kept = new Map<Broker, Broker>();
  const warn = (_fields: object, message: string) => {
    world.trace?.(`${name}: warns ${message}`);
    if (BUG.test(message)) world.violate('bug', message);
  };
  const ports: Ports = {
    store,
    bus,
    engine: engine && {
      startOrder: (order) => life.call('Temporal', () => engine.startOrder(order)),
      wake: (id) => life.call('Temporal', () => engine.wake(id)),
      // The stand-in loses no workflow.
      startGuard: async () => {},
      closedAs: async () => null,
      isStalled: async () => false,
      terminate: async () => {},
    },
    log: { info() {}, warn },
    models: { complete: unused },
    plugins: { load: async () => ({ analysts: [], rules: [] }) },
    nowMs,
    sleep: life.sleep,
    sourceFor: unused,
    brokerFor(...given) {
      const real = brokerFor(...given);
      if (!kept.has(real)) kept.set(real, watched(world, real, sending));
      return kept.get(real);
    },
    currentLimits: () => null,
  };
  function failed(error: unknown) {
    if (error instanceof BullpenError || messageOf(error) === STORE_DOWN) warn({}, messageOf(error));
    else world.violate('bug', String((error as Error).stack));
  }
  return { life, ports, watching: withPooledPolls(ports), failed };
}
