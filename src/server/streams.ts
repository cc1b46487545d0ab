import * as z from 'zod';
import type { StreamItem } from '../app/streams/items.js';
import { openStream, type Stream } from '../app/streams/stream.js';
import { type Route, route } from './route.js';

/** How often a stream shows that it is alive. The guard checks the token as that goes out. */
const BEAT_MS = 2000;

const frames = new WeakMap<StreamItem, Uint8Array>();

/** Made once for all clients. JSON has no line break, so no text can end its frame early. */
function frameOf(item: StreamItem): Uint8Array {
  const id = item.id === null ? '' : `id: ${item.id}\n`;
  const frame = frames.get(item) ?? Buffer.from(`${id}event: ${item.mode}\ndata: ${JSON.stringify(item)}\n\n`);
  frames.set(item, frame);
  return frame;
}

/** Takes an item only when the socket has room for it, so a slow client's backlog stays where it is bounded. */
function bodyOf({ from, items, over, close }: Stream): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start(out): void {
      const beat = setInterval(() => {
        if (Number(out.desiredSize) > 0) out.enqueue(Buffer.from(': alive\n\n'));
      }, BEAT_MS);
      over.addEventListener('abort', () => {
        clearInterval(beat);
        // A polite end would wait behind what a stalled client has not read, and keep its socket open.
        if (Number(out.desiredSize) > 0) out.close();
        else out.error('A stream was dropped: its client had stopped reading.');
      });
      out.enqueue(Buffer.from(`retry: 1000\nid: ${from}\nevent: ready\ndata: {}\n\n`));
    },
    async pull(out): Promise<void> {
      const { value } = await items.next().catch(() => ({ value: close() }));
      if (value && !over.aborted) out.enqueue(frameOf(value));
    },
    cancel: close,
  });
}

export const streamRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/events',
    role: 'viewer',
    summary: 'Server-sent events: one run from its start, or the whole home from now',
    query: z.strictObject({
      mode: z
        .string()
        .default('updates')
        .describe('Any of updates, values, messages, custom, checkpoints, tasks and debug, with commas between them'),
      runId: z.string().optional(),
    }),
    headers: z.object({ 'last-event-id': z.string().optional() }),
    reply: 'text/event-stream',
    async handle({ app, query, headers, request }): Promise<Response> {
      const after = headers['last-event-id'] || undefined;
      const stream = await openStream(app, { modes: query.mode.split(','), runId: query.runId, after });
      // Nobody would read such a body, or cancel it.
      const unread = request.signal.aborted || request.method === 'HEAD';
      if (unread) stream.close();
      request.signal.addEventListener('abort', stream.close);
      const body = unread ? null : bodyOf(stream);
      return new Response(body, { headers: { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' } });
    },
  }),
];
