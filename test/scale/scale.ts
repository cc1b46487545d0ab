import { setTimeout as sleep } from 'node:timers/promises';
import { residentMb, timed } from '../../bench/support.js';
import { type Dice, diceOf } from '../chaos/dice.js';
import { tally } from '../chaos/script.js';
import { openRig, type Rig } from '../durability/rig.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { openAccounts } from './accounts.js';
import { memoryTrend } from './judge.js';
import { measurePace, ratioOf } from './pace.js';
import { openTraffic, type Traffic } from './traffic.js';
import { verdictOn } from './verdict.js';

export interface Size {
  /** Those under faults. */
  runs: number;
  accounts: number;
  seed: number;
  /** The runs in each turn beside the floor, before the faults begin. Zero leaves that out. */
  turn: number;
  longestOutageMs: number;
}

type Worker = Rig['worker'];

const FOLDERS = ['first', 'second', 'third'];
/** In turn. A worker that is killed with PostgreSQL has to start while it is down. The first is never killed. */
const STRIKES: { workers: number[]; postgres?: 'clean' | 'crash' }[] = [
  { workers: [1], postgres: 'crash' },
  { workers: [], postgres: 'clean' },
  { workers: [2] },
  { workers: [], postgres: 'crash' },
  { workers: [1, 2] },
];
const RUNS_A_STRIKE = 25;
const MEMORY_SAMPLES = 100;

function openArena(workers: Worker[], postgres: Postgres, dice: Dice, longestOutageMs: number) {
  const [done, faults]: string[][] = [[], []];
  let count = 0;
  const checkAlive = () => workers.every(({ isAlive }) => isAlive()) || faults.push('a worker ended by itself');
  async function strike() {
    const { workers: victims, postgres: how } = STRIKES[count++ % STRIKES.length];
    await sleep(dice.next() * 300);
    checkAlive();
    done.push(...victims.map(() => 'kills of a worker'), ...(how ? [`${how} restarts of PostgreSQL`] : []));
    const outage = how && postgres.stop(how).then(() => sleep(longestOutageMs * (0.25 + 0.75 * dice.next())));
    await Promise.all([outage?.then(postgres.start), ...victims.map((index) => workers[index].startStock())]);
  }
  return { done, faults, strike, checkAlive };
}

/** Strikes as runs close, and not by the clock, so that each finds runs under way on a machine of any speed. */
async function underFaults(traffic: Traffic, runs: number, strike: () => Promise<void>, survivor: Worker) {
  const samplesMb: number[] = [];
  const gap = Math.min(RUNS_A_STRIKE, Math.ceil(runs / 3));
  let closed = 0;
  let striking = Promise.resolve();
  let failure: unknown;
  const ms = await timed(() =>
    traffic.play(runs, () => {
      if (closed % Math.ceil(runs / MEMORY_SAMPLES) === 0) samplesMb.push(residentMb(Number(survivor.pid())));
      if (closed++ % gap !== 0 || runs - closed < gap) return;
      striking = striking.then(strike).catch((error) => {
        failure ??= error;
      });
    }),
  );
  await striking;
  if (failure) throw failure;
  return { perSecond: runs / (ms / 1000), memory: memoryTrend(samplesMb) };
}

/** The seed fixes the races and the outages. Real processes keep their own time, so no two runs are the same. */
export async function scale(size: Size, say = (_news: string) => {}) {
  const postgres = await startPostgres({ fsync: true });
  process.env.DATABASE_URL = await postgres.database();
  const rig = await openRig({});
  const accounts = await openAccounts(rig, size.accounts, FOLDERS);
  const traffic = openTraffic(rig, accounts, diceOf(size.seed));
  try {
    const workers = FOLDERS.map(rig.workerIn);
    await Promise.all(workers.map(({ startStock }) => startStock()));
    const processes = {
      workers: workers.map(({ pid }) => pid()),
      PostgreSQL: [postgres.pid()],
      Temporal: [rig.temporal.pid()],
      'the driver and the fakes': [process.pid],
    };
    const pace = size.turn > 0 ? await measurePace(rig, traffic, size.turn, processes) : null;
    say(`${pace ? `Throughput is ${ratioOf(pace).toFixed(2)} of the floor's. ` : ''}The faults begin`);
    const arena = openArena(workers, postgres, diceOf(size.seed + 1), size.longestOutageMs);
    const strike = () => arena.strike().then(() => say(`${arena.done.length} kills and restarts`));
    const struck = await underFaults(traffic, size.runs, strike, workers[0]);
    const atBrokers = async () =>
      (await rig.ports.store.ledger.orders({ unended: true })).filter((one) => one.watched && one.purpose !== 'stop');
    await rig.wait(async () => (await atBrokers()).length === 0, 'the last orders to end');
    arena.checkAlive();
    const verdict = await verdictOn(rig, accounts, traffic);
    return { ...verdict, ...struck, pace, strikes: tally(arena.done), faults: [...arena.faults, ...verdict.faults] };
  } finally {
    await traffic.stop();
    await Promise.all([rig.close(), ...accounts.map(({ close }) => close())]);
    await postgres.close();
  }
}
