import type { Order } from '../../src/domain/orders/order.js';
import { isEnded } from '../../src/domain/orders/states.js';
import type { Account } from '../../src/domain/portfolio/account.js';
import type { FakeBroker, FakeOrder } from '../support/brokers/fake.js';

export type Asked = Pick<FakeOrder, 'symbol' | 'side' | 'quantity'>;

export interface Evidence {
  fake: Pick<FakeBroker, 'orders' | 'positions'>;
  /** The manual orders that were asked for, no two alike. They show a duplicate with no help from the ledger. */
  asked: Asked[];
  ledger: Order[];
  positions: Account['positions'];
}

export const termsOf = ({ side, quantity, symbol }: Asked) => `${side} ${quantity} ${symbol}`;

export const repeats = (names: string[]) => names.filter((name, index) => names.indexOf(name) !== index);

/** One broker's books against the ledger, once everything has drained. Each list names what is wrong. */
export function judge({ fake, asked, ledger, positions }: Evidence) {
  const [duplicates, lost]: string[][] = [[], []];
  const unmatched = new Set(ledger);
  const origins: string[] = [];
  for (const booked of fake.orders) {
    const terms = termsOf(booked);
    const order =
      ledger.find(({ brokerId }) => brokerId === booked.id) ??
      [...unmatched].find((one) => one.status === 'unknown' && one.brokerId === null && termsOf(one) === terms);
    if (order === undefined) {
      const twin = fake.orders.some((other) => other !== booked && termsOf(other) === terms);
      (twin ? duplicates : lost).push(`${booked.id} (${terms}) is at the broker and not in the ledger`);
      continue;
    }
    unmatched.delete(order);
    origins.push(order.runId.startsWith('guard-') ? order.key : `${order.symbol} of run ${order.runId}`);
    const there = `${terms}, ${booked.state === 'open' ? 'working' : booked.state} with ${booked.filled} filled`;
    const here = `${termsOf(order)}, ${order.status} with ${order.filledQuantity} filled`;
    if (order.status === 'unknown') continue;
    if (there !== here) lost.push(`${order.key} is ${there} at the broker, and ${here} in the ledger`);
    else if (Math.abs(booked.filledValue - Number(order.filledValue)) > 0.01) {
      lost.push(`${order.key} cost ${booked.filledValue} at the broker, and ${order.filledValue} in the ledger`);
    }
  }
  for (const { key, status, brokerId, filledQuantity } of unmatched) {
    const neverThere = isEnded(status) && brokerId === null && filledQuantity === 0;
    if (!neverThere && status !== 'unknown') lost.push(`${key} is ${status} in the ledger and not at the broker`);
  }

  const manual = new Set(asked.map(termsOf));
  const twice = [
    ...repeats(origins),
    ...repeats(
      fake.orders
        .filter(({ isStop }) => !isStop)
        .map(termsOf)
        .filter((terms) => manual.has(terms)),
    ),
  ];
  const stops = fake.orders.filter(({ isStop, state }) => isStop && state === 'open');
  twice.push(...repeats(stops.map(({ symbol }) => `the stop of ${symbol}`)));
  duplicates.push(...twice.map((what) => `${what} went out twice`));

  const unsure = new Set(ledger.filter(({ status }) => status === 'unknown').map(({ symbol }) => symbol));
  for (const symbol of new Set([...fake.positions.keys(), ...Object.keys(positions)])) {
    const [there, here] = [fake.positions.get(symbol) ?? 0, positions[symbol]?.quantity ?? 0];
    if (there !== here && !unsure.has(symbol)) lost.push(`the broker holds ${there} ${symbol}, the ledger ${here}`);
  }
  return { duplicates, lost };
}
