import type { IsoDate } from '../../domain/dates.js';
import type { Order } from '../../domain/orders/order.js';
import type { BrokerOrder, OrderReport } from '../../domain/orders/report.js';
import type { Broker } from '../../ports/broker.js';
import type { Ports } from '../../ports/index.js';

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
export function withPooledLooks(ports: Ports): Ports {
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
