import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { AppContext } from '../src/app/context.js';
import { addToken } from '../src/app/operations/tokens.js';
import { serverSchema } from '../src/domain/access.js';
import { redisBus } from '../src/platform/redis/bus.js';
import { createApp, listen } from '../src/server/app.js';
import { openApp } from '../src/wiring/app.js';
import { framesIn } from '../test/support/event-stream.js';
import { startRedis } from '../test/support/servers.js';
import { against, inScratch, percentile } from './support.js';

const [CLIENTS, EVENTS, TARGET_MS] = [100, 200, 250];
const WRITER = fileURLToPath(new URL('streams-writer.ts', import.meta.url));

async function delaysAt(response: Response): Promise<number[]> {
  const delays: number[] = [];
  for await (const { event, data = '' } of framesIn(response)) {
    if (event === 'custom' && delays.push(Date.now() - JSON.parse(data).data.payload.atMs) === EVENTS) return delays;
  }
  throw new Error(`A client got ${delays.length} of ${EVENTS} events (HTTP ${response.status}).`);
}

async function measure(app: AppContext, name: string, redisUrl = ''): Promise<string> {
  const { token } = await addToken(app, name, 'viewer');
  const server = await listen(createApp(app, serverSchema.parse({})), '127.0.0.1', 0);
  try {
    const request = { headers: { authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(120_000) };
    const connect = () => fetch(`http://127.0.0.1:${server.port}/api/events?mode=custom`, request);
    const clients = await Promise.all(Array.from({ length: CLIENTS }, connect));
    const args = [...process.execArgv, WRITER, app.home, String(EVENTS), redisUrl];
    const [seen] = await Promise.all([Promise.all(clients.map(delaysAt)), promisify(execFile)(process.execPath, args)]);
    const slowest = Array.from({ length: EVENTS }, (_, index) => Math.max(...seen.map((delays) => delays[index] ?? 0)));
    const [median, p95] = [percentile(slowest, 0.5), percentile(slowest, 0.95)];
    return `median ${median} ms, p95 ${p95} ms (target ${TARGET_MS}: ${against(p95, TARGET_MS)})`;
  } finally {
    await server.close();
  }
}

export async function streams(): Promise<void> {
  console.log(`From before an event's commit in another process until the last of ${CLIENTS} clients has it.`);
  console.log(`${EVENTS} events, about 20 a second. The clients share the server's process.`);
  await inScratch(async (cwd) => {
    process.env.BULLPEN_HOME = join(cwd, '.bullpen');
    const app = await openApp({ cwd }, () => {}).finally(() => delete process.env.BULLPEN_HOME);
    const redis = await startRedis();
    try {
      console.log(`No Redis: ${await measure(app, 'polling')}`);
      app.ports.bus = redisBus(redis.url, app.ports.store.id);
      console.log(`With Redis: ${await measure(app, 'nudged', redis.url)}`);
    } finally {
      await app.close();
      await redis.stop();
    }
  });
}
