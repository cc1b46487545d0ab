import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { TASK_QUEUE, WORKFLOW_TYPE } from '../src/domain/runs/workflow-contract.js';
import { runFloor, startFloorWorker } from './floor/start.js';
import { against, bullpen, inScratch, percentile, residentMb, timed, UNATTENDED, US, writeMarket } from './support.js';

const WARM_UP = 10;
const DAYS = US.calendar.between('2025-05-01', '2025-12-30').slice(0, WARM_UP + 40);

async function configure(folder: string, symbols: number): Promise<void> {
  const data = { source: 'files', path: await writeMarket(folder, symbols) };
  // Its workflows are started with no proof, so each plan would otherwise wait for a person.
  const server = { trustTemporal: true };
  writeFileSync(join(folder, 'bullpen.yml'), JSON.stringify({ ...UNATTENDED, data, server }));
}

/** Runs and floors take turns on one server, so that both meet the same load. */
async function warm(folder: string, symbols: number): Promise<void> {
  await configure(folder, symbols);
  const { temporal, pids } = JSON.parse(await bullpen(folder, ['up', '--detach', '--json']));
  const floorWorker = await startFloorWorker(temporal);
  try {
    const connection = await Connection.connect({ address: temporal });
    const client = new Client({ connection });
    const runs: number[] = [];
    const floors: number[] = [];
    let peakMb = 0;
    for (const asOf of DAYS) {
      runs.push(
        await timed(() =>
          client.workflow.execute(WORKFLOW_TYPE, { workflowId: asOf, taskQueue: TASK_QUEUE, args: [{ asOf }] }),
        ),
      );
      floors.push(await timed(() => runFloor(client, asOf)));
      peakMb = Math.max(peakMb, residentMb(pids.worker));
    }
    await connection.close();
    const [run, floor] = [percentile(runs.slice(WARM_UP), 0.5), percentile(floors.slice(WARM_UP), 0.5)];
    const target = symbols === 60 ? ` (target 2×: ${against(run / floor, 2)})` : '';
    console.log(
      `${symbols} symbols, warm: ${run.toFixed(0)} ms a run, ${floor.toFixed(0)} ms for twelve no-ops, ${(run / floor).toFixed(2)}×${target}`,
    );
    console.log(
      `${symbols} symbols, worker: at most ${peakMb.toFixed(0)} MB resident (target 500: ${against(peakMb, 500)})`,
    );
  } finally {
    floorWorker.kill('SIGKILL');
    await bullpen(folder, ['down']);
  }
}

async function cold(folder: string): Promise<number> {
  await configure(folder, 60);
  return timed(() => bullpen(folder, ['run', '--as-of', '2025-05-15']));
}

export async function wholeRun(): Promise<void> {
  console.log(`Medians of ${DAYS.length - WARM_UP} consecutive days, from starting the workflow to its result.`);
  for (const symbols of [60, 600]) await inScratch((folder) => warm(folder, symbols));
  const colds: number[] = [];
  for (let round = 0; round < 5; round++) colds.push(await inScratch(cold));
  const seconds = percentile(colds, 0.5) / 1000;
  console.log(
    `60 symbols, cold command in a new home: ${seconds.toFixed(1)} s, the median of 5 (target 6: ${against(seconds, 6)})`,
  );
}
