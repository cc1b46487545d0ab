import { existsSync, readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { runFloor, startFloorWorker } from '../../bench/floor/start.js';
import { timed } from '../../bench/support.js';
import type { Rig } from '../durability/rig.js';
import { AT_ONCE, type Traffic } from './traffic.js';

/** By what they are, the ids of some processes. */
export type Processes = Record<string, (number | undefined)[]>;

const TICKS_A_SECOND = 100;
const TURNS = 3;

/** Of a process and its children, living or ended. Zero for one that has just gone. */
function cpuSeconds(pid: number | string | undefined): number {
  try {
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15);
    const children = pid === process.pid ? '' : readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8');
    const below = children.split(' ').filter(Boolean).map(cpuSeconds);
    const own = ticks.slice(0, pid === process.pid ? 2 : 4).map((count) => Number(count) / TICKS_A_SECOND);
    return [...own, ...below].reduce((sum, seconds) => sum + seconds);
  } catch {
    return 0;
  }
}

/** Adds up the time and the CPU time of several turns. */
function meter(processes: Processes) {
  const cpu: Record<string, number> = {};
  const seconds: number[] = [];
  function read(sign: number) {
    for (const [name, pids] of existsSync('/proc/self/stat') ? Object.entries(processes) : []) {
      cpu[name] = pids.reduce((sum: number, pid) => sum + sign * cpuSeconds(pid), cpu[name] ?? 0);
    }
  }
  return {
    async turn(work: () => Promise<unknown>) {
      read(-1);
      seconds.push((await timed(work)) / 1000);
      read(1);
    },
    result: (runs: number) => ({
      perSecond: (runs * seconds.length) / seconds.reduce((sum, one) => sum + one),
      turns: seconds.map((one) => runs / one),
      cpuPerRun: Object.entries(cpu).map(([name, total]) => [name, total / runs / seconds.length] as const),
    }),
  };
}

/** With no fault, turns of so many runs and of as many floors, each on as many workers, after one turn to warm up. */
export async function measurePace(rig: Rig, traffic: Traffic, runs: number, processes: Processes) {
  const floorWorkers = await Promise.all(processes.workers.map(() => startFloorWorker(rig.temporal.address)));
  const limit = pLimit(AT_ONCE);
  let serial = 0;
  const floors = () => Promise.all(Array.from({ length: runs }, () => limit(runFloor, rig.client, String(serial++))));
  try {
    await traffic.play(runs);
    await floors();
    const [ours, floor] = [meter(processes), meter({ ...processes, workers: floorWorkers.map(({ pid }) => pid) })];
    for (let turn = 0; turn < TURNS; turn++) {
      await ours.turn(() => traffic.play(runs));
      await floor.turn(floors);
    }
    return { runs, ours: ours.result(runs), floor: floor.result(runs) };
  } finally {
    for (const worker of floorWorkers) worker.kill('SIGKILL');
  }
}

export const ratioOf = ({ ours, floor }: Awaited<ReturnType<typeof measurePace>>) => ours.perSecond / floor.perSecond;
