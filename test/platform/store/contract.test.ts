import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { endRun } from '../../../src/app/runs/ending.js';
import { commit, latest, loadRun } from '../../../src/app/runs/journal.js';
import { sha256 } from '../../../src/domain/digest.js';
import type { Order } from '../../../src/domain/orders/order.js';
import type { ModelCall } from '../../../src/domain/team/call.js';
import type { Memory } from '../../../src/domain/team/memory.js';
import { memoryStore } from '../../../src/platform/in-memory-store/index.js';
import { openStore } from '../../../src/platform/store/index.js';
import { portsOn } from '../../../src/wiring/ports.js';
import { account, buy, order, SESSION } from '../../risk/fixtures.js';
import { marketFiles } from '../../support/market.js';
import { runPlainly, testPorts } from '../../support/ports.js';
import { startPostgres } from '../../support/postgres.js';
import { scratch } from '../../support/scratch.js';
import { event, start } from './fixtures.js';

const inMemory = async () => portsOn(memoryStore(), { info() {}, warn() {} });
const postgres = await startPostgres();
afterAll(postgres.close);

async function onPostgres() {
  const store = await openStore({ url: await postgres.database() });
  onTestFinished(store.close);
  return portsOn(store, { info() {}, warn() {} });
}

const keysOf = (orders: Order[]) => orders.map(({ key }) => key).join('');

describe.each([
  ['SQLite', () => testPorts()],
  ['PostgreSQL', onPostgres],
  ['memory', inMemory],
])('the %s store', (_name, open) => {
  test('the first write of a run and of a step wins', async () => {
    const ports = await open();
    expect([await start(ports), await start(ports, '2025-05-16')]).toEqual([true, false]);
    const steps = await Promise.all(
      [1, 2].map((n) => commit(ports, 'r', 'node', { update: { universe: [`S${n}`] }, events: [event(n)] })),
    );
    expect(steps[1]).toEqual(steps[0]);
    expect(latest(await loadRun(ports, 'r'))).toMatchObject({
      step: 1,
      working: { asOf: '2025-05-15', universe: steps[0]?.update.universe },
    });
    expect(await ports.store.events.ofRun('r')).toHaveLength(2);
  });

  test('runs are listed from a cursor, and by status, kind and thread', async () => {
    const ports = await open();
    for (const runId of 'abc') await start(ports, undefined, runId);
    await endRun(ports, (await loadRun(ports, 'b')).run, { outcome: 'held' });
    const list = async (filter: object) =>
      (await ports.store.runs.list({ limit: 9, ...filter })).map(({ run }) => run.runId).join('');
    const filters = [{ before: 'c' }, { before: 'z' }, { before: 'b', status: 'running' }, { status: 'succeeded' }];
    expect(await Promise.all(filters.map(list))).toEqual(['ba', '', 'a', 'b']);
    expect(await Promise.all([{ kinds: ['run'] }, { kinds: ['fork'] }, { threadId: 'a' }].map(list))).toEqual([
      'cba',
      '',
      'a',
    ]);
  });

  test('a refused checkpoint leaves the last good one, and no event', async () => {
    const ports = await open();
    await start(ports);
    const good = await loadRun(ports, 'r');
    const update = { universe: [Number.NaN as never] };
    await expect(commit(ports, 'r', 'node', { update, events: [event(1)] })).rejects.toMatchObject({
      code: 'bad_checkpoint',
    });
    expect(await loadRun(ports, 'r')).toEqual(good);
    expect(await ports.store.events.ofRun('r')).toHaveLength(1);
  });

  test('an event is logged once per key, within a write, across its pages and across writes', async () => {
    const { events } = (await open()).store;
    await events.append([event(0), event(0, {}), ...Array.from({ length: 600 }, (_, n) => event(n))]);
    await events.append([event(0, {})]);
    expect(await events.verify(() => {})).toMatchObject({ events: 600, fault: null });
    expect((await events.ofRun('r'))[0]).toMatchObject({ payload: { n: 0 }, ts: expect.stringMatching(/\+09:00$/) });
  });

  test('runs are listed newest first, and one that has ended waits to be woken until it is closed', async () => {
    const ports = await open();
    const { runs, ledger } = ports.store;
    for (const runId of ['a', 'b', 'c']) await start(ports, undefined, runId);
    await endRun(ports, (await loadRun(ports, 'b')).run, { outcome: 'held' });
    expect(await runs.list({ limit: 2 })).toMatchObject([
      { run: { runId: 'c' }, outcome: null },
      { status: 'succeeded', outcome: 'held' },
    ]);
    expect((await runs.list({ limit: 9, unfinished: true })).map(({ run }) => run.runId)).toEqual(['c', 'a']);
    expect((await ledger.read({ accountId: '', runId: 'b' })).run.ended).toBe(true);
    expect(await runs.toWake()).toEqual(['b']);
    await runs.markClosed('b');
    expect(await runs.toWake()).toEqual([]);
  });

  test.each([
    ['approve', 'd'],
    ['reject', null],
  ] as const)('after the answer %s, the ledger sees the digest %s', async (decision, approvedDigest) => {
    const ports = await open();
    await start(ports);
    const approval = { digest: 'd', reasons: [], expiresAt: '' };
    await commit(ports, 'r', 'approval', { update: { approval }, status: 'awaiting_human', events: [] });
    await commit(ports, 'r', 'answer', {
      update: { answer: { decision, by: 'Ann', reason: null } },
      status: 'running',
      events: [],
    });
    expect((await ports.store.ledger.read({ accountId: '', runId: 'r' })).run).toEqual({
      ended: false,
      approvedDigest,
    });
  });

  test('an ended order leaves the state when the account reaches its day, unless it is asked for', async () => {
    const { ledger } = (await open()).store;
    const accountId = account().id;
    const write = (change: object) => ledger.transact({ accountId }, () => ({ ...change, result: null }));
    const one = (key: string, more: Partial<Order>) =>
      order(buy(1), { key, accountId, runId: key, status: 'working', ...more });
    await write({ account: account(), orders: [one('a', {}), one('b', {}), one('c', { accountId: 'other' })] });
    await write({ orders: [one('a', { status: 'filled' })] });
    const read = async (more = {}) => keysOf((await ledger.read({ accountId, ...more })).orders);
    expect(await read()).toBe('ab');
    await write({ account: account({ asOf: SESSION }) });
    expect([await read(), await read({ keys: ['a', 'z'] }), await read({ runId: 'a' })]).toEqual(['b', 'ab', 'ab']);
    const filters = [{}, { unended: true }, { accountId }, { limit: 2 }, { runId: 'a' }, { key: 'a', unended: true }];
    expect((await Promise.all(filters.map(ledger.orders))).map(keysOf)).toEqual(['abc', 'bc', 'ab', 'bc', 'a', '']);
  });

  test('setting a kill switch that is set changes nothing', async () => {
    const { kill, ledger, events } = (await open()).store;
    const first = { id: 'k', by: 'Ann', reason: null, atMs: 1 };
    expect([await kill.set(first, event(1)), await kill.set({ ...first, id: 'l' }, event(2))]).toEqual([null, first]);
    expect((await ledger.read({ accountId: '' })).killed).toBe(true);
    expect([await kill.set(null, event(3)), await kill.get()]).toEqual([first, null]);
    expect(await events.ofRun('r')).toHaveLength(2);
  });

  test('changes to documents take turns, and one that fails leaves nothing', async () => {
    const { documents } = (await open()).store;
    const add = (fails: boolean) =>
      documents.transact(async ({ get, set }) => {
        await set('k', { n: ((await get<{ n: number }>('k'))?.n ?? 0) + 1 });
        if (fails) throw new Error('no');
      });
    await Promise.allSettled([add(false), add(true), add(false)]);
    expect(await documents.get('k')).toEqual({ n: 2 });
  });

  test('a lesson scores its episode, is known only from its time, and is forgotten with it', async () => {
    const { memories } = (await open()).store;
    const realm = { project: 'demo', market: 'us', invented: false } as const;
    const add = (id: string, day: number, more = {}) =>
      memories.add([
        { memory: { id, scope: realm, knownAt: `2025-05-0${day}T00:00:00Z`, ...more } as Memory, event: event(day) },
      ]);
    const ids = async (filter = {}) => (await memories.list(realm, filter)).map(({ id }) => id).join('');
    await add('f', 2);
    await add('e', 1);
    await add('l', 3, { text: 'learnt', data: { episode: 'e' } });
    await add('x', 4, { scope: { ...realm, invented: true } });
    const filters = [{}, { only: 'unscored' }, { only: 'recallable' }, { knownByMs: Date.parse('2025-05-02') }];
    expect(await Promise.all(filters.map(ids))).toEqual(['efl', 'f', 'l', 'ef']);
    expect(await memories.forget('e', () => event(9))).toEqual(['e', 'l']);
    await add('e', 1);
    await add('m', 5, { text: 'too late', data: { episode: 'e' } });
    expect([await ids(), (await memories.get(['e'])).get('e')?.forgotten]).toEqual(['f', true]);
  });

  test('a model call counts at its most until it ends, and nothing replaces its answer', async () => {
    const { modelCalls, texts } = (await open()).store;
    const call = (key: string, tokens: number, reply?: string) =>
      ({
        key,
        runId: 'r',
        projectId: 'p',
        day: SESSION,
        deadlineMs: 1e15,
        charge: { calls: 1, tokens, costMicros: 0 },
        ending: reply ? { reply } : null,
      }) as ModelCall;
    for (const key of ['a', 'b']) await modelCalls.begin(call(key, 100), ['asked'], () => undefined);
    await modelCalls.end(call('a', 7, 'first'), [], event(1));
    await modelCalls.end(call('a', 8, 'second'), [], event(2));
    expect(await modelCalls.begin(call('a', 1), [], () => undefined)).toBe('taken');
    const spent = { total: { calls: 2, tokens: 107 }, inFlight: { calls: 1, tokens: 100 } };
    expect(await modelCalls.begin(call('c', 1), [], (seen) => seen)).toMatchObject({ run: spent, day: spent });
    expect(await modelCalls.ofRun('r')).toEqual([call('a', 7, 'first'), call('b', 100)]);
    expect(await texts.get(sha256('asked'))).toBe('asked');
  });
});

test('days of trading end in the same orders and account on both stores', async () => {
  const folder = scratch(marketFiles({ UP: { drift: 0.003 }, FLAT: {} }));
  const config = { data: { source: 'files', path: `${folder}/market` } };
  const [onDisk, held] = await Promise.all(
    [await testPorts(), await inMemory()].map(async (ports) => {
      for (const asOf of ['2025-05-12', '2025-05-13', '2025-05-14']) await runPlainly(ports, { asOf, config });
      return { orders: await ports.store.ledger.orders({}), accounts: await ports.store.ledger.accounts() };
    }),
  );
  expect(onDisk.orders).toContainEqual(expect.objectContaining({ status: 'filled' }));
  expect(held).toEqual(onDisk);
});
