import { chmodSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { readLimits } from '../adapters/config/load.js';
import { storedCopies } from '../adapters/copies/index.js';
import { filesSource } from '../adapters/data/files/source.js';
import { sampleSource } from '../adapters/data/sample/source.js';
import { commonsOrLocal } from '../adapters/http/commons.js';
import { sendHttp } from '../adapters/http/send.js';
import type { Wire } from '../adapters/http/wire.js';
import { feedOf } from '../adapters/live/feed.js';
import { liveSource } from '../adapters/live/source.js';
import { outsideWorld } from '../adapters/outside/index.js';
import { pluginLoader } from '../adapters/plugins/loader.js';
import { nudging } from '../adapters/redis/nudging.js';
import { buildName } from '../adapters/services/build.js';
import { hasMoved, openStore } from '../adapters/store/index.js';
import { marking, readMark } from '../adapters/store/mark.js';
import { vendorFor } from '../adapters/vendors/index.js';
import type { Config } from '../domain/config.js';
import { type Declared, declaredKey, withDeclared } from '../domain/data/declared.js';
import type { History } from '../domain/data/types.js';
import { InputError, messageOf } from '../domain/errors.js';
import { marketOf } from '../domain/market/index.js';
import type { Copies } from '../ports/copies.js';
import type { MarketSource } from '../ports/data.js';
import type { Log, Ports } from '../ports/index.js';
import type { Store } from '../ports/store.js';
import { brokers } from './brokers.js';

export const homeFolder = (): string => resolve(process.env.BULLPEN_HOME || '.bullpen');

function openSource(config: Config, wire: Wire, copies: Copies | undefined): MarketSource {
  const { source, path, seed, baseUrl, also } = config.data;
  const market = marketOf(config);
  const benchmark = config.benchmark ?? null;
  const files = (place: string): MarketSource => filesSource(place, market, config.data, benchmark);
  if (source === 'files' && path !== null) return copies?.sourceAt(path, files) ?? files(path);
  if (source === 'files' || source === 'sample') return sampleSource(seed, market, benchmark);
  const feeds = [{ source, baseUrl }, ...also].map((spec) =>
    feedOf(vendorFor(spec, market, wire, config.broker), spec, market, wire),
  );
  return liveSource(feeds, config.data, market, wire.nowMs, benchmark);
}

/** A source keeps what it has parsed, so a worker holds on to those that its accounts are using, and no others. */
const SOURCES_KEPT = { max: 64, ttl: 600_000, ttlAutopurge: true };

/** What people have declared is read each time, since another process may have added to it. */
const declaring = (source: MarketSource, { market }: Config, { documents }: Wire): MarketSource => ({
  catalog: (asOf) => source.catalog(asOf),
  has: (symbol, range) => source.has(symbol, range),
  news: (...question) => source.news(...question),
  filings: (symbol) => source.filings(symbol),
  rates: async (range) => (await source.rates?.(range)) ?? [],
  async histories(symbols, range): Promise<Map<string, History>> {
    const histories = new Map(await source.histories(symbols, range));
    const { actions = [] } = (await documents.get<Declared>(declaredKey(market))) ?? {};
    for (const symbol of new Set(actions.map((action) => action.symbol))) {
      const history = histories.get(symbol);
      const own = actions.filter((action) => action.symbol === symbol);
      if (history) histories.set(symbol, withDeclared(history, own));
    }
    return histories;
  },
});

function sources(wire: Wire, copies: Copies | undefined): Ports['sourceFor'] {
  const kept = new LRUCache<string, MarketSource>(SOURCES_KEPT);
  return (config) => {
    const key = JSON.stringify([config.market, config.closures, config.data, config.benchmark, config.broker.live]);
    const source = kept.get(key) ?? declaring(openSource(config, wire, copies), config, wire);
    kept.set(key, source);
    return source;
  };
}

export const storeFile = (home: string): string => join(home, 'bullpen.db');

export const hasStore = (home: string): boolean => Boolean(process.env.DATABASE_URL) || existsSync(storeFile(home));

async function storeOf(home: string): Promise<Store> {
  const url = process.env.DATABASE_URL;
  if (!url) return openStore(storeFile(home), home);
  // A DATABASE_URL that was meant for something else must not hide this home's orders and its kill switch.
  if (!existsSync(storeFile(home)) || (await hasMoved(storeFile(home)))) return openStore({ url });
  throw new InputError(
    `DATABASE_URL is set, but ${home} has a store of its own. Unset it, or move that store with "bullpen store copy".`,
  );
}

export async function openPorts(home: string, log: Log): Promise<Ports> {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    // Whoever can read the store can sign an approval, and the folder may have been made by hand.
    const { mode, uid } = statSync(home);
    if (mode & 0o007 && !(mode & 0o1000) && uid === process.getuid?.()) chmodSync(home, mode & 0o7770);
  } catch (error) {
    throw new InputError(
      `The home ${home} cannot be made (${messageOf(error)}). Set BULLPEN_HOME to a writable folder.`,
    );
  }
  const store = marking(await storeOf(home), home);
  const copies = process.env.DATABASE_URL ? storedCopies(store.documents, join(home, 'copies')) : undefined;
  return portsOn(store, log, REAL_CLOCK, copies);
}

/** Stands in for a home that does not exist, so that looking at it does not make it. */
export const emptyPorts = async (log: Log): Promise<Ports> => portsOn(await openStore(':memory:'), log);

/** Stands in for a store that cannot be opened, so that things can still be stopped. Its id leads to the Redis flag. */
export async function faultyPorts(home: string, fault: Error, log: Log): Promise<Ports> {
  const empty = await openStore(':memory:');
  const fail = (): Promise<never> => Promise.reject(fault);
  const id = readMark(home)?.storeId ?? '';
  return portsOn({ ...empty, id, kill: { get: fail, set: fail }, ledger: { ...empty.ledger, orders: fail } }, log);
}

const REAL_CLOCK = { nowMs: Date.now, sleep: (ms: number): Promise<void> => sleep(ms) };

/** The one place where adapters are chosen. The beacon and the engine are set by whoever learns where they are. */
export function portsOn(
  store: Store,
  log: Log,
  clock: Pick<Wire, 'nowMs' | 'sleep'> = REAL_CLOCK,
  copies?: Copies,
): Ports {
  const wire: Wire = {
    send: sendHttp,
    ...clock,
    commons: commonsOrLocal(() => ports.beacon?.commons, clock.nowMs),
    documents: store.documents,
    env: process.env,
  };
  const sourceFor = sources(wire, copies);
  const ports: Ports = {
    build: buildName(),
    store: nudging(store, () => ports.beacon),
    beacon: null,
    engine: null,
    copies,
    log,
    // Loaded on first use: the SDK is large, and most commands call no model.
    models: { complete: async (...call) => (await import('../adapters/models/index.js')).complete(...call) },
    plugins: pluginLoader(),
    outside: outsideWorld,
    nowMs: wire.nowMs,
    sleep: wire.sleep,
    sourceFor,
    brokerFor: brokers(wire, sourceFor, store),
    currentLimits: (run) => readLimits(run.configPath, run.market),
  };
  return ports;
}
