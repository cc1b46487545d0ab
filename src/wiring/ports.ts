import { chmodSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Config } from '../domain/config.js';
import { type Declared, declaredKey, withDeclared } from '../domain/data/actions.js';
import type { History } from '../domain/data/types.js';
import { InputError, messageOf, UnavailableError } from '../domain/errors.js';
import { marketOf } from '../domain/markets/index.js';
import { REAL_BROKERS } from '../integrations/brokers.js';
import { filesSource } from '../integrations/files/source.js';
import { feedOf } from '../integrations/live-data/feed.js';
import { liveSource } from '../integrations/live-data/source.js';
import { httpNotifier } from '../integrations/notify/index.js';
import { outsideWorld } from '../integrations/outside/index.js';
import { paperBroker } from '../integrations/paper/broker.js';
import { pluginLoader } from '../integrations/plugins/loader.js';
import { sampleSource } from '../integrations/sample/source.js';
import { vendorFor } from '../integrations/vendors/index.js';
import { readLimits } from '../platform/config/load.js';
import { storedCopies } from '../platform/copies/index.js';
import type { HttpContext } from '../platform/http/context.js';
import { sharedOrLocal } from '../platform/http/local-cache.js';
import { sendHttp } from '../platform/http/send.js';
import { withChangeNotices } from '../platform/redis/bus.js';
import { buildName } from '../platform/services/layout.js';
import { hasMoved, openStore } from '../platform/store/index.js';
import { readWatermark, withWatermark } from '../platform/store/restore-watermark.js';
import type { Broker } from '../ports/broker.js';
import type { MarketSource } from '../ports/data.js';
import type { Copies, Log, Ports } from '../ports/index.js';
import type { Notifier } from '../ports/notifier.js';
import type { Store } from '../ports/store.js';

/** A real broker's client is kept, since it remembers the account's number, the calendar and its token. */
export function brokers(http: HttpContext, sourceFor: Ports['sourceFor'], store: Ports['store']): Ports['brokerFor'] {
  const kept = new Map<string, Broker>();
  return (config, marketNowMs, paper) => {
    const { kind } = config.broker;
    if (kind === 'paper')
      return paperBroker(config, paper?.store ?? store, paper?.source ?? sourceFor(config), marketNowMs);
    const key = JSON.stringify([config.broker, config.closures]);
    const broker = kept.get(key) ?? REAL_BROKERS[kind].open(config, http);
    kept.set(key, broker);
    return broker;
  };
}

export const homeFolder = (): string => resolve(process.env.BULLPEN_HOME || '.bullpen');

function openSource(config: Config, http: HttpContext, copies: Copies | undefined): MarketSource {
  const { source, path, seed, baseUrl, also } = config.data;
  const market = marketOf(config);
  const benchmark = config.benchmark ?? null;
  const files = (place: string): MarketSource => filesSource(place, market, config.data, benchmark);
  if (source === 'files' && path !== null) return copies?.sourceAt(path, files) ?? files(path);
  if (source === 'files' || source === 'sample') return sampleSource(seed, market, benchmark);
  const feeds = [{ source, baseUrl }, ...also].map((spec) =>
    feedOf(vendorFor(spec, market, http, config.broker), spec, market, http),
  );
  return liveSource(feeds, config.data, market, http.nowMs, benchmark);
}

/** A source keeps what it has parsed, so a worker holds on to those that its accounts are using, and no others. */
const SOURCES_KEPT = { max: 64, ttl: 600_000, ttlAutopurge: true };

/** What people have declared is read each time, since another process may have added to it. */
const declaring = (source: MarketSource, { market }: Config, { documents }: HttpContext): MarketSource => ({
  catalog: (asOf) => source.catalog(asOf),
  has: (symbol, range) => source.has(symbol, range),
  news: (...question) => source.news(...question),
  filings: (symbol) => source.filings(symbol),
  earnings: async (symbol) => (await source.earnings?.(symbol)) ?? [],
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

function sources(http: HttpContext, copies: Copies | undefined): Ports['sourceFor'] {
  const kept = new LRUCache<string, MarketSource>(SOURCES_KEPT);
  return (config) => {
    const key = JSON.stringify([config.market, config.closures, config.data, config.benchmark, config.broker.live]);
    const source = kept.get(key) ?? declaring(openSource(config, http, copies), config, http);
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
  const store = withWatermark(await storeOf(home), home);
  const copies = process.env.DATABASE_URL ? storedCopies(store.documents, join(home, 'copies')) : undefined;
  return portsOn(store, log, REAL_CLOCK, copies);
}

/** Stands in for a home that does not exist, so that looking at it does not make it. */
export const emptyPorts = async (log: Log): Promise<Ports> => portsOn(await openStore(':memory:'), log);

/** Stands in for a store that cannot be opened, so that things can still be stopped. Its id leads to the Redis flag. */
export async function faultyPorts(home: string, fault: Error, log: Log): Promise<Ports> {
  const empty = await openStore(':memory:');
  const fail = (): Promise<never> => Promise.reject(fault);
  const id = readWatermark(home)?.storeId ?? '';
  return portsOn({ ...empty, id, kill: { get: fail, set: fail }, ledger: { ...empty.ledger, orders: fail } }, log);
}

const REAL_CLOCK = { nowMs: Date.now, sleep: (ms: number): Promise<void> => sleep(ms) };

/** The one place where adapters are chosen. The event bus and the engine are set by whoever learns where they are. */
export function portsOn(
  store: Store,
  log: Log,
  clock: Pick<HttpContext, 'nowMs' | 'sleep'> = REAL_CLOCK,
  copies?: Copies,
): Ports {
  const http: HttpContext = {
    send: sendHttp,
    ...clock,
    sharedCache: sharedOrLocal(() => ports.bus?.sharedCache, clock.nowMs),
    documents: store.documents,
    env: process.env,
  };
  const sourceFor = sources(http, copies);
  const ports: Ports = {
    build: buildName(),
    store: withChangeNotices(store, () => ports.bus),
    bus: null,
    engine: null,
    copies,
    log,
    // Loaded on first use: the SDK is large, and most commands call no model.
    models: { complete: async (...call) => (await import('../integrations/models/index.js')).complete(...call) },
    plugins: pluginLoader(),
    outside: outsideWorld,
    nowMs: http.nowMs,
    sleep: http.sleep,
    sourceFor,
    brokerFor: brokers(http, sourceFor, store),
    currentLimits: (run) => readLimits(run.configPath, run.market),
  };
  return ports;
}

export const openNotifier = (env: NodeJS.ProcessEnv = process.env): Notifier =>
  httpNotifier({ send: sendHttp, env, nowMs: Date.now });

const PATIENCE_MS = 60_000;
const PAUSE_MS = 500;

/** A worker may start while its database restarts, as when both are on a machine that has just come up. */
export async function openPortsWithRetry(log: Log, until: Promise<unknown>): Promise<Ports> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (let attempt = 1; ; attempt++) {
    try {
      return await openPorts(homeFolder(), log);
    } catch (error) {
      if (!(error instanceof UnavailableError) || Date.now() > deadlineMs) throw error;
      if (attempt === 1) log.warn({}, `${error.message} Waiting up to ${PATIENCE_MS / 1000} s for it.`);
      if (await Promise.race([sleep(PAUSE_MS, false), until.then(() => true)])) throw error;
    }
  }
}
