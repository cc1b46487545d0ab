// npm run scale -- [--runs N] [--accounts N] [--seed N]
import { beginScript, elapsed, endScript, listed } from '../chaos/script.js';
import { ratioOf } from './pace.js';
import { scale } from './scale.js';
import { AT_ONCE } from './traffic.js';

/** With fewer, a worker's heap and its cache of workflows are still filling, and a turn is mostly its start and end. */
const RUNS_TO_JUDGE = 500;
const LEAST_RATIO = 0.5;
/** The data has about 240 days, and the turns beside the floor take some of them. */
const MOST_RUNS_AN_ACCOUNT = 125;

const { runs, accounts, seed } = await beginScript('scale', { runs: 1000, accounts: 50, seed: 1 });
if (runs > accounts * MOST_RUNS_AN_ACCOUNT) {
  console.error(
    `The data has too few days for ${runs} runs. Pass --accounts ${Math.ceil(runs / MOST_RUNS_AN_ACCOUNT)} or more.`,
  );
  process.exit(2);
}
const size = { runs, accounts, seed, turn: Math.ceil(runs / 5), longestOutageMs: 6000 };
const { pace, memory, ...report } = await scale(size, (news) => console.error(`${news} after ${elapsed()}`));
if (pace === null) throw new Error('The pace was not measured.');

function paceOf({ perSecond, turns, cpuPerRun }: NonNullable<typeof pace>['ours']) {
  const cpu = cpuPerRun.map(([name, seconds]) => `${name} ${seconds.toFixed(3)}`).join(', ') || 'unknown';
  return `${perSecond.toFixed(2)} a second (${turns.map((rate) => rate.toFixed(2)).join(', ')}); CPU seconds each: ${cpu}`;
}

const ratio = ratioOf(pace);
console.log(`Seed ${seed}, ${elapsed()}
Accounts: ${listed(report.accounts)}
Runs: ${listed(report.outcomes)}
  under faults: ${runs}; racing another on one account: ${report.racing}
Faults made: ${listed(report.strikes)}
Orders sent: ${listed(report.sent)}
Limits that bound, in a plan: ${listed(report.bound.inPlans)}
  at the claim: ${listed(report.bound.atClaims)}
Audited: ${report.events} events
The worker that was never killed, by quarter: ${memory.quarters.map(Math.round).join(', ')} MB; peak ${Math.round(memory.peak)} MB
Throughput, ${AT_ONCE} at once, in turns of ${pace.runs}: ${ratio.toFixed(2)} of the floor's (target ${LEAST_RATIO})
  runs: ${paceOf(pace.ours)}
  twelve no-ops: ${paceOf(pace.floor)}
  runs under faults: ${report.perSecond.toFixed(2)} a second`);

const missed = [
  ...(memory.flat ? [] : ['memory is not flat']),
  ...(ratio >= LEAST_RATIO ? [] : ['throughput is under its target']),
];
if (runs < RUNS_TO_JUDGE) console.log(`Memory and throughput are judged only from ${RUNS_TO_JUDGE} runs.`);
endScript([...report.faults, ...(runs < RUNS_TO_JUDGE ? [] : missed)]);
