import { execFile } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { latest, loadRun } from '../../src/activities/run/journal.js';
import { runView } from '../../src/domain/run/view.js';
import { until, workspace } from '../support/cli.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { programs } from '../support/servers.js';
import { ASK, DAY, LAST_DAY, MARKET, trades } from './rig.js';

/** `bullpen up`, with every plan needing approval, and Temporal's own program pointed at it. */
async function up() {
  const user = workspace({
    ...MARKET,
    'bullpen.yml': 'data: { source: files, path: market }\napproval: { mode: always }',
  });
  const services = await user.json('up', '--detach');
  const ports = await testPorts(user.home);
  const { temporal: program } = await programs();

  async function workflow(...args: string[]) {
    const all = ['workflow', ...args, '--address', services.temporal, '--output', 'json'];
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

  const digest = await ask('dated', { asOf: DAY });
  expect(await state('dated')).toEqual(latest(await loadRun(ports, 'dated')));
  await until(async () => (await listed('awaiting_human')) === 'dated', 'the waiting run to be listed');

  const ignored = [
    { decision: 'approve', digest: 'other', by: 'ada' },
    { decision: 'approve', digest },
    'yes',
    undefined,
  ];
  for (const value of ignored) await signal('dated', value);
  const recorded = async () =>
    (await ports.store.events.ofRun('dated')).filter((e) => e.event_type === 'APPROVAL_IGNORED');
  await until(async () => (await recorded()).length === ignored.length, 'the ignored signals');
  expect(await view('dated')).toMatchObject({ status: 'awaiting_human', orders: [] });

  process.kill(services.pids.temporal, 'SIGKILL');
  await until(
    () =>
      signal('dated', { decision: 'approve', digest, by: 'ada' }).then(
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
  const { user, ports, workflow, signal, ask, view, result } = await up();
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
    const digest = id === 'executed' ? await ask(id) : (await view(id)).approval?.digest;
    await signal(id, { decision, digest, by: 'ada' });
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
