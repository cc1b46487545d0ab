import { z } from 'zod';
import type { Beacon, Notice } from '../../ports/beacon.js';
import { jsonIn } from '../json.js';
import { redisCommons } from './commons.js';
import { openLine } from './line.js';
import { redisLive } from './live.js';
import { checkRedisUrl } from './url.js';

type Listener = (notice: Notice) => void;

const noticeSchema = z.object({ kind: z.enum(['progress', 'stopped']), runId: z.string().nullable() });

export function redisBeacon(url: string, storeId: string): Beacon {
  checkRedisUrl(url);
  const killKey = `bullpen:${storeId}:killed`;
  const channel = `bullpen:${storeId}:notices`;
  const commands = openLine(url);
  // A subscribed connection takes no other commands.
  const notices = openLine(url);
  const listeners = new Set<Listener>();
  const subscribe = (): Promise<unknown> => notices.call(() => notices.redis.subscribe(channel));

  // If this fails, the connection has dropped again and the next 'ready' repeats it.
  notices.redis.on('ready', () => subscribe().catch(() => {}));
  notices.redis.on('message', (from: string, text: string) => {
    const notice = from === channel && noticeSchema.safeParse(jsonIn(text)).data;
    if (notice) for (const listener of listeners) listener(notice);
  });

  return {
    commons: redisCommons(commands),
    live: redisLive(commands, notices, storeId),
    isKilled: async () => (await commands.call(() => commands.redis.exists(killKey))) === 1,
    async setKilled(killed): Promise<void> {
      await commands.call<unknown>(() => (killed ? commands.redis.set(killKey, '1') : commands.redis.del(killKey)));
    },
    async announce(notice): Promise<void> {
      await commands.call(() => commands.redis.publish(channel, JSON.stringify(notice)));
    },
    async listen(listener): Promise<() => void> {
      await subscribe();
      // Wrapped, so that one function can listen twice and be stopped once.
      const entry: Listener = (notice) => listener(notice);
      listeners.add(entry);
      return () => void listeners.delete(entry);
    },
    async close(): Promise<void> {
      commands.close();
      notices.close();
    },
  };
}
