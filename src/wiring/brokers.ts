import { alpacaBroker } from '../adapters/brokers/alpaca.js';
import { kisBroker } from '../adapters/brokers/kis.js';
import { paperBroker } from '../adapters/brokers/paper.js';
import type { Wire } from '../adapters/http/wire.js';
import type { Broker } from '../ports/broker.js';
import type { Ports } from '../ports/index.js';

const REAL = { alpaca: alpacaBroker, kis: kisBroker };

/** A real broker's client is kept, since it remembers the account's number, the calendar and its token. */
export function brokers(wire: Wire, sourceFor: Ports['sourceFor'], store: Ports['store']): Ports['brokerFor'] {
  const kept = new Map<string, Broker>();
  return (config, marketNowMs, paper) => {
    const { kind } = config.broker;
    if (kind === 'paper')
      return paperBroker(config, paper?.store ?? store, paper?.source ?? sourceFor(config), marketNowMs);
    const key = JSON.stringify([config.broker, config.closures]);
    const broker = kept.get(key) ?? REAL[kind](config, wire);
    kept.set(key, broker);
    return broker;
  };
}
