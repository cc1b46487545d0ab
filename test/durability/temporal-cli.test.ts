import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { Connection } from '@temporalio/client';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { latest, loadRun } from '../../src/app/runs/journal.js';
import { runView } from '../../src/domain/runs/view.js';
import { ensureSearchAttributes } from '../../src/platform/temporal/engine.js';
import { until, workspace } from '../support/cli.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { programs } from '../support/servers.js';
import { ASK, DAY, LAST_DAY, MARKET, trades } from './rig.js';

/** `bullpen up`, with every plan needing approval, and Temporal's own program pointed at it. */
async function up(settings = 'approval: { mode: always }', env = {}) {
  const user = workspace(
    {
      ...MARKET,
      'bullpen.yml': `data: { source: files, path: market }\n${settings}`,
    },
    env,
  );
  const services = await user.json('up', '--detach');
  const ports = await testPorts(user.home);
  const { temporal: program } = await programs();

  async function workflow(...args: string[]) {
    const all = ['workflow', ...args, '--address', services.temporal, '--output', 'json'];
    if (env.TEMPORAL_NAMESPACE) all.push('--namespace', env.TEMPORAL_NAMESPACE);
    // A failed workflow makes the program exit with 1, and its answer is still on standard output.
    const { stdout } = await promisify(execFile)(program, all).catch((error) => {
      if (args[0] === 'execute' || args[0] === 'result') return error;
      throw error;
    });
    return /^\s*[[{]/.test(stdout) ? JSON.parse(stdout) : stdout;
  }
  const input = (value: unknown) => (value === undefined ? [] : ['--input', JSON.stringify(value)]);
  const begin = (verb: string, id: string, value?: unknown) =>
    workflow(verb, '--type', 'tradingPipeline', '--task-queue', 'bullpen', '-w', id, ...input(value));
  // In its shorthand, the program prints an empty list as null.
  async function state(id: string) {
    const { queryResult } = await workflow('query', '-w', id, '--name', 'state', '--no-json-shorthand-payloads');
    return JSON.parse(Buffer.from(queryResult.payloads[0].data, 'base64').toString());
  }
  const signal = (id: string, value?: unknown) => workflow('signal', '-w', id, '--name', 'approval', ...input(value));

  /** Starts a run, and resolves to the digest of the plan that it waits with. */
  async function ask(id: string, value?: unknown): Promise<string> {
    await begin('start', id, value);
    await until(async () => (await ports.store.runs.load(id))?.steps.some(({ key }) => key === 'approval'), id);
    return until(async () => (await state(id))?.working.approval?.digest, `the digest of ${id}`);
  }
  async function view(runId: string) {
    const stored = await loadRun(ports, runId);
    return runView(stored.run, stored.steps, latest(stored), await ports.store.ledger.orders({ runId }), []);
  }
  const result = (id: string) => workflow('result', '-w', id);
  return { user, services, ports, workflow, begin, state, signal, ask, view, result };
}

test("Temporal's own program starts, queries, lists, answers and cancels runs, also across kill -9 of the server", async () => {
  const { user, services, ports, workflow, begin, state, signal, ask, view, result } = await up();
  const listed = async (status: string) => {
    const found = await workflow('list', '--query', `project="demo" AND market="us" AND status="${status}"`);
    return found.map(({ execution }: { execution: { workflowId: string } }) => execution.workflowId).join();
  };

  const digest = await ask('dated', await user.json('sign', 'start', 'dated', '--as-of', DAY));
  expect(await state('dated')).toEqual(latest(await loadRun(ports, 'dated')));
  await until(async () => (await listed('awaiting_human')) === 'dated', 'the waiting run to be listed');

  const ignored = [
    { decision: 'approve', digest: 'other', by: 'ada' },
    { decision: 'approve', digest },
    { decision: 'approve', digest, by: 'ada' },
    'yes',
    undefined,
  ];
  for (const value of ignored) await signal('dated', value);
  const recorded = async () =>
    (await ports.store.events.ofRun('dated')).filter((e) => e.event_type === 'APPROVAL_IGNORED');
  await until(async () => (await recorded()).length === ignored.length, 'the ignored signals');
  expect(await view('dated')).toMatchObject({ status: 'awaiting_human', orders: [] });

  const answer = await user.json('sign', 'approve', 'dated', '--by', 'ada');
  process.kill(services.pids.temporal, 'SIGKILL');
  await until(
    () =>
      signal('dated', answer).then(
        () => true,
        () => false,
      ),
    'Temporal',
  );
  expect((await result('dated')).result).toEqual({ runId: 'dated', status: 'succeeded', outcome: 'executed' });
  expect(await state('dated')).toEqual(latest(await loadRun(ports, 'dated')));
  await until(async () => (await listed('succeeded')) === 'dated', 'the finished run to be listed');

  const calmPorts = await testPorts();
  const config = { data: { source: 'files', path: `${user.cwd}/market` }, ...ASK };
  expect(trades(await view('dated'))).toEqual(
    trades(await runPlainly(calmPorts, { runId: 'dated', asOf: DAY, config })),
  );
  const types = async ({ store }: typeof ports) => (await store.events.ofRun('dated')).map((e) => e.event_type).sort();
  expect((await types(ports)).filter((type) => type !== 'APPROVAL_IGNORED')).toEqual(await types(calmPorts));

  const bad = [
    [{ asOf: 'soon' }, 'not a date'],
    [{ asof: DAY }, 'input is wrong'],
    [DAY, 'input is wrong'],
    [{ symbols: ['NOPE'] }, 'no bars for NOPE'],
  ] as const;
  for (const [value, message] of bad) {
    const failed = await begin('execute', 'bad', value);
    expect(failed.status).toBe('FAILED');
    expect(JSON.stringify(failed)).toContain(message);
  }
  expect(await ports.store.runs.load('bad')).toBeNull();
  expect(JSON.stringify(await begin('execute', 'dated', { asOf: LAST_DAY }))).toContain(`Run dated is for ${DAY}`);
  expect(JSON.stringify(await begin('execute', 'dated', { symbols: ['DROP'] }))).toContain('has other symbols');

  // Another project is a fresh account, which has something to buy. The worker reads the file for each new run.
  appendFileSync(`${user.cwd}/bullpen.yml`, '\nproject: other');
  for (const [id, value] of [
    ['empty', {}],
    ['bare', undefined],
  ] as const) {
    await ask(id, value);
    await workflow('cancel', '-w', id);
    expect((await result(id)).status).toBe('CANCELED');
    expect(await view(id)).toMatchObject({ asOf: LAST_DAY, status: 'cancelled', outcome: null });
    expect((await view(id)).orders).toEqual([]);
  }
});

test('a reset to any point, or a restart after terminate, creates no order and no event that the run did not have', async () => {
  const { user, ports, workflow, signal, ask, result } = await up();
  await ask('halted', { asOf: DAY });
  await user.json('kill');
  await result('halted');
  await user.json('resume');
  for (const [id, decision] of [
    ['declined', 'reject'],
    ['executed', 'approve'],
  ] as const) {
    await ask(id, { asOf: DAY });
    if (id === 'executed') await workflow('terminate', '-w', id);
    if (id === 'executed') await ask(id);
    await signal(id, await user.json('sign', decision, id, '--by', 'ada'));
    await result(id);
  }
  const record = async () => ({
    orders: await ports.store.ledger.orders({}),
    log: await ports.store.events.verify(() => {}),
  });
  const before = await record();
  expect(before.orders.map(({ runId, status }) => `${runId} ${status}`)).toEqual(Array(2).fill('executed filled'));

  async function resetThroughout(id: string) {
    const { events } = await workflow('show', '-w', id);
    const original = events[0].workflowExecutionStartedEventAttributes.originalExecutionRunId;
    const tasks = events.filter((event: object) => 'workflowTaskCompletedEventAttributes' in event);
    for (const { eventId } of [0, Math.floor(tasks.length / 2), -4, -3, -2].map((index) => tasks.at(index))) {
      await workflow('reset', '-w', id, '--run-id', original, '--event-id', eventId, '--reason', 'a drill');
      expect((await result(id)).result?.outcome, `${id} from event ${eventId}`).toBe(id);
    }
  }
  await Promise.all(['executed', 'declined', 'halted'].map(resetThroughout));
  expect(await record()).toEqual(before);
});

test('someone with no access to the home can send no order, move no account on, and take no run from its owner', async () => {
  const { user, services, ports, workflow, begin, signal, ask, view, result } = await up('');
  const own = `demo-us-${DAY}`;
  const digest = await ask(own, { asOf: DAY });
  expect((await view(own)).approval?.reasons.map(({ rule }) => rule)).toEqual(['no-proof']);

  const rejection = await user.json('sign', 'reject', own, '--by', 'ada');
  const forged = [
    { decision: 'approve', digest, by: 'root' },
    { decision: 'reject', digest, by: 'root' },
    { ...rejection, decision: 'approve' },
    { ...rejection, by: 'eve' },
    { ...rejection, proof: (await user.json('sign', 'start', own)).proof },
  ];
  for (const value of forged) await signal(own, value);
  const ignored = async () => (await ports.store.events.ofRun(own)).filter((e) => e.event_type === 'APPROVAL_IGNORED');
  await until(async () => (await ignored()).length === forged.length, 'the forged answers');
  expect(await view(own)).toMatchObject({ status: 'awaiting_human', answer: null, orders: [] });

  const failure = async (id: string, value: object) => JSON.stringify(await begin('execute', id, value));
  expect(await failure('ahead', { asOf: LAST_DAY })).toContain(`past ${DAY}`);
  const borrowed = await user.json('sign', 'start', 'mine', '--as-of', DAY);
  expect(await failure('theirs', borrowed)).toContain('The proof is not for');
  expect(await failure('mine', { ...borrowed, asOf: LAST_DAY })).toContain('The proof is not for');

  await workflow('start', '--type', 'other', '--task-queue', 'none', '-w', `${own}-retry-1`);
  expect(await user.json('run', '--as-of', DAY)).toMatchObject({ runId: `${own}-retry-1`, outcome: 'executed' });
  await signal(own, rejection);
  expect((await result(own)).result.outcome).toBe('declined');

  const port = Number(services.temporal.split(':')[1]);
  expect((await fetch(`http://127.0.0.1:${port + 2}/api/v1/namespaces/default`)).status).toBe(403);
  const page = { method: 'POST', headers: { origin: 'http://page.example' }, body: '{}' };
  const refused = await fetch(`${services.temporalUi}/api/v1/namespaces/default/workflows/any`, page);
  expect(await refused.text()).toContain('csrf');
  await expect(fetch(`http://127.0.0.1:${port + 1}/api/v1/namespaces`)).rejects.toThrow('fetch failed');
  const redis = new Redis(services.redis, { enableReadyCheck: false }).on('error', () => {});
  await expect(redis.set('any', '1').finally(() => redis.disconnect())).rejects.toThrow('NOAUTH');
});

test('a signed start needs no person, and server.trustTemporal waives every proof', async () => {
  const { user, begin, signal, ask, result } = await up('');
  const input = await user.json('sign', 'start', 'signed', '--as-of', DAY);
  expect((await begin('execute', 'signed', input)).result.outcome).toBe('executed');

  appendFileSync(
    `${user.cwd}/bullpen.yml`,
    '\nproject: other\nserver: { trustTemporal: true }\napproval: { mode: always }',
  );
  await signal('trusted', { decision: 'approve', digest: await ask('trusted', { asOf: DAY }), by: 'ada' });
  expect((await result('trusted')).result.outcome).toBe('executed');
});

test('in a namespace of its own, a waiting run outlives a file that another version of Temporal made', async () => {
  const { user, workflow, ask } = await up(undefined, { TEMPORAL_NAMESPACE: 'mine' });
  await ask('waiting', { asOf: DAY });
  await user.json('down');
  writeFileSync(`${user.home}/services/temporal.db.version`, '1.20');
  const { temporal } = await user.json('up', '--detach');
  expect(existsSync(`${user.home}/services/temporal.db.1.20`)).toBe(true);
  expect(await user.json('approve', 'waiting')).toMatchObject({ outcome: 'executed' });
  await until(async () => (await workflow('list', '--query', 'status="succeeded"')).length === 1, 'the listing');

  // As at Temporal Cloud, which forbids the operator service.
  const connection = await Connection.connect({ address: temporal });
  const operatorService = { listSearchAttributes: () => Promise.reject(new Error('forbidden')) };
  const isIndexed = () => ensureSearchAttributes({ operatorService, workflowService: connection.workflowService });
  expect(await isIndexed()).toBe(true);
  await connection.operatorService.removeSearchAttributes({ namespace: 'default', searchAttributes: ['market'] });
  await until(async () => !(await isIndexed()), 'the attribute to be missed');
  await connection.close();
});
