import { join } from 'node:path';
import { runStage } from '../src/activities/stage.js';
import { endRun } from '../src/app/runs/ending.js';
import { createRun, loadRun } from '../src/app/runs/journal.js';
import { configSchema } from '../src/domain/config.js';
import { NODE_NAMES, NODE_TARGETS_MS, STAGE_NAMES } from '../src/domain/runs/nodes.js';
import { openPorts } from '../src/wiring/ports.js';
import { runPipeline } from '../src/workflows/pipeline.js';
import { against, inScratch, percentile, SILENT, UNATTENDED, US, writeMarket } from './support.js';

const DAYS = US.calendar.between('2025-05-01', '2025-12-30').slice(0, 120);

/** Each node's time on each day, with its reads, its checkpoint and its events, and without Temporal. */
async function measure(folder: string, symbols: number): Promise<Map<string, number[]>> {
  const data = { source: 'files', path: await writeMarket(folder, symbols) };
  const config = configSchema.parse({ ...UNATTENDED, data });
  const ports = await openPorts(join(folder, `home-${symbols}`), SILENT);
  const times = new Map<string, number[]>();
  let turn: Promise<unknown> = Promise.resolve(); // One node at a time, so that none is charged for its neighbour.
  for (const asOf of DAYS) {
    const path = join(folder, 'bullpen.yml');
    await createRun(ports, { runId: asOf, asOf, kind: 'run', symbols: [], order: null, config, path, prompts: {} });
    const stages = STAGE_NAMES.map((name) => [
      name,
      () => {
        turn = turn.then(async () => {
          const start = performance.now();
          const { update } = await runStage(ports, asOf, name);
          times.set(name, [...(times.get(name) ?? []), performance.now() - start]);
          return update;
        });
        return turn;
      },
    ]);
    const outcome = await runPipeline({
      kind: 'run',
      nodes: Object.fromEntries(stages),
      askPerson: async () => 'reject',
    });
    await endRun(ports, (await loadRun(ports, asOf)).run, { outcome });
  }
  await ports.store.close();
  return times;
}

export async function nodes(): Promise<void> {
  const sizes = await inScratch(async (folder) => [await measure(folder, 60), await measure(folder, 600)]);
  console.log(`Milliseconds a node over ${DAYS.length} days, with no model; the first day parses the files.`);
  const row = (cells: (string | number)[]) =>
    cells.map((cell, i) => (i ? String(cell).padStart(10) : String(cell).padEnd(18))).join('');
  console.log(row(['', '60: p95', 'p99', '600: p95', 'p99', 'target p95']));
  for (const name of NODE_NAMES) {
    const at = (fraction: number): number[] => sizes.map((times) => percentile(times.get(name) ?? [], fraction));
    const [p95, p99] = [at(0.95), at(0.99)];
    const figures = p95.flatMap((value, size) => [value.toFixed(1), Number(p99[size]).toFixed(1)]);
    console.log(row([name, ...figures, NODE_TARGETS_MS[name], against(Math.max(...p95), NODE_TARGETS_MS[name])]));
  }
}
