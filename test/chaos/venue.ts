import { resolveOrder } from '../../src/app/orders/resolve.js';
import type { Order } from '../../src/domain/orders/order.js';
import { atBroker, MANY_ORDERS, UNTHROTTLED } from '../durability/at-broker.js';
import type { Launch, Rig } from '../durability/rig.js';
import { type CallKind, type FakeBroker, type Fault, INSTANT_FAULTS } from '../support/brokers/fake.js';
import type { Dice } from './dice.js';
import { type Asked, termsOf } from './judge.js';

/** Every delay and lag below is shorter than `timeoutSeconds` plus `lookupSeconds`, as a real broker's must be. */
export const IMPATIENT = { ...UNTHROTTLED, timeoutSeconds: 1, lookupSeconds: 2, fillMinutes: 0.1 };
const FAULTS: Fault[] = [...INSTANT_FAULTS, { delayRequestMs: 1200 }, { delayReplyMs: 1200 }];
/** A fault in KIS's token request would stop everything for a minute. */
const FAULT_RATES = { submit: 0.25, cancel: 0.15, lookup: 0.02, statement: 0.02, quote: 0.02, clock: 0.02, other: 0 };
const [RISING, FLAT] = [3, 12];

/** What a person does about an order that is put to them: look at the broker, then `bullpen resolve`. */
export async function settleByHand(rig: Rig, fake: FakeBroker, order: Order, ledger: Order[]) {
  const taken = new Set(ledger.map(({ brokerId }) => brokerId));
  const found = fake.orders.find((one) => !taken.has(one.id) && termsOf(one) === termsOf(order));
  const finding = found ? { brokerId: found.id } : ({ notSent: true } as const);
  return (await resolveOrder(rig.app, order.key, finding, { by: 'chaos' })).settledBy !== null;
}

/**
 * One fake broker with its faults, its market and its customer. `onSubmit` is called as a submit arrives, and returns
 * true to have the reply held back.
 */
export async function openVenue(rig: Rig, fake: FakeBroker, dice: Dice, onSubmit: () => boolean) {
  const korean = fake.market === 'krx';
  const symbols = Array.from({ length: RISING + FLAT }, (_, index) => (korean ? `1000${index + 10}` : `S${index}`));
  const paths = symbols.map((symbol, index) => [
    symbol,
    { start: korean ? 60_000 : 60, drift: index < RISING ? 0.003 : 0 },
  ]);
  const counts = { faults: 0, settled: 0 };
  const asked: Asked[] = [];
  fake.cash *= 1000;
  fake.settings.fillOnCancel = 1;

  function faultFor(kind: CallKind): Fault | undefined {
    if (kind === 'submit') {
      Object.assign(fake.settings, { autoFill: dice.next() < 0.15, lookupLagMs: dice.pick([0, 0, 600]) });
      if (onSubmit()) return { delayReplyMs: 300 };
    }
    if (dice.next() >= FAULT_RATES[kind]) return undefined;
    counts.faults++;
    return dice.pick(FAULTS);
  }
  const server = await atBroker(rig, fake, Object.fromEntries(paths), faultFor);
  const config = (vote = {}) =>
    server.config(IMPATIENT, {
      project: 'chaos',
      scanner: { top: 0 },
      risk: { ...MANY_ORDERS, cooldownDays: 0 },
      vote,
    });

  /** A pipeline run aims at other holdings each time, so that it has something to trade. */
  function nextRun(): Launch {
    if (dice.next() < 0.2) {
      const vote = { positionVolatility: 0.0001 + dice.next() * 0.0004, rebalanceBand: 0.01 };
      return { symbols: symbols.slice(0, RISING), config: config(vote) };
    }
    const [symbol, quantity] = [symbols[RISING + (asked.length % FLAT)], 10 + asked.length];
    const side = (fake.positions.get(symbol) ?? 0) >= quantity && dice.next() < 0.5 ? 'sell' : 'buy';
    asked.push({ symbol, side, quantity });
    return { order: { symbol, side, quantity }, config: config() };
  }

  const open = () => fake.orders.filter(({ state, isStop }) => state === 'open' && !isStop);

  /** Orders fill in parts, and some too slowly for their deadline. */
  function trade() {
    for (const order of open()) {
      if (dice.next() < 0.12) fake.fill(order, Math.ceil(order.quantity * (0.2 + dice.next() * 0.5)));
    }
  }

  async function settle(order: Order, ledger: Order[]) {
    if (await settleByHand(rig, fake, order, ledger)) counts.settled++;
  }

  return { fake, asked, counts, nextRun, open, trade, settle, close: server.close };
}

export type Venue = Awaited<ReturnType<typeof openVenue>>;
