import { expect, test } from 'vitest';
import { scale } from './scale.js';

test('three workers finish every run while one is killed and PostgreSQL crashes and restarts', async () => {
  const seed = Number(process.env.TEST_SEED ?? 1);
  const report = await scale({ runs: 12, accounts: 6, seed, turn: 0, longestOutageMs: 1500 });
  expect(report.faults).toEqual([]);
  expect(Object.keys(report.strikes)).toHaveLength(3);
  expect(Object.keys(report.sent)).toEqual(['alpaca', 'kis', 'paper']);
}, 240_000);
