// Commits events to a home from a process of its own. Each holds the time just before its transaction.
import { setTimeout as sleep } from 'node:timers/promises';
import { draftEvent } from '../src/domain/runs/event.js';
import { redisBus } from '../src/platform/redis/bus.js';
import { openPorts } from '../src/wiring/ports.js';
import { SILENT } from './support.js';

const [home = '', count, redisUrl] = process.argv.slice(2);
const ports = await openPorts(home, SILENT);
if (redisUrl) ports.bus = redisBus(redisUrl, ports.store.id);
const scope = { runId: `bench-${process.pid}`, projectId: 'bench', market: 'us' } as const;
for (let number = 0; number < Number(count); number++) {
  await ports.store.events.append([draftEvent(scope, 'bench', 'MARK', { atMs: Date.now() }, String(number))]);
  await sleep(47);
}
await Promise.all([ports.bus?.close(), ports.store.close()]);
