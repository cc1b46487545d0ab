import { join } from 'node:path';
import { createRun } from '../src/app/runs/journal.js';
import { configSchema } from '../src/domain/config.js';
import { openPorts } from '../src/wiring/ports.js';
import { against, bullpen, inScratch, percentile, SILENT, timed } from './support.js';

const RUNS = 10_000;
const ROUNDS = 50;
const TARGET_MS = 100;

/** Each has its whole record and its first step. The list reads no step. */
async function store(folder: string): Promise<void> {
  const ports = await openPorts(join(folder, '.bullpen'), SILENT);
  const terms = { asOf: '2025-05-15', symbols: [], order: null, prompts: {}, config: configSchema.parse({}) };
  for (let number = 0; number < RUNS; number++) {
    const kind = number < 50 ? 'run' : 'analyze';
    await createRun(ports, { ...terms, runId: `run-${number}`, kind, path: join(folder, 'bullpen.yml') });
  }
  await ports.store.close();
}

const QUERIES = {
  'The first page of 50': '',
  'The last page': 'cursor=run-50',
  'A page of 500': 'limit=500',
  'A kind that only the oldest 50 have': 'kind=run',
  'A status that none has': 'kind=analyze&status=failed',
};

export const api = (): Promise<void> =>
  inScratch(async (folder) => {
    await store(folder);
    try {
      const [server, token] = JSON.parse(await bullpen(folder, ['up', '--detach', '--json'])).console.split('/#token=');
      const list = async (query: string): Promise<void> => {
        const response = await fetch(`${server}/api/runs?${query}`, { headers: { authorization: `Bearer ${token}` } });
        const reply = await response.json();
        if (!response.ok) throw new Error(JSON.stringify(reply));
      };
      console.log(`GET /api/runs with ${RUNS} stored runs, ${ROUNDS} requests each.`);
      for (const [label, query] of Object.entries(QUERIES)) {
        const times: number[] = [];
        for (let round = 0; round < ROUNDS; round++) times.push(await timed(() => list(query)));
        const [median, p95] = [percentile(times, 0.5), percentile(times, 0.95)];
        const verdict = `target ${TARGET_MS} ms: ${against(p95, TARGET_MS)}`;
        console.log(`${label}: median ${median.toFixed(1)} ms, p95 ${p95.toFixed(1)} ms (${verdict})`);
      }
    } finally {
      await bullpen(folder, ['down']);
    }
  });
