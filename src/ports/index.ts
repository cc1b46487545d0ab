import type { Config, Limits } from '../domain/config.js';
import type { RunRecord } from '../domain/run/record.js';
import type { Beacon } from './beacon.js';
import type { Broker } from './broker.js';
import type { Copies } from './copies.js';
import type { MarketSource } from './data.js';
import type { Engine } from './engine.js';
import type { ModelClient } from './models.js';
import type { OutsideWorld } from './outside.js';
import type { PluginLoader } from './plugins.js';
import type { Store } from './store.js';

export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** The outside world, as activities and use cases see it. A run's adapters come from its own pinned config. */
export interface Ports {
  /** The program's version and a hash of its source. */
  build: string;
  store: Store;
  /** Null where no Redis is running. */
  beacon: Beacon | null;
  /** Null outside a worker. */
  engine: Pick<Engine, 'start' | 'startOrder' | 'startGuard' | 'wake'> | null;
  /** Only where the store can be reached from other machines. */
  copies?: Copies;
  log: Log;
  models: ModelClient;
  plugins: PluginLoader;
  outside: OutsideWorld;
  nowMs(): number;
  sleep(ms: number): Promise<void>;
  sourceFor(config: Config): MarketSource;
  /** By default the paper broker fills from the config's source, and keeps its books in this store. */
  brokerFor(config: Config, marketNowMs: () => number, paper?: { source: MarketSource; store: Store }): Broker;
  /** The limits in a run's config file as it is now, or null when the file is not there. */
  currentLimits(run: RunRecord): Limits | null;
}

export interface Settings {
  config: Config;
  /** Where the config file is, or would be. */
  path: string;
  prompts: RunRecord['prompts'];
  plugins?: RunRecord['plugins'];
}

/** The options that choose a config. */
export interface Selection {
  cwd: string;
  file?: string;
  data?: string;
  source?: string;
  market?: string;
  model?: string;
}

/** What a command is about. It settles the data source and the market where the user has chosen none. */
export interface Interest {
  symbols: string[];
  /** Only a vendor will do, even if the settings name a folder. */
  live?: boolean;
}
