import type { Config } from '../domain/config.js';
import type { MarketId } from '../domain/markets/types.js';
import type { HttpContext } from '../platform/http/context.js';
import type { Broker } from '../ports/broker.js';
import { alpacaBroker } from './alpaca/broker.js';
import { kisBroker } from './kis/broker.js';

/** The market that a broker trades, and how its client is made. The client says what it can do. */
interface BrokerDescriptor {
  market: MarketId;
  takesFractions: boolean;
  open(config: Config, http: HttpContext): Broker;
}

export const REAL_BROKERS: Record<Exclude<Config['broker']['kind'], 'paper'>, BrokerDescriptor> = {
  alpaca: { market: 'us', takesFractions: true, open: alpacaBroker },
  kis: { market: 'krx', takesFractions: false, open: kisBroker },
};
