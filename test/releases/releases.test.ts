import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { workflowBundle } from '../../src/platform/temporal/connection.js';
import { replayRun } from '../../src/research/time-travel/replay.js';
import { openPorts } from '../../src/wiring/ports.js';
import { sandboxOf } from '../../src/wiring/sandbox.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { serveFake } from '../support/brokers/fake.js';
import { until, workspace } from '../support/cli.js';
import { clockAt } from '../support/clock.js';
import { startPostgres } from '../support/postgres.js';
import { BROKER_PORT, OPEN, parsePrinted, RELEASES, type Release } from './release.js';

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { forward: {} } } });

describe.each(readdirSync(RELEASES))('a home made by %s', (version) => {
  const read = (name: string) => readFileSync(join(RELEASES, version, name));
  const release: Release = JSON.parse(read('release.json').toString());
  const printed = JSON.parse(brotliDecompressSync(read('printed.json.br')).toString());
  // A schedule's warnings and the notice on stops are advice, composed when they are shown, so their words may change.
  for (const schedule of printed['schedule list']) schedule.warnings = schedule.warnings.map(() => expect.any(String));
  for (const shown of Object.values(printed)) if (shown.notice) shown.notice = expect.any(String);
  // That release gave a shadow no figures of its own, and listed positions in no order.
  for (const version of printed['strategy list --config trial.yml'].versions) {
    version.positions.sort();
    if (version.role === 'shadow')
      Object.assign(version, { profit: '-29.42', positions: ['DEMO06', 'DEMO09', 'DEMO23'] });
  }

  function openHome(env: Record<string, string> = {}) {
    const clock = clockAt(release.endedAt);
    const files = { ...release.files, '.bullpen/bullpen.db': brotliDecompressSync(read('bullpen.db.br')) };
    const user = workspace(files, { ...clock.env, ...env });
    /** A new key is allowed. Nothing that was printed may go or change. */
    async function expectSame(command: string) {
      const { status, stdout, stderr } = await user.run(...command.split(' '), '--json');
      expect(status, `${command}: ${stderr}`).toBe(0);
      expect(parsePrinted(command, stdout), command).toMatchObject(printed[command]);
    }
    return { ...user, expectSame };
  }

  test('opens, passes its audit with the same head, and reads as it did', async () => {
    const { expectSame } = openHome();
    expect(printed.audit).toMatchObject({ ok: true, head: expect.stringMatching(/^\w{64}$/) });
    await Promise.all(Object.keys(printed).map(expectSame));
  });

  test('moves to PostgreSQL and reads the same there', async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.close);
    const { json, expectSame } = openHome({ DATABASE_URL: await postgres.database() });
    expect(await json('store', 'copy')).toMatchObject({ head: printed.audit.head });
    await Promise.all(['audit', 'runs', 'portfolio --config bullpen.yml'].map(expectSame));
  });

  test("holds runs whose decisions today's code makes again", async () => {
    const ports = await openPorts(openHome().home, { info() {}, warn() {} });
    onTestFinished(() => ports.store.close());
    const app = { ports, sandbox: () => sandboxOf(ports) } as AppContext;
    const recomputed: string[] = [];
    for (const { runId } of printed.runs) {
      const replay = await replayRun(app, runId, { history: false });
      expect(replay.differences, runId).toEqual([]);
      expect(replay.unchecked.length > 0, runId).toBe(runId === 'team');
      recomputed.push(...replay.recomputed);
    }
    expect(recomputed).toEqual(expect.arrayContaining(['llm_analyst', 'risk_sentinel']));
  });

  test("has open histories that replay on today's workflows", async () => {
    const histories = Object.entries(release.histories).map(([name, workflowId]) => {
      return { workflowId, history: JSON.parse(read(`histories/${name}`).toString()) };
    });
    const faults = [];
    for await (const { error } of Worker.runReplayHistories({ workflowBundle: workflowBundle() }, histories)) {
      faults.push(error);
    }
    expect(histories.map(({ workflowId }) => workflowId)).toEqual(expect.arrayContaining(Object.values(OPEN)));
    expect(faults).toEqual(histories.map(() => undefined));
  });

  test('carries its waiting runs to their end, and books its open order without sending it again', async () => {
    const fake = fakeAlpaca({ nowMs: clockAt(release.endedAt).nowMs });
    fake.orders.push(...structuredClone(release.broker.orders));
    for (const [symbol, price] of release.broker.prices) fake.prices.set(symbol, price);
    const broker = await serveFake(fake, undefined, BROKER_PORT);
    onTestFinished(broker.close);
    const { json } = openHome(fake.env);
    fake.fill(fake.orders[0]);

    await json('up', '--detach');
    const { outcome, orders } = await json('approve', OPEN.waiting);
    expect([outcome, orders[0].status]).toEqual(['executed', 'filled']);
    const continued = await json('continue', OPEN.paused, '--no-wait');
    const ended = continued.exit === 3 ? await json('approve', OPEN.paused) : continued;
    expect(ended).toMatchObject({ exit: 0, outcome: 'executed' });
    const order = async () => (await json('show', OPEN.atBroker)).orders[0];
    await until(async () => (await order()).status === 'filled', 'the fill to be booked');
    expect(broker.calls.filter(({ kind }) => kind === 'submit')).toEqual([]);
    expect(await json('audit')).toMatchObject({ ok: true });
  });
});
