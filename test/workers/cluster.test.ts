import { execFile } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { DAY, MARKET, openRig, type Rig } from '../durability/rig.js';
import { until, workspace } from '../support/cli.js';
import { type Script, startModelServer } from '../support/model-server.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { programs } from '../support/servers.js';

let rig: Rig;
let postgres: Postgres;
beforeAll(async () => {
  [rig, postgres] = await Promise.all([openRig(), startPostgres()]);
});
afterAll(() => Promise.all([rig.close(), postgres.close()]));

const FILES = { data: { source: 'files', path: 'market' } };
const ASK = { ...FILES, approval: { mode: 'always' } };

/** A person's folder with no worker of its own, and workers in empty folders. They share only the three servers. */
async function cluster(config: object) {
  const env = {
    TEMPORAL_ADDRESS: rig.temporal.address,
    REDIS_URL: rig.redis.url,
    DATABASE_URL: await postgres.database(),
  };
  const app = workspace({ ...MARKET, 'bullpen.yml': JSON.stringify(config) }, { ...env, BULLPEN_WORKER: 'remote' });
  async function worker(...flags: string[]) {
    const { child, output, done } = workspace({}, env).start('worker', ...flags);
    await until(() => output.stderr.includes('is serving') || child.exitCode !== null, 'the worker');
    expect(output.stderr).toContain('is serving');
    return { output, stop: () => child.kill('SIGTERM') && done };
  }
  const run = (id: string) => app.start('run', '--as-of', DAY, '--id', id, '--no-wait', '--json');
  const viewOf = async (command: ReturnType<typeof run>) => JSON.parse((await command.done).stdout);
  return { app, worker, run, viewOf };
}

async function withModel(script: Script) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  return { calls: server.calls, ...(await cluster({ ...FILES, models: { default: server.spec() } })) };
}

test('a worker that has neither the config nor the data runs them, and keeps to a limit tightened since', async () => {
  const { app, worker, run, viewOf } = await cluster(ASK);
  const hide = (name: string) => renameSync(join(app.cwd, name), join(app.cwd, `${name}.hidden`));
  const asked = run('far');
  await until(() => asked.output.stderr.includes('no worker is serving'), 'the notice');
  hide('market');
  hide('bullpen.yml');
  const first = await worker();
  const { status, decisions } = await viewOf(asked);
  expect(status).toBe('awaiting_human');
  expect(decisions.filter(({ action }) => action === 'buy').map(({ symbol }) => symbol)).toEqual(['AAA', 'BBB']);
  expect(await first.stop()).toMatchObject({ status: 0 });

  writeFileSync(join(app.cwd, 'bullpen.yml'), JSON.stringify({ ...ASK, risk: { restricted: ['AAA'] } }));
  const approved = app.start('approve', 'far', '--json');
  await until(async () => {
    const { events } = await rig.client.workflow.getHandle('far').fetchHistory();
    return events?.some((event) => event.workflowExecutionSignaledEventAttributes?.signalName === 'approval');
  }, 'the answer');
  hide('bullpen.yml');
  await worker();
  expect((await viewOf(approved)).orders).toMatchObject([
    { symbol: 'AAA', status: 'denied' },
    { symbol: 'BBB', status: 'filled' },
  ]);
});

test('with every slot for models taken by calls that hang, an order and the kill switch get through', async () => {
  const { app, worker, run, viewOf, calls } = await withModel(() => ({ hang: true }));
  await worker('--slots', '1');
  const stuck = run('stuck');
  await until(() => calls.length > 0, 'a call');

  const order = await app.json('order', 'buy', 'AAA', '5', '--as-of', DAY);
  expect(order.orders).toMatchObject([{ status: 'filled', filledQuantity: 5 }]);
  expect(calls.filter(({ hungUp }) => hungUp)).toEqual([]);

  await app.run('kill');
  expect(await viewOf(stuck)).toMatchObject({ outcome: 'halted', orders: [] });
  await until(() => calls.every(({ hungUp }) => hungUp), 'the calls to be dropped');
  await app.run('resume');
});

test('a worker that is told to stop finishes the calls that it has begun, and another carries on', async () => {
  let release = () => {};
  const released = new Promise<undefined>((resolve) => {
    release = () => resolve(undefined);
  });
  const { worker, run, viewOf, calls } = await withModel(() => released);
  const first = await worker();
  const drained = run('drained');
  await until(() => calls.length > 0, 'a call');
  const stopped = first.stop();
  await until(() => first.output.stderr.includes('Finishing'), 'the drain');
  await worker();
  release();

  expect(await stopped).toMatchObject({ status: 0, stderr: expect.stringContaining('"node":"llm_analyst"') });
  expect(await viewOf(drained)).toMatchObject({ outcome: 'executed', errors: [], usage: { calls: calls.length } });
  expect(calls.filter(({ hungUp }) => hungUp)).toEqual([]);
});

// Last, since a current version takes the task queues from workers that have none.
test('a waiting run survives a deploy: it moves to the current build, unless it was pinned to its own', async () => {
  const { app, worker, run, viewOf } = await cluster(ASK);
  const { temporal } = await programs();
  async function deploy(build: string, ...flags: string[]) {
    const started = await worker('--deployment', 'desk', '--build-id', build, ...flags);
    const advised = await until(() => /temporal (worker .*)\n/.exec(started.output.stderr)?.[1], 'the advice');
    const args = [...advised.split(' '), '--yes', '--address', rig.temporal.address];
    await until(() => promisify(execFile)(temporal, args).catch(() => false), 'the build to be current');
    return started;
  }
  const sent = (id: string) => expect.stringContaining(`"runId":"${id}","node":"trade_executor"`);
  const filled = { outcome: 'executed', orders: [{ status: 'filled' }, { status: 'filled' }] };

  const one = await deploy('1');
  expect(await viewOf(run('moves'))).toMatchObject({ status: 'awaiting_human' });
  const two = await deploy('2', '--pin');
  await one.stop();
  writeFileSync(join(app.cwd, 'bullpen.yml'), JSON.stringify({ ...ASK, project: 'other' }));
  expect(await viewOf(run('stays'))).toMatchObject({ status: 'awaiting_human' });
  const three = await deploy('3');

  expect(await app.json('approve', 'moves')).toMatchObject(filled);
  expect(await app.json('approve', 'stays')).toMatchObject(filled);
  expect([three.output.stderr, two.output.stderr]).toEqual([sent('moves'), sent('stays')]);
});
