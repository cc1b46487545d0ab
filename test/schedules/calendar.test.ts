import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { attentionFor } from '../../src/app/guard/attention.js';
import { endRun } from '../../src/app/runs/ending.js';
import { loadRun } from '../../src/app/runs/journal.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { fireSchedule, watchSchedules } from '../../src/app/schedules/fire.js';
import { addSchedule, listSchedules, pauseSchedule, removeSchedule } from '../../src/app/schedules/manage.js';
import { UnavailableError } from '../../src/domain/errors.js';
import { parseMoment } from '../../src/domain/schedule.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { marketFiles } from '../support/market.js';
import { testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

const FILES = 'data: { source: files, path: market }\n';
const MARKET = marketFiles({ AAA: {} });

/** A real store and config file under a clock that the test sets. What Temporal would be told is only noted. */
async function home(now: string, config = FILES, files = MARKET) {
  const selection = { cwd: scratch({ ...files, 'bullpen.yml': config }) };
  const ports = await testPorts();
  const [started, put] = [[], []];
  const timetables = { put: async (one) => void put.push(one), has: async () => true, remove: async () => {} };
  ports.engine = { start: async ({ runId }) => void started.push(runId), timetables };
  const at = (time: string) => Object.assign(ports, { nowMs: () => Date.parse(time) });
  at(now);
  const app = {
    ports,
    selection,
    settings: () => loadConfig(selection),
    settingsOf: loadConfig,
    services: { hostsWorker: true, status: async () => null },
    session: async () => ({ engine: ports.engine }),
  } as AppContext;
  return {
    app,
    at,
    started,
    put,
    add: (time?: string) => addSchedule(app, { name: 'daily', at: time }, 'ada'),
    fire: (time: string) => fireSchedule(at(time), loadConfig, 'daily'),
    boot: (time: string) => watchSchedules(at(time), timetables, loadConfig)(),
    edit: (text: string) => writeFileSync(join(selection.cwd, 'bullpen.yml'), text),
    missed: async () =>
      (await ports.store.events.ofRun('schedule-daily'))
        .filter(({ event_type }) => event_type === 'RUN_MISSED')
        .map(({ payload }) => payload),
  };
}

test.each(['09:30', 'open-', 'open-30', 'close+7h', 'noon', ''])('"%s" is refused as a time', (text) => {
  expect(() => parseMoment(text)).toThrow('such as open-30m');
});

test('after the close, a holiday is skipped and a half day is early', async () => {
  const { add, fire, started, put } = await home('2024-11-27T12:00-05:00');
  const { next, warnings } = await add('close+45m');
  expect(next.map((time) => time.slice(0, 16))).toEqual(['2024-11-27T16:45', '2024-11-29T13:45', '2024-12-02T16:45']);
  expect(warnings).toEqual([expect.stringContaining('No lasting worker')]);
  expect(put).toMatchObject([{ timeZone: 'America/New_York', times: ['13:45', '16:45'] }]);
  const firedBy = [];
  for (const time of ['27', '28', '29'].flatMap((day) => [`${day}T13:45`, `${day}T16:45`])) {
    await fire(`2024-11-${time}-05:00`);
    firedBy.push(started.length);
  }
  expect(firedBy).toEqual([0, 1, 1, 1, 2, 2]);
  expect(started).toEqual(['demo-us-2024-11-27', 'demo-us-2024-11-29']);
});

test("Korea's late openings move the firing", async () => {
  const { add, put } = await home('2025-11-12T00:00+09:00', 'market: krx\n');
  const { next, warnings } = await add();
  expect(next.map((time) => time.slice(5, 16))).toEqual(['11-12T08:30', '11-13T09:30', '11-14T08:30']);
  expect(put).toMatchObject([{ timeZone: 'Asia/Seoul', times: ['08:30', '09:30'] }]);
  expect(warnings[0]).toContain('sample market has no new days');
});

test('a firing that comes early waits, and reads the config file as it is then', async () => {
  const { add, fire, edit, started } = await home('2025-05-15T12:00-04:00');
  await add();
  expect(await fire('2025-05-16T08:59:57-04:00')).toBe(3000);
  edit(`${FILES}project: edited\n`);
  expect(await fire('2025-05-16T09:00-04:00')).toBeNull();
  expect(started).toEqual(['edited-us-2025-05-15']);
});

test('downtime makes up only the session under way, and is one event that leaves out a day run by hand', async () => {
  const { app, add, at, boot, fire, missed, started, put } = await home('2025-05-12T12:00-04:00');
  await add();
  at('2025-05-13T18:00-04:00');
  await startRun(app, { kind: 'run', asOf: '2025-05-13' });
  await boot('2025-05-16T11:00-04:00');
  await fire('2025-05-16T11:00-04:00');
  await boot('2025-05-16T11:01-04:00');
  expect(started).toEqual(['demo-us-2025-05-15']);
  expect(await missed()).toMatchObject([{ dates: ['2025-05-13', '2025-05-15'] }]);
  expect((await listSchedules(app))[0].last).toMatchObject({ date: '2025-05-16', result: 'running' });
  expect(put).toHaveLength(3);
});

test('a firing is taken up 16 minutes late, but not once its session has closed', async () => {
  const { add, fire, missed, started } = await home('2025-05-14T12:00-04:00');
  await add();
  await fire('2025-05-15T09:16-04:00');
  await fire('2025-05-16T16:00-04:00');
  expect(started).toEqual(['demo-us-2025-05-14']);
  expect(await missed()).toMatchObject([{ dates: ['2025-05-16'] }]);
});

test('stale data and a broken config are missed runs that give their cause', async () => {
  const { add, fire, edit, missed, started } = await home('2025-07-01T12:00-04:00');
  await add();
  await fire('2025-07-02T09:00-04:00');
  edit('projcet: x\n');
  await fire('2025-07-03T09:00-04:00');
  expect(started).toEqual([]);
  expect((await missed()).map(({ why }) => why)).toEqual([
    expect.stringMatching(/bars of 2025-07-01.*ends on 2025-06-30/),
    expect.stringContaining('projcet'),
  ]);
});

test('a source that is down is told of once the run is late, and the run is made up when it is back', async () => {
  const { app, add, fire, missed, started } = await home('2025-05-14T12:00-04:00');
  await add();
  const { sourceFor } = app.ports;
  app.ports.sourceFor = () => ({ catalog: () => Promise.reject(new UnavailableError('down', 'It is down.')) });
  await fire('2025-05-15T09:00-04:00');
  expect(await missed()).toEqual([]);
  for (const time of ['09:16', '09:17']) await fire(`2025-05-15T${time}-04:00`);
  expect(await missed()).toMatchObject([{ why: 'It is down.' }]);
  expect(await attentionFor(app.ports, null)).toMatchObject([{ code: 'missed-run' }]);
  app.ports.sourceFor = sourceFor;
  await fire('2025-05-15T09:18-04:00');
  expect([started, await attentionFor(app.ports, null)]).toEqual([['demo-us-2025-05-14'], []]);
});

test.each([
  ['alpaca_unavailable', ['demo-us-2025-05-14', 'demo-us-2025-05-14-retry-1']],
  ['bad_input', ['demo-us-2025-05-14']],
])('a run that fails with %s is made up only if that may pass', async (code, runs) => {
  const { app, add, fire, started } = await home('2025-05-14T12:00-04:00');
  await add();
  await fire('2025-05-15T09:00-04:00');
  await endRun(app.ports, (await loadRun(app.ports, started[0])).run, {
    outcome: null,
    errors: [{ code, message: 'No.' }],
  });
  for (const time of ['09:02', '09:03']) await fire(`2025-05-15T${time}-04:00`);
  expect(started).toEqual(runs);
});

test('paused days are neither run nor missed, and a removed schedule does nothing', async () => {
  const { app, add, at, boot, fire, missed, started } = await home('2025-05-12T12:00-04:00');
  await add();
  expect(await pauseSchedule(app, undefined, true, 'ada')).toMatchObject({ paused: true, next: [] });
  await fire('2025-05-13T09:00-04:00');
  await boot('2025-05-14T12:00-04:00');
  await pauseSchedule(app, 'daily', false, 'ada');
  await fire('2025-05-15T09:00-04:00');
  at('2025-05-15T12:00-04:00');
  await removeSchedule(app, 'daily', 'ada');
  await fire('2025-05-16T09:00-04:00');
  expect([started, await missed()]).toEqual([['demo-us-2025-05-14'], []]);
  await expect(removeSchedule(app, 'daily', 'ada')).rejects.toThrow('no schedule');
});

test('adding twice is harmless, another time under the name is refused, and so is one before live bars are final', async () => {
  const { app, add, edit } = await home('2025-05-12T12:00-04:00');
  await add('close+1h');
  await add('close+60m');
  await expect(add('open')).rejects.toThrow('exists, at close+60m');
  await expect(addSchedule(app, { name: '../x' }, 'ada')).rejects.toThrow('cannot name a schedule');
  expect(await listSchedules(app)).toHaveLength(1);
  edit('data: { source: yahoo, baseUrl: "http://127.0.0.1:1" }\n');
  await expect(add('close+10m')).rejects.toThrow('not final yet');
});

test('a schedule fires in 2028', async () => {
  const { add, fire, missed, started } = await home(
    '2028-01-14T12:00-05:00',
    FILES,
    marketFiles({ SPY: { to: '2028-01-14' }, AAA: { to: '2028-01-14' } }),
  );
  await add();
  for (const day of ['17', '18']) await fire(`2028-01-${day}T09:00-05:00`);
  expect([started, await missed()]).toEqual([['demo-us-2028-01-14'], []]);
});

test('the day after a Korean holiday that only the data shows is not a missed run', async () => {
  const path = {
    start: 50_000,
    to: '2029-02-15',
    days: { '2029-02-12': null, '2029-02-13': null, '2029-02-14': null },
  };
  const files = marketFiles({ KOSPI: path, '005930': path }, 'krx');
  const { add, fire, missed, started } = await home('2029-02-14T12:00+09:00', `${FILES}market: krx\n`, files);
  await add();
  await fire('2029-02-15T08:30+09:00');
  expect([started, await missed()]).toEqual([['demo-krx-2029-02-09'], []]);
});
