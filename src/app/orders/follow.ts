import type { IsoDate } from '../../domain/dates.js';
import { candidatesFor, deliveryOf } from '../../domain/orders/delivery.js';
import type { Order } from '../../domain/orders/order.js';
import type { BrokerOrder, OrderReport } from '../../domain/orders/report.js';
import { isUnacknowledged } from '../../domain/orders/states.js';
import type { Broker } from '../../ports/broker.js';
import type { Ports } from '../../ports/index.js';
import type { RunContext } from '../runs/context.js';
import { booking, changeOrder, recordReports } from './records.js';

/** Above this, one list costs less of the broker's rate limit than a lookup of each. */
const FEW = 3;

/** Takes the one order in the broker's list that fits as ours. With none or several, the order stays unacknowledged. */
async function recognise(ctx: RunContext, known: Order): Promise<Order> {
  const { broker, run, nowMs } = ctx;
  // A look-alike may show before ours does, so one match counts only after a while, unless there is a cancel to hurry.
  const dueMs = deliveryOf(known).lastSendMs + run.config.broker.lookupSeconds * 1000;
  if (known.cancelAtMs === null && nowMs() < dueMs) return known;
  const listed = await broker.list(known.session);
  const { order } = await changeOrder(ctx, known, (current, { account, orders }) => {
    const [match, another] = isUnacknowledged(current.status) ? candidatesFor(current, listed, orders) : [];
    return match === undefined || another !== undefined ? null : booking(ctx, current, match.report, account);
  });
  return order;
}

/** The broker has no client ids, and has not yet given this order an id of its own. */
export const lacksBrokerId = ({ broker }: RunContext, { brokerId }: Order): boolean =>
  !broker.dedupes && brokerId === null;

/** Asks the broker about claimed orders of one account, and books the answers. */
export async function followOrders(ctx: RunContext, known: Order[]): Promise<Order[]> {
  const { broker } = ctx;
  const named = known.filter((order) => order.claimedAtMs !== null && !lacksBrokerId(ctx, order));
  const session = named.length > FEW && !broker.simulated ? named.at(-1)?.session : undefined;
  // A stop that is for tomorrow was placed today.
  const from = named.flatMap(({ purpose, asOf }) => (purpose === 'stop' ? [asOf] : [])).sort()[0];
  const listed: BrokerOrder[] = session === undefined ? [] : await broker.list(session, from);
  const reports = new Map<string, OrderReport>();
  for (const order of named) {
    const row = listed.find(({ key, report }) => key === order.key || report.brokerId === order.brokerId);
    const report = row?.report ?? (await broker.find(order));
    if (report !== null) reports.set(order.key, report);
  }
  const followed: Order[] = [];
  for (const order of await recordReports(ctx, known, reports)) {
    followed.push(isUnacknowledged(order.status) && lacksBrokerId(ctx, order) ? await recognise(ctx, order) : order);
  }
  return followed;
}

export const followOrder = async (ctx: RunContext, order: Order): Promise<Order> =>
  (await followOrders(ctx, [order]))[0] ?? order;

const ROUND_MS = 1000;

/** A round's list is asked for after everyone has joined it, so no answer is older than its question. */
interface Round {
  askers: number;
  listed: Promise<BrokerOrder[]>;
}

function pooled(broker: Broker, { nowMs, sleep }: Ports): Broker {
  const gathering = new Map<IsoDate, Round>();
  let nextMs = 0;

  function open(session: IsoDate): Round {
    const round: Round = {
      askers: 0,
      listed: sleep(Math.min(Math.max(nextMs - nowMs(), 0), ROUND_MS)).then(() => {
        gathering.delete(session);
        nextMs = nowMs() + ROUND_MS;
        return round.askers > 1 ? broker.list(session) : [];
      }),
    };
    gathering.set(session, round);
    return round;
  }

  async function find(order: Order): Promise<OrderReport | null> {
    if (order.status !== 'working') return broker.find(order);
    const round = gathering.get(order.session) ?? open(order.session);
    round.askers++;
    return (await round.listed).find(({ key }) => key === order.key)?.report ?? broker.find(order);
  }
  return Object.assign(Object.create(broker) as Broker, { find });
}

/**
 * Ports on which the working orders of an account share one request a second. Each asking for itself, a few dozen
 * would use up the rate limit that a kill needs for its cancels. A broker without client ids has only its list anyway.
 */
export function withPooledPolls(ports: Ports): Ports {
  const kept = new WeakMap<Broker, Broker>();
  const brokerFor: Ports['brokerFor'] = (...args) => {
    const broker = ports.brokerFor(...args);
    if (broker.simulated || !broker.dedupes) return broker;
    const shared = kept.get(broker) ?? pooled(broker, ports);
    kept.set(broker, shared);
    return shared;
  };
  return { ...ports, brokerFor };
}
