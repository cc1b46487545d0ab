import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import Libsql from 'libsql';
import { expect, test } from 'vitest';
import { openStore } from '../../../src/platform/store/index.js';
import { account } from '../../risk/fixtures.js';
import { testPorts } from '../../support/ports.js';
import { scratch } from '../../support/scratch.js';
import { event, start } from './fixtures.js';

function edit(home: string, statement: string) {
  const db = new Libsql(join(home, 'bullpen.db'));
  db.exec(statement);
  db.close();
}

test.each([
  ['event 2 was altered', `update events set envelope = replace(envelope, '"n":2', '"n":9')`],
  ['event 2 is missing', 'delete from events where seq = 2'],
  ['the log should hold 3 events and holds 2', 'delete from events where seq = 3'],
  ['event 2 was filed under another run or key', "update events set run_id = 'x' where seq = 2"],
])('verification finds that %s', async (fault, statement) => {
  const home = scratch();
  const { events } = (await testPorts(home)).store;
  await events.append([event(1), event(2), event(3)]);
  edit(home, statement);
  expect((await events.verify(() => {})).fault).toBe(fault);
});

test('a change whose event cannot be written is not made', async () => {
  const { ledger } = (await testPorts()).store;
  const change = { account: account(), events: [event(1, { n: 1n })], result: null };
  await expect(ledger.transact({ accountId: account().id }, () => change)).rejects.toThrow('BigInt');
  expect(await ledger.accounts()).toEqual([]);
});

test('a reopened home keeps its id, its runs and its kill switch; a new home has its own', async () => {
  const home = scratch();
  const first = await testPorts(home);
  const kill = { id: 'k', by: 'Ann', reason: null, atMs: 1 };
  await start(first);
  await first.store.kill.set(kill, event(1));
  const [again, other] = [(await testPorts(home)).store, (await testPorts()).store];
  expect([again.id, await again.kill.get(), (await again.runs.list({ limit: 9 })).length]).toEqual([
    first.store.id,
    kill,
    1,
  ]);
  expect(other.id).not.toBe(again.id);
});

test('a store that is too new, or is no database, is refused with the cure', async () => {
  const home = scratch({ 'other.db': 'not a database'.repeat(99) });
  await testPorts(home);
  edit(home, "update meta set value = '999' where name = 'version'");
  await expect(openStore(join(home, 'bullpen.db'))).rejects.toThrow(/version 999.*Upgrade Bullpen/);
  await expect(openStore(join(home, 'other.db'))).rejects.toThrow(/damaged.*backup/);
});

test('runs from a store of version 4 are found by kind and thread', async () => {
  const home = scratch();
  await start(await testPorts(home));
  const indexes = ['thread', 'kind', 'status'].map((name) => `drop index runs_by_${name};`).join('');
  edit(home, `${indexes} alter table runs drop column kind; alter table runs drop column thread_id`);
  edit(home, 'alter table blobs drop column put_seq; alter table blobs drop column base');
  edit(home, "update meta set value = '4' where name = 'version'");
  const { runs } = (await testPorts(home)).store;
  expect(await runs.list({ limit: 9, kinds: ['run'], threadId: 'r' })).toHaveLength(1);
});

test('three processes that open a new home and order at once stay within the limits, and share a common run', async () => {
  const home = scratch();
  const script = fileURLToPath(new URL('claimant.ts', import.meta.url));
  await Promise.all(
    [0, 1, 2].map((n) => promisify(execFile)(process.execPath, ['--import', 'tsx', script, home, String(n)])),
  );
  const { store } = await testPorts(home);
  const claimed = (await store.ledger.orders({})).filter(({ claimedAtMs }) => claimedAtMs !== null);
  expect(claimed).toHaveLength(5);
  expect(claimed.filter(({ runId }) => runId === 'common')).toHaveLength(1);
  expect((await store.events.verify(() => {})).fault).toBeNull();
});
