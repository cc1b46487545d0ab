import * as z from 'zod';
import type { LiveItem, LiveMode } from '../../domain/run/stream.js';
import type { Live } from '../../ports/beacon.js';
import { jsonIn } from '../json.js';
import type { Line } from './line.js';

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
export function redisLive(commands: Line, feed: Line, storeId: string): Live {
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
