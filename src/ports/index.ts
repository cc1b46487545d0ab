import type { Config, Limits } from '../domain/config.js';
import type { PluginFile, Plugins } from '../domain/plugins/plugin.js';
import type { Part, Retention } from '../domain/retention.js';
import type { RunRecord } from '../domain/runs/record.js';
import type { Broker } from './broker.js';
import type { MarketSource } from './data.js';
import type { Engine } from './engine.js';
import type { EventBus } from './event-bus.js';
import type { ModelClient, OutsideWorld } from './models.js';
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
  bus: EventBus | null;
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
  /** Set for a kept version, which keeps its name when a release changes the built-in prompts. */
  version?: string;
}

/** A key such as `exits.stopLoss`, and its value as it would be written in the config file. */
export type SettingChange = [key: string, text: string];

/** The options that choose a config. */
export interface Selection {
  cwd: string;
  file?: string;
  data?: string;
  source?: string;
  market?: string;
  model?: string;
  changes?: SettingChange[];
}

/** What a command is about. It settles the data source and the market where the user has chosen none. */
export interface Interest {
  symbols: string[];
  /** Only a vendor will do, even if the settings name a folder. */
  live?: boolean;
}

/** The store's copies of a user's config and data files, for workers on machines that do not have them. */
export interface Copies {
  /** Does nothing about a null path, or a file that this machine does not have. */
  refresh(configPath: string | null, dataPath?: string | null): Promise<void>;
  /** The limits in the copy of a run's config file, if there is one. */
  limitsOf(run: RunRecord): Promise<Limits | null>;
  settingsOf(selection: Selection): Promise<Settings>;
  sourceAt(path: string, open: (path: string) => MarketSource): MarketSource;
}

export interface PluginLoader {
  /**
   * The code of exactly these contents, with every call bounded in time. Rejects with an `InputError` if any file
   * is missing, broken or no longer what was pinned.
   */
  load(files: PluginFile[]): Promise<Plugins>;
  /** A loader whose plug-ins are loaded afresh, and fail when they open a data file at or under `path`. */
  blindTo?(path: string): PluginLoader;
}

export interface PruneOrder {
  policy: Retention;
  nowMs: number;
  /** Also the documents whose keys match one of these, in which `%` is any text. */
  caches: string[];
  dryRun: boolean;
}

export interface Pruned {
  /** Those that lost something. */
  runs: number;
  /** Bytes are those of the content, without the database's overhead. */
  removed: Record<Part | 'caches', { count: number; bytes: number }>;
  /** A run that has not ended and may yet use some of the content, which therefore waits for a later prune. */
  heldBy: string | null;
}

export interface Pruner {
  /** Safe beside workers, and safe to break off: the next one finishes it. */
  prune(order: PruneOrder): Promise<Pruned>;
  /** Tidies the freed space. On SQLite that shrinks the file, and nothing else can write meanwhile. */
  compact(): Promise<void>;
}
