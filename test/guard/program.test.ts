import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { THU } from '../brokers/venues.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { serveFake } from '../support/brokers/fake.js';
import { until, workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { scratch } from '../support/scratch.js';

const CONFIG = 'data: { path: ./market }\nvote: { buyAbove: 1, sellBelow: -1, rebalanceBand: 1 }\n';
const FALLS = marketFiles({ ACME: { days: { '2025-05-14': { close: 90 } } }, UP: { drift: 0.003 } });

async function atAlpaca() {
  const fake = fakeAlpaca();
  const server = await serveFake(fake);
  onTestFinished(server.close);
  fake.prices.set('ACME', 100);
  const config = `${CONFIG}broker: { kind: alpaca, baseUrl: "${server.url}", requestsPerMinute: 60000 }`;
  const w = workspace({ ...marketFiles({ ACME: { to: THU }, SPY: { to: THU } }), 'bullpen.yml': config }, fake.env);
  await w.json('order', 'buy', 'ACME', '95');
  return { ...w, fake };
}

test('with every process dead a fall sells the holding, and the next start books it, whatever the config', async () => {
  const { fake, cwd, run, json } = await atAlpaca();
  fake.trade('ACME', 91);
  expect(fake.positions.size).toBe(0);
  const config = readFileSync(join(cwd, 'bullpen.yml'));
  writeFileSync(join(cwd, 'bullpen.yml'), 'exist: {}');
  expect((await run('run')).status).toBe(2);
  writeFileSync(join(cwd, 'bullpen.yml'), config);
  expect(await json('portfolio')).toMatchObject({ positions: [], cash: fake.cash.toFixed(2) });
});

test('the services start on a broken config, and their guard sells a holding whose stop was dropped', async () => {
  const { fake, cwd, run } = await atAlpaca();
  writeFileSync(join(cwd, 'bullpen.yml'), 'exist: {}');
  fake.openOrders()[0].state = 'cancelled';
  fake.trade('ACME', 91);
  expect(await run('up', '--detach')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('holdings are guarded'),
  });
  await until(() => fake.positions.size === 0, 'the exit');
});

test.each([
  ['a misspelt key', { 'bullpen.yml': `${CONFIG}exist: {}` }],
  ['a plug-in with a syntax error', { 'bullpen.yml': `${CONFIG}plugins: [./mine.js]`, 'mine.js': 'export default {' }],
  [
    "another symbol's bad split",
    { 'market/fundamentals/splits.csv': 'symbol,execution_date,split_from,split_to\nUP,2025-01-02,0,x\n' },
  ],
])('after %s nothing is bought, and the paper stop works', async (_fault, files) => {
  const { cwd, run, json } = workspace({ ...FALLS, 'bullpen.yml': CONFIG, 'market/fundamentals/.keep': '' });
  await json('order', 'buy', 'ACME', '90', '--as-of', '2025-05-12');
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  expect(await run('run', '--as-of', '2025-05-14')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('stops of'),
  });
  writeFileSync(join(cwd, 'bullpen.yml'), CONFIG);
  expect(await json('orders')).toMatchObject([{ side: 'buy' }, { purpose: 'stop', status: 'filled' }]);
});

test('doctor fails while no worker serves a schedule, and a folder that was renamed carries on', async () => {
  const old = workspace(
    Object.fromEntries(Object.entries({ ...FALLS, 'bullpen.yml': CONFIG }).map(([name, text]) => [`a/${name}`, text])),
  );
  const within = (folder: string, ...args: string[]) => {
    const cwd = join(old.cwd, folder);
    const { stdout } = spawnSync(
      process.execPath,
      [join(import.meta.dirname, '../../bin/bullpen.js'), ...args, '--json'],
      { cwd, env: { ...old.env, BULLPEN_HOME: '' }, encoding: 'utf8' },
    );
    return JSON.parse(stdout);
  };
  within('a', 'order', 'buy', 'ACME', '90', '--as-of', '2025-05-12');
  within('a', 'schedule', 'add');
  expect(within('a', 'doctor').checks).toContainEqual({
    name: 'schedules',
    ok: false,
    detail: expect.stringContaining('no lasting worker'),
  });
  renameSync(join(old.cwd, 'a'), join(old.cwd, 'b'));
  expect(within('b', 'schedule', 'list')[0].warnings).toEqual(
    ['data ends', 'No lasting worker'].map((words) => expect.stringContaining(words)),
  );
  expect(within('b', 'kill', '--flatten').flattened).toMatchObject({ orders: [{ status: 'filled' }], stillHeld: [] });
});

test('500 symbols and megabytes of headlines do not stop a run', async () => {
  const symbols = Array.from({ length: 500 }, (_, index) => `S${index}`);
  const news = symbols.flatMap((symbol) =>
    Array.from({ length: 20 }, (_, index) =>
      JSON.stringify({
        symbol,
        published_at: '2025-05-15T09:00:00-04:00',
        headline: `${symbol} story ${index} ${'wordy '.repeat(48)}`,
      }),
    ),
  );
  const config = `data: { path: ./market }\nnews: { maxPerSymbol: 20 }\nwatchlist: [${symbols}]`;
  const { json } = workspace({
    ...marketFiles(Object.fromEntries(symbols.map((symbol) => [symbol, {}]))),
    'market/news.jsonl': news.join('\n'),
    'bullpen.yml': config,
  });
  expect(await json('run', '--as-of', '2025-05-15')).toMatchObject({ exit: 0, status: 'succeeded' });
});

test.skipIf(process.platform !== 'linux')(
  'service install refuses a key that only the shell has, and then writes a sound unit',
  async () => {
    const tools = scratch(
      Object.fromEntries(
        ['systemctl', 'loginctl'].map((name) => [name, '#!/bin/sh\necho "$@" >> "$XDG_CONFIG_HOME/calls"\n']),
      ),
    );
    for (const name of ['systemctl', 'loginctl']) chmodSync(join(tools, name), 0o755);
    const env = {
      PATH: `${tools}:${process.env.PATH}`,
      XDG_CONFIG_HOME: tools,
      SLACK_WEBHOOK_URL: 'http://127.0.0.1:2/x',
      BULLPEN_YAHOO_URL: '',
    };
    const { cwd, run, json } = workspace({ 'my 100% $config.yml': 'alerts: { channels: [{ kind: slack }] }' }, env);
    const install = ['service', 'install', '--config', 'my 100% $config.yml'];
    expect(await run(...install)).toMatchObject({ status: 2, stderr: expect.stringContaining('SLACK_WEBHOOK_URL') });
    writeFileSync(join(cwd, '.env'), `SLACK_WEBHOOK_URL=${env.SLACK_WEBHOOK_URL}`);
    const { path } = await json(...install);
    expect(readFileSync(path, 'utf8')).toContain('"up" "--no-sign-in" "--config" "my 100%% $$config.yml"');
    expect(readFileSync(join(tools, 'calls'), 'utf8')).toMatch(
      /^enable-linger\n--user daemon-reload\n--user enable --now bullpen-/,
    );
    if (existsSync('/usr/bin/systemd-analyze')) execFileSync('systemd-analyze', ['verify', path]);
    expect([await json('service', 'uninstall'), existsSync(path)]).toEqual([{ removed: path }, false]);
  },
);
