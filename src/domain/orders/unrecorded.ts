import type { IsoDate } from '../dates.js';
import type { Reason } from '../risk/verdict.js';
import { hasTermsOf } from './delivery.js';
import { isOurKey, isProtective, type Order } from './order.js';
import type { BrokerOrder } from './report.js';
import { type BrokerStatus, isUnheard } from './states.js';

/** An order at the broker that the ledger lacks. With a key it is Bullpen's; without, it may as well be the owner's. */
export interface Unrecorded extends Pick<Order, 'symbol' | 'side' | 'quantity' | 'filledQuantity' | 'session'> {
  key: string | null;
  brokerId: string;
  status: BrokerStatus;
  /** A person has seen it, and lets orders like it go. */
  accepted: boolean;
}

function accountsFor(order: Order, listed: BrokerOrder): boolean {
  if (order.claimedAtMs === null) return false;
  if (listed.key !== null) return listed.key === order.key;
  if (order.brokerId !== null) return listed.report.brokerId === order.brokerId;
  // It has yet to be recognised, or a person has stated its fill.
  return (isUnheard(order.status) || order.filledQuantity > 0) && hasTermsOf(order, listed);
}

/** Those that could be Bullpen's and that `ledger` does not explain. Read it after the list: a claim precedes its send. */
export const lackedBy = <T extends BrokerOrder>(ledger: Order[], listed: T[], hasKeys: boolean): T[] =>
  listed.filter((one) => (!hasKeys || isOurKey(one.key)) && !ledger.some((order) => accountsFor(order, one)));

export function unrecordedOf({ key, symbol, side, quantity, report }: BrokerOrder, session: IsoDate): Unrecorded {
  const { brokerId, status, filledQuantity } = report;
  return { key, brokerId, symbol, side, quantity, filledQuantity, status, session, accepted: false };
}

/** What was known since `from`, brought up to date by what has just been found. */
export function withFound(known: Unrecorded[], found: Unrecorded[], from: IsoDate): Unrecorded[] {
  const all = new Map(known.filter(({ session }) => session >= from).map((one) => [one.brokerId, one]));
  for (const one of found) all.set(one.brokerId, { ...one, accepted: all.get(one.brokerId)?.accepted ?? false });
  return [...all.values()];
}

export const describeUnrecorded = (one: Unrecorded): string =>
  `${one.key ?? one.brokerId}, to ${one.side} ${one.quantity} ${one.symbol} on ${one.session} ` +
  `(${one.status}, ${one.filledQuantity} filled)`;

/**
 * Why sending the order could be sending it twice. A repeated run may get another size, price and key, so the day, the
 * symbol and the side are enough. An exit is too urgent to wait for less than the same size as well.
 */
export function repeats(order: Order, unrecorded: Unrecorded[]): Reason | undefined {
  const isLike = ({ accepted, session, symbol, side, quantity }: Unrecorded): boolean =>
    !accepted &&
    session === order.session &&
    symbol === order.symbol &&
    side === order.side &&
    (!isProtective(order) || quantity === order.quantity);
  const same = unrecorded.find(({ key }) => key === order.key);
  const twin = same ?? unrecorded.find(isLike);
  if (twin === undefined) return undefined;
  const cure = same
    ? 'it is this very order'
    : `it may be this one; if another is wanted, run "bullpen reconcile --accept ${order.symbol}" and use a new --id`;
  return {
    rule: 'unrecorded-order',
    message: `the broker has an order that the ledger lacks, ${describeUnrecorded(twin)}; ${cure}`,
  };
}
