// Keeps a home that a release made, for releases.test.ts. Run `npm run record-release [-- BUILT_CLONE [NAME]]`.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompressSync, constants } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import Libsql from 'libsql';
import { until } from '../durability/rig.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { serveFake } from '../support/brokers/fake.js';
import { clockAt } from '../support/clock.js';
import { marketFiles } from '../support/market.js';
import { startModelServer } from '../support/model-server.js';
import { historyText, readable } from '../workflows/histories.js';
import { BROKER_PORT, OPEN, parsePrinted, RELEASES, type Release } from './release.js';

/** Paths end up in hash-chained events, where they cannot be edited, so the place is the same on every machine. */
const CWD = '/tmp/bullpen-fixture';
const clone = resolve(process.argv[2] ?? '.');
const { version } = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
const folder = join(RELEASES, process.argv[3] ?? version);

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}
if (existsSync(folder)) refuse(`${folder} exists, and a release is never recorded again. Raise the version first.`);
if (existsSync(CWD)) refuse(`${CWD} is in the way. Remove it.`);

const clock = clockAt('2025-05-16T11:00-04:00');
const fake = fakeAlpaca({ nowMs: clock.nowMs });
fake.prices.set('AAA', 100);
fake.settings.autoFill = false;
const [broker, model] = await Promise.all([serveFake(fake, undefined, BROKER_PORT), startModelServer()]);
const { PATH, HOME, BULLPEN_CACHE, XDG_CACHE_HOME } = process.env;
const env = { PATH, HOME, BULLPEN_CACHE, XDG_CACHE_HOME, ...clock.env, ...fake.env };

const sample = { data: { source: 'sample' } };
const CONFIGS = {
  'bullpen.yml': { ...sample, approval: { mode: 'always' } },
  'team.yml': { ...sample, project: 'team', scanner: { top: 1 }, models: { default: model.spec() } },
  'trial.yml': { ...sample, project: 'trial' },
  'bolder.yml': { ...sample, project: 'trial', vote: { buyAbove: 0.1 } },
  'alpaca.yml': { project: 'real', data: { path: 'market' }, broker: { kind: 'alpaca', baseUrl: broker.url } },
};
const files = Object.fromEntries(Object.entries(CONFIGS).map(([name, config]) => [name, JSON.stringify(config)]));

const LOOKS = [
  'audit',
  'runs',
  'orders --config bullpen.yml',
  'portfolio --config bullpen.yml',
  'orders --config alpaca.yml',
  'show day-14',
  `show ${OPEN.waiting}`,
  'events day-14',
  'show team --prompts',
  'memory list --config team.yml',
  'strategy list --config trial.yml',
  'schedule list',
  'token list',
];

async function bullpen(command: string, ...expected: number[]) {
  console.error(`bullpen ${command}`);
  const args = [join(clone, 'bin/bullpen.js'), ...command.split(' '), '--json'];
  const ran = promisify(execFile)(process.execPath, args, { cwd: CWD, env, timeout: 60_000 });
  const { code = 0, stdout, stderr } = await ran.catch((failure) => failure);
  if (!(expected.length > 0 ? expected : [0]).includes(code)) throw new Error(`It exited with ${code}: ${stderr}`);
  return parsePrinted(command, stdout);
}

async function trade(command: string) {
  const { runId, status } = await bullpen(`${command} --no-wait`, 0, 3);
  if (status === 'awaiting_human') await bullpen(`approve ${runId} --by ada`);
}

async function useHome() {
  for (const day of [12, 13, 14]) await trade(`run --as-of 2025-05-${day} --id day-${day}`);
  await trade('order buy DEMO01 10 --as-of 2025-05-14 --id by-hand');
  await trade('order buy DEMO21 3 --as-of 2025-05-14 --id second-lot');
  await bullpen('analyze DEMO02 --as-of 2025-05-14');
  await bullpen('fork day-14 --set vote.buyAbove=0.5');
  await bullpen('memory add Thin-book. --known-at 2025-05-01 --config team.yml');
  await trade('run --as-of 2025-05-14 --id team --config team.yml');
  await trade('run --as-of 2025-05-13 --id stable --config trial.yml');
  await bullpen('strategy shadow bolder.yml --by ada --config trial.yml');
  await trade('run --as-of 2025-05-14 --id tried --config trial.yml');
  await bullpen('run --as-of 2025-05-15 --id killed --no-wait', 3);
  await bullpen('kill --by ada --reason drill');
  await bullpen('resume --by ada');
  await bullpen(`run --as-of 2025-05-15 --id ${OPEN.waiting} --no-wait`, 3);
  await bullpen(`run --as-of 2025-05-15 --id ${OPEN.paused} --pause-before risk_sentinel --config trial.yml`, 3);
  await bullpen(`order buy AAA 10 --as-of 2025-05-15 --id ${OPEN.atBroker} --no-wait --config alpaca.yml`, 3);
  await until(
    () => fake.orders[0],
    () => 'the order',
  );
  // A firing that is under ten minutes early waits for its time, which leaves its workflow open.
  const minutes = Math.ceil((clock.nowMs() - Date.parse('2025-05-16T09:30-04:00')) / 60_000) + 8;
  await bullpen(`schedule add daily --at open+${minutes}m`);
}

async function openHistories(address: string) {
  const connection = await Connection.connect({ address });
  const client = new Client({ connection });
  const listed = async <T>(items: AsyncIterable<T>) => {
    const all: T[] = [];
    for await (const item of items) all.push(item);
    return all;
  };
  const { scheduleId } = await until(
    async () => (await listed(client.schedule.list()))[0],
    () => 'the schedule',
  );
  await client.schedule.getHandle(scheduleId).trigger();
  const running = () => listed(client.workflow.list({ query: 'ExecutionStatus="Running"' }));
  await until(
    async () => (await running()).some(({ type }) => type === 'scheduledRun'),
    () => 'its firing',
  );

  const found = [];
  for (const { workflowId, type } of await running()) {
    const text = async () => historyText(await client.workflow.getHandle(workflowId).fetchHistory(), CWD);
    await until(
      async () => (await text()).includes('timerStarted'),
      () => `${workflowId} to wait`,
    );
    found.push({ name: `${type === 'tradingPipeline' ? workflowId : type}.json`, workflowId, text: await text() });
  }
  await connection.close();
  return found;
}

/** One file, with no free pages and no write-ahead log. */
function storeBytes() {
  const store = new Libsql(join(CWD, '.bullpen/bullpen.db'));
  store.exec(`vacuum into '${CWD}/whole.db'`);
  store.close();
  return readFileSync(join(CWD, 'whole.db'));
}

const compressed = (content: Buffer | string) =>
  brotliCompressSync(content, { params: { [constants.BROTLI_PARAM_LGWIN]: 24 } });

function write(base: string, contents: Record<string, Buffer | string>) {
  for (const [name, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(base, name)), { recursive: true });
    writeFileSync(join(base, name), content);
  }
}

try {
  write(CWD, { ...files, ...marketFiles({ AAA: { to: '2025-05-15' }, SPY: { to: '2025-05-15' } }) });
  const { temporal } = await bullpen('up --detach --no-sign-in');
  const { token } = await bullpen('token add ada --role approver');
  await useHome();
  const histories = await openHistories(temporal);
  await bullpen('down');
  const release: Release = {
    endedAt: new Date(clock.nowMs()).toISOString(),
    files,
    histories: Object.fromEntries(histories.map(({ name, workflowId }) => [name, workflowId])),
    broker: { orders: fake.orders, prices: [...fake.prices] },
  };
  const printed: Record<string, unknown> = {};
  for (const command of LOOKS) printed[command] = await bullpen(command);

  const store = storeBytes();
  const kept = [store.toString('latin1'), JSON.stringify(printed), ...histories.map(({ text }) => readable(text))];
  for (const word of [clone, `${homedir()}/`, `@${hostname()}`, token, ...Object.values(fake.env)]) {
    if (kept.some((text) => text.includes(word))) throw new Error(`Nothing was kept: the recording holds "${word}".`);
  }
  write(folder, {
    'release.json': `${JSON.stringify(release, null, 2)}\n`,
    'bullpen.db.br': compressed(store),
    'printed.json.br': compressed(JSON.stringify(printed)),
    ...Object.fromEntries(histories.map(({ name, text }) => [`histories/${name}`, text])),
  });
  console.error(`Wrote ${folder}. Commit it.`);
} finally {
  await Promise.allSettled([bullpen('down'), broker.close(), model.close()]);
  rmSync(CWD, { recursive: true, force: true });
}
