import * as z from 'zod';
import type { Beacon, Notice } from '../../ports/beacon.js';
import { jsonIn } from '../json.js';
import { redisCommons } from './commons.js';
import { openLine } from './line.js';
import { redisLive } from './live.js';
import { checkRedisUrl } from './url.js';

const noticeSchema = z.object({ kind: z.enum(['progress', 'stopped']), runId: z.string().nullable() });

export function redisBeacon(url: string, storeId: string): Beacon {
  checkRedisUrl(url);
  const killKey = `bullpen:${storeId}:killed`;
  // Apart, so that a worker, which needs only to hear of stops, is not woken by every step of every other.
  const channelOf = { stopped: `bullpen:${storeId}:notices`, progress: `bullpen:${storeId}:progress` };
  const commands = openLine(url);
  // A subscribed connection takes no other commands.
  const notices = openLine(url);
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
    commons: redisCommons(commands),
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
