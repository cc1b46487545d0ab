import { expect, test } from 'vitest';
import { loadConfig } from '../../src/platform/config/load.js';
import { workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';

test('init suggests no flag that it has written down, and says how to run every day', async () => {
  const { stdout } = await workspace().run('init', '--market', 'krx');
  expect(stdout).toContain('has no new days');
  expect(stdout).not.toContain('--market');
  const { run, cwd } = workspace(marketFiles({ ACME: {} }));
  expect((await run('init', '--data', 'market', '--model', 'ollama:qwen3:8b')).stdout).toMatch(/ schedule add"/);
  expect(loadConfig({ cwd }).config.models.default).toMatchObject({ provider: 'ollama', model: 'qwen3:8b' });
});

test("a slip in the arguments points to that command's help, or to the run ids", async () => {
  const { run } = workspace();
  expect((await run('store', 'backup')).stderr).toContain(' store backup --help"');
  expect((await run('approve')).stderr).toContain(' runs" lists the run ids');
});

test('each kill in a folder where nothing has run says that it stops nothing elsewhere', async () => {
  const { run } = workspace({}, { BULLPEN_HOME: '', DATABASE_URL: '' });
  const warnings = async () => (await run('kill')).stderr.replace(/\s+/g, ' ');
  expect(await warnings()).toContain('STOPS NOTHING');
  expect(await warnings()).toContain('STOPS NOTHING');
  await run('run');
  expect(await warnings()).not.toContain('STOPS NOTHING');
});

test('a schedule on real data replaces only one on the sample market, and down works on the way to PostgreSQL', async () => {
  const { json, run, env } = workspace(marketFiles({ ACME: {} }));
  await run('up', '--detach');
  await json('schedule', 'add');
  await json('schedule', 'add', '--data', 'market');
  expect(await json('schedule', 'list')).toMatchObject([
    { name: 'demo-us', warnings: [expect.stringContaining('data ends')] },
  ]);
  expect((await run('schedule', 'add', '--data', 'market', '--at', 'close')).stderr).toContain('exists');

  Object.assign(env, { DATABASE_URL: 'postgres://127.0.0.1:2/none' });
  expect(await json('down')).toEqual({ stopped: true });
});
