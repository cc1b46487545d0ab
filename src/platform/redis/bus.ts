import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { LiveItem, LiveMode } from '../../domain/runs/stream.js';
import type { EventBus, Live, Notice, SharedCache } from '../../ports/event-bus.js';
import type { LedgerChange, LedgerScope, LedgerState, Store } from '../../ports/store.js';
import { jsonIn } from '../json.js';
import { checkRedisUrl, openConnection, type RedisConnection } from './connection.js';

/** A sliding window on Redis's own clock, so that the workers' clocks need not agree. */
const TAKE = `
local time = redis.call('time')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local limit, window = tonumber(ARGV[1]), tonumber(ARGV[2])
redis.call('zremrangebyscore', KEYS[1], 0, now - window)
local blocking = redis.call('zrevrange', KEYS[1], limit - 1, limit - 1, 'withscores')[2]
if blocking then return blocking + window - now end
redis.call('zadd', KEYS[1], now, ARGV[3])
redis.call('pexpire', KEYS[1], window)
return 0`;

/** Not under the store's id: a limit belongs to an API key, whichever home uses it. */
const keyOf = (name: string): string => `bullpen:commons:${name}`;

const redisCache = ({ redis, call }: RedisConnection): SharedCache => ({
  take: async (name, limit, windowMs) =>
    Number(await call(() => redis.eval(TAKE, 1, keyOf(name), limit, Math.ceil(windowMs), randomUUID()))),
  get: (name) => call(() => redis.get(keyOf(name))),
  async set(name, value, ttlMs): Promise<void> {
    await call(() => redis.set(keyOf(name), value, 'PX', Math.ceil(ttlMs)));
  },
});

const text = z.string();
const speaker = { call: text, node: text, role: text, symbol: text, model: text };
const itemSchema = z.union([
  z.object({ runId: text, mode: z.literal('tasks'), data: z.object({ phase: z.literal('start'), node: text }) }),
  z.object({
    runId: text,
    mode: z.literal('messages'),
    data: z.object({ phase: z.literal('token'), ...speaker, text }),
  }),
]);

/** A channel for each mode, so that Redis itself knows whether anyone listens. `feed` is a subscribed connection. */
function redisLive(commands: RedisConnection, feed: RedisConnection, storeId: string): Live {
  const channelOf = (mode: LiveMode): string => `bullpen:${storeId}:live:${mode}`;
  const listeners = new Set<{ channel: string; hear(item: LiveItem): void }>();
  const subscribe = (channel: string): Promise<unknown> => feed.call(() => feed.redis.subscribe(channel));
  const isHeard = (channel: string): boolean => [...listeners].some((entry) => entry.channel === channel);
  // A run never waits for a Redis that is down on behalf of a spectator.
  const isDown = (): boolean => !['ready', 'wait', 'connect'].includes(commands.redis.status);

  feed.redis.on('ready', () => {
    for (const { channel } of listeners) subscribe(channel).catch(() => {});
  });
  feed.redis.on('message', (channel: string, json: string) => {
    const item = isHeard(channel) ? itemSchema.safeParse(jsonIn(json)).data : undefined;
    if (item) for (const entry of listeners) if (entry.channel === channel) entry.hear(item);
  });

  return {
    send(item): void {
      if (isDown()) return;
      commands.call(() => commands.redis.publish(channelOf(item.mode), JSON.stringify(item))).catch(() => {});
    },
    async hasListener(mode): Promise<boolean> {
      if (isDown()) return false;
      const counts = await commands.call(() => commands.redis.pubsub('NUMSUB', channelOf(mode))).catch(() => []);
      return Number(counts[1]) > 0;
    },
    async listen(mode, hear): Promise<() => void> {
      const entry = { channel: channelOf(mode), hear };
      const stop = (): void => {
        listeners.delete(entry);
        if (!isHeard(entry.channel)) feed.redis.unsubscribe(entry.channel).catch(() => {});
      };
      listeners.add(entry);
      await subscribe(entry.channel).catch((error: unknown) => {
        stop();
        throw error;
      });
      return stop;
    },
  };
}

const noticeSchema = z.object({ kind: z.enum(['progress', 'stopped']), runId: z.string().nullable() });

export function redisBus(url: string, storeId: string): EventBus {
  checkRedisUrl(url);
  const killKey = `bullpen:${storeId}:killed`;
  // Apart, so that a worker, which needs only to hear of stops, is not woken by every step of every other.
  const channelOf = { stopped: `bullpen:${storeId}:notices`, progress: `bullpen:${storeId}:progress` };
  const commands = openConnection(url);
  // A subscribed connection takes no other commands.
  const notices = openConnection(url);
  const listeners = new Set<{ channels: string[]; hear(notice: Notice): void }>();
  const subscribe = (channels: string[]): Promise<unknown> => notices.call(() => notices.redis.subscribe(...channels));

  // If this fails, the connection has dropped again and the next 'ready' repeats it.
  notices.redis.on('ready', () => {
    for (const { channels } of listeners) subscribe(channels).catch(() => {});
  });
  notices.redis.on('message', (from: string, text: string) => {
    const hearers = [...listeners].filter(({ channels }) => channels.includes(from));
    const notice = hearers.length > 0 && noticeSchema.safeParse(jsonIn(text)).data;
    if (notice) for (const { hear } of hearers) hear(notice);
  });

  return {
    sharedCache: redisCache(commands),
    live: redisLive(commands, notices, storeId),
    isKilled: async () => (await commands.call(() => commands.redis.exists(killKey))) === 1,
    async setKilled(killed): Promise<void> {
      await commands.call<unknown>(() => (killed ? commands.redis.set(killKey, '1') : commands.redis.del(killKey)));
    },
    async announce(notice): Promise<void> {
      await commands.call(() => commands.redis.publish(channelOf[notice.kind], JSON.stringify(notice)));
    },
    async listen(hear, only): Promise<() => void> {
      const entry = { channels: only ? [channelOf[only]] : Object.values(channelOf), hear };
      await subscribe(entry.channels);
      listeners.add(entry);
      return () => void listeners.delete(entry);
    },
    async close(): Promise<void> {
      commands.close();
      notices.close();
    },
  };
}

/** The store, with a nudge after each write that adds to the log. A step's own nudge comes from the journal. */
export function withChangeNotices(store: Store, bus: () => EventBus | null): Store {
  const { runs, ledger, kill, events, modelCalls } = store;
  async function notified<T>(write: Promise<T>, runIds: () => string[]): Promise<T> {
    const result = await write;
    for (const runId of new Set(runIds()))
      bus()
        ?.announce({ kind: 'progress', runId })
        .catch(() => undefined);
    return result;
  }
  return {
    ...store,
    runs: { ...runs, create: (run, first) => notified(runs.create(run, first), () => [run.runId]) },
    kill: { ...kill, set: (to, event) => notified(kill.set(to, event), () => [event.runId]) },
    events: { ...events, append: (drafts) => notified(events.append(drafts), () => drafts.map(({ runId }) => runId)) },
    modelCalls: { ...modelCalls, end: (...call) => notified(modelCalls.end(...call), () => [call[0].runId]) },
    ledger: {
      ...ledger,
      transact<T>(scope: LedgerScope, change: (state: LedgerState) => LedgerChange<T>): Promise<T> {
        let runIds: string[] = [];
        const write = ledger.transact(scope, (state) => {
          const changed = change(state);
          runIds = (changed.events ?? []).map(({ runId }) => runId);
          return changed;
        });
        return notified(write, () => runIds);
      },
    },
  };
}
