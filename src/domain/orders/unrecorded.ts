import type { IsoDate } from '../dates.js';
import { type Decimal, dec, type Money, quotientOf, sum } from '../money.js';
import type { Reason } from '../risk/verdict.js';
import { hasTermsOf } from './delivery.js';
import { isOurKey, isProtective, type Order } from './order.js';
import type { BrokerOrder } from './report.js';
import { type BrokerStatus, isUnacknowledged } from './states.js';

/** An order at the broker that the ledger lacks. With a key it is Bullpen's; without, it may as well be the owner's. */
export interface Unrecorded extends Pick<Order, 'symbol' | 'side' | 'quantity' | 'filledQuantity' | 'session'> {
  key: string | null;
  brokerId: string;
  status: BrokerStatus;
  /** A person has seen it, and lets orders like it go. */
  accepted: boolean;
}

/** An order in the broker's list for that day. */
export interface Listed extends BrokerOrder {
  session: IsoDate;
}

function accountsFor(order: Order, listed: Listed): boolean {
  if (order.claimedAtMs === null) return false;
  if (listed.key !== null) return listed.key === order.key;
  if (order.brokerId !== null) return listed.report.brokerId === order.brokerId;
  // It has yet to be recognised, or a person has stated its fill.
  const mayBeListed = isUnacknowledged(order.status) || order.filledQuantity > 0;
  return mayBeListed && order.session === listed.session && hasTermsOf(order, listed);
}

/** Those that could be Bullpen's and that `ledger` does not explain. Read it after the list: a claim precedes its send. */
export const lackedBy = (ledger: Order[], listed: Listed[], hasKeys: boolean): Listed[] =>
  listed.filter((one) => (!hasKeys || isOurKey(one.key)) && !ledger.some((order) => accountsFor(order, one)));

export function unrecordedOf({ key, symbol, side, quantity, report, session }: Listed): Unrecorded {
  const { brokerId, status, filledQuantity } = report;
  return { key, brokerId, symbol, side, quantity, filledQuantity, status, session, accepted: false };
}

/** What was known, brought up to date by what has just been found. */
export function withFound(known: Unrecorded[], found: Unrecorded[]): Unrecorded[] {
  const all = new Map(known.map((one) => [one.brokerId, one]));
  for (const one of found) all.set(one.brokerId, { ...one, accepted: all.get(one.brokerId)?.accepted ?? false });
  return [...all.values()];
}

/** The cash that the fills of `listed` have moved since they were `known`, before the `fees` that are estimated for them. */
export function cashMovedBy(
  listed: Listed[],
  known: Unrecorded[],
  decimals: number,
): { value: Decimal; fees: Decimal } {
  const fresh = listed.flatMap(({ side, report: { brokerId, filledQuantity, filledValue, fees } }) => {
    const shares = filledQuantity - (known.find((one) => one.brokerId === brokerId)?.filledQuantity ?? 0);
    const part = (cash: Money, sign: number): Decimal =>
      quotientOf(dec(cash).times(sign * shares), dec(filledQuantity), decimals);
    return shares > 0 ? { value: part(filledValue, side === 'sell' ? 1 : -1), fees: part(fees, 1) } : [];
  });
  return { value: sum(fresh.map(({ value }) => value)), fees: sum(fresh.map(({ fees }) => fees)) };
}

export const describeUnrecorded = (one: Unrecorded): string =>
  `${one.key ?? one.brokerId}, to ${one.side} ${one.quantity} ${one.symbol} on ${one.session} ` +
  `(${one.status}, ${one.filledQuantity} filled)`;

/** A protective sale is too urgent to wait for an order of another size, or for one that ended with nothing sold. */
const mayHaveSold = (order: Order, { quantity, status, filledQuantity }: Unrecorded): boolean =>
  quantity === order.quantity && (status === 'working' || filledQuantity > 0);

/**
 * Why sending the order could be sending it twice. A repeated run may get another size, price and key, so the day, the
 * symbol and the side are enough.
 */
export function repeats(order: Order, unrecorded: Unrecorded[]): Reason | undefined {
  const isLike = (one: Unrecorded): boolean =>
    !one.accepted &&
    one.session === order.session &&
    one.symbol === order.symbol &&
    one.side === order.side &&
    (!isProtective(order) || mayHaveSold(order, one));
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
