import { expect, test } from 'vitest';
import { testApi } from '../support/api.js';

test("an operator adds, pauses, resumes and removes a schedule, each in the token's name", async () => {
  const { app, json } = await testApi();
  (await app.session()).engine.timetables = { put: async () => {}, remove: async () => {} };
  const operate = (method: string, path: string, body?: object) =>
    json(method, `/api/schedules${path}`, { as: 'operator', body });

  expect(await operate('post', '', { at: 'close+45m' })).toMatchObject({ name: 'demo-us', at: 'close+45m' });
  expect((await operate('post', '', { at: 'open' })).http).toBe(409);
  expect((await operate('post', '', { at: '9am' })).http).toBe(400);
  await operate('post', '/demo-us/pause');
  expect((await json('get', '/api/schedules', { as: 'viewer' })).items).toMatchObject([{ paused: true, next: [] }]);
  expect((await operate('post', '/demo-us/resume')).paused).toBe(false);
  expect((await operate('delete', '/demo-us')).removed).toBe('demo-us');
  expect((await operate('delete', '/demo-us')).http).toBe(404);
  const events = await app.ports.store.events.ofRun('schedule-demo-us');
  expect(events.map(({ event_type, payload }) => `${event_type} ${payload.by}`)).toEqual(
    ['ADDED', 'PAUSED', 'RESUMED', 'REMOVED'].map((what) => `SCHEDULE_${what} operator`),
  );
});
