import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/platform/store/index.js';
import { startPostgres } from '../support/postgres.js';
import { scratch } from '../support/scratch.js';
import * as sabotage from './sabotage.js';
import { describeFailure, simulate, traceOf } from './simulate.js';

const EXERCISED = [
  ...['stop dropped', 'stop filled', 'reason: stop-moved', 'reason: make-way', 'reason: stop-loss'],
  ...['transfer', 'dividend', 'split'].map((what) => `event: ${what}`),
  ...['drop-request', 'drop-reply', 'late-request', 'late-reply', 'fail-after', 'throttle'].map(
    (fault) => `send: ${fault}`,
  ),
  ...['filled', 'cancelled', 'expired', 'rejected', 'unknown'].map((status) => `claimed: ${status}`),
  ...['plan', 'manual', 'exit', 'flatten', 'stop'].map((purpose) => `claimed for: ${purpose}`),
  ...['not-approved', 'kill-switch', 'cash', 'position-cap', 'gross-exposure', 'no-short-sale'].map(
    (rule) => `reason: ${rule}`,
  ),
  ...['sent again', 'overlapping attempt', 'crash', 'stall', 'store fault', 'Redis down', 'market closed at first'],
  ...[
    'partly filled',
    'fill racing a cancel',
    'failed cancel',
    'look-alike',
    'kill with orders out',
    'kill during a send',
  ],
];

test('under 1,000 seeds of faults the books of the broker show no broken promise', async () => {
  const { counts, failures } = await simulate(1, 1000);
  expect(failures.map(describeFailure)).toEqual([]);
  expect(EXERCISED.filter((what) => !counts[what])).toEqual([]);
  expect(counts['at the broker']).toBeGreaterThan(2000);
  expect(counts['claimed: unknown'] / counts.claimed).toBeLessThan(0.1);
  expect((counts['look-alike taken for ours'] ?? 0) / counts.claimed).toBeLessThan(0.01);
}, 600_000);

test.each([13214, 13900, 15580, 18426, 24582])(
  'seed %i: a sale behind a stop that needs a person ends, and a deposit counts as cash',
  async (seed) => expect((await traceOf(seed)).failures.map(describeFailure)).toEqual([]),
);

test.each([
  [54337, 'an order that a look-alike displaced is itself taken for a later one'],
  [75804, "a dividend is delivered when the only shares left are the owner's"],
  [39622, 'a late row does not wait for cash that passed for a correction of fees'],
])('seed %i: %s', async (seed) => expect((await traceOf(seed)).failures.map(describeFailure)).toEqual([]));

test('the same holds on SQLite, where each seed takes the very same course', async () => {
  const folder = scratch();
  for (let seed = 1; seed <= 30; seed++) {
    const onDisk = await traceOf(seed, { store: () => openStore(join(folder, `${seed}.db`)) });
    expect(onDisk.failures.map(describeFailure)).toEqual([]);
    expect(onDisk).toEqual(await traceOf(seed));
  }
});

test('the same holds on PostgreSQL', async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.close);
  for (let seed = 1; seed <= 10; seed++) {
    const traced = await traceOf(seed, { store: async () => openStore({ url: await postgres.database() }) });
    expect(traced.failures.map(describeFailure)).toEqual([]);
    expect(traced).toEqual(await traceOf(seed));
  }
});

test.each([
  ['noClaim', 'duplicate', sabotage.noClaim],
  ['freshKeys', 'duplicate', sabotage.freshKeys],
  ['forgedApproval', 'approval', sabotage.forgedApproval],
  ['claimBlindToKill', 'kill', sabotage.claimBlindToKill],
  ['lostCancels', 'kill', sabotage.lostCancels],
  ['noWaitForStop', 'limit', sabotage.noWaitForStop],
  ['noReservations', 'limit', sabotage.noReservations],
  ['cancelsEverything', 'owner', sabotage.cancelsEverything],
  ['lostFills', 'ledger', sabotage.lostFills],
])('with the sabotage %s, the judge finds a breach of the rule "%s"', async (name, rule, wrapped) => {
  const breaks = async (seed: number, setup = {}) =>
    (await simulate(seed, 1, setup)).failures.some((failure) => failure.rule === rule);
  // The race with a kill is rare, so its search starts near a seed that has it.
  const first = name === 'claimBlindToKill' ? 1390 : 1;
  let seed = first;
  while (seed < first + 1000 && !(await breaks(seed, { sabotage: wrapped }))) seed++;
  expect(seed).toBeLessThan(first + 1000);
  expect(await breaks(seed)).toBe(false);
});
