import type { Order } from '../../src/domain/orders/order.js';
import { randomStream } from '../../src/integrations/sample/names.js';
import { localCache } from '../../src/platform/http/local-cache.js';
import type { Broker } from '../../src/ports/broker.js';
import type { Store } from '../../src/ports/store.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import type { FakeOrder } from '../support/brokers/fake.js';
import { fakeKis } from '../support/brokers/kis.js';
import { scenarioOf } from './scenario.js';
import { scheduler } from './scheduler.js';

/** Stands between each process and its store or broker, to take a safeguard out. */
export interface Sabotage {
  store?(store: Store): Store;
  broker?(broker: Broker): Broker;
}

export interface Options {
  sabotage?: Sabotage;
  trace?(line: string): void;
}

export type World = ReturnType<typeof worldOf>;

/** What all processes share, and what the judge is told as it happens. */
export function worldOf(seed: number, store: Store, { sabotage = {}, trace }: Options) {
  const scenario = scenarioOf(seed);
  const time = scheduler(scenario.startMs);
  const random = randomStream(seed, 'world');
  const options = { nowMs: () => time.nowMs() + scenario.skewMs, cash: scenario.cash };
  const counts: Record<string, number> = {};
  const world = {
    scenario,
    store,
    sabotage,
    time,
    random,
    events: randomStream(seed, 'events'),
    counts,
    fake: scenario.kind === 'alpaca' ? fakeAlpaca(options) : fakeKis(options),
    redis: { killed: false, sharedCache: localCache(time.nowMs), downUntilMs: 0 },
    stormy: false,
    isOver: false,
    /** When the last delay that a fault began is over. */
    calmFromMs: 0,
    /** For each order in the broker's books that we caused, what the adapter was asked to send. */
    causes: new Map<FakeOrder, Order>(),
    /** By run: when its person said yes, and when its orders were first put to the executor. */
    approvedMs: new Map<string, number>(),
    pushedMs: new Map<string, number>(),
    /** The ledger at the instant of the kill. */
    atKill: null as Order[] | null,
    violations: [] as { rule: string; detail: string }[],
    /** Called as an adapter is asked to send an order. */
    onSend: (_order: Order) => {},
    trace:
      trace &&
      ((line: string) => trace(`${((time.nowMs() - scenario.startMs) / 1000).toFixed(3).padStart(8)} ${line}`)),

    count(what: string) {
      counts[what] = (counts[what] ?? 0) + 1;
    },
    strikes: (fault: keyof typeof scenario.rates, weight = 1): boolean =>
      world.stormy && random.chance(scenario.rates[fault] * weight),
    /** A delay of up to so many ms, which the drain will wait out. */
    delay(mostMs: number): number {
      const ms = Math.ceil(random.between(0, mostMs));
      world.calmFromMs = Math.max(world.calmFromMs, time.nowMs() + ms);
      return ms;
    },
    violate(rule: string, detail: string) {
      world.trace?.(`VIOLATION ${rule}: ${detail}`);
      world.violations.push({ rule, detail });
    },
  };
  return world;
}
