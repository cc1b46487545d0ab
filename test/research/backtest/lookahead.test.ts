import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { NODES } from '../../../src/activities/stage.js';
import { barAt, countThrough } from '../../../src/domain/data/series.js';
import { opinion } from '../../../src/domain/strategies/analysis/signal.js';
import { pinFile } from '../../../src/integrations/plugins/pin.js';
import type { MarketSource } from '../../../src/ports/data.js';
import { runHistory } from '../../../src/research/backtest/host.js';
import { checkLookahead } from '../../../src/research/backtest/lookahead.js';
import { workspace } from '../../support/cli.js';
import { historyOf, marketFiles } from '../../support/market.js';
import { startModelServer } from '../../support/model-server.js';
import { scratch } from '../../support/scratch.js';
import { onFiles, planOf, RISING, sandbox, settingsOf } from './host-rig.js';

const SPRING = planOf('2025-03-03', '2025-04-30');
const WEEK = planOf('2025-05-05', '2025-05-09');

test('replacing every bar and headline after a date changes nothing up to it', async () => {
  const [cut, cutMs] = ['2025-03-31', Date.parse('2025-03-31T20:00:00Z')];
  const ports = sandbox();
  const [real, other] = [2, 3].map((seed) => ports.sourceFor(settingsOf({ data: { seed } }).config));
  const splice = async (symbol: string) => {
    const [ours, theirs] = [await historyOf(real, symbol), await historyOf(other, symbol)];
    if ('error' in ours || 'error' in theirs) throw new Error(`${symbol} is missing`);
    const series = structuredClone(theirs.series);
    const known = countThrough(ours.series, cut);
    for (const [name, column] of Object.entries(series)) column.set(ours.series[name].subarray(0, known));
    return [symbol, { ...ours, series }] as const;
  };
  const spliced: MarketSource = {
    ...real,
    histories: async (symbols) => new Map(await Promise.all(symbols.map(splice))),
    news: async (symbols, fromMs, toMs) => {
      const parts = [await real.news(symbols, fromMs, cutMs), await other.news(symbols, cutMs, toMs)];
      return { headlines: parts.flatMap(({ headlines }) => headlines), warnings: [] };
    },
  };
  const pass = async (source: MarketSource) => {
    const states: { asOf: string }[] = [];
    const around = async (_ports, _run, decide) => states[states.push(await decide()) - 1];
    const trace = await runHistory({ ...sandbox(), sourceFor: () => source }, settingsOf(), SPRING, { around });
    const upToCut = ({ date }: { date: string }) => date <= cut;
    const decided = states.filter(({ asOf }) => asOf <= cut);
    return { trace, known: { decided, days: trace.days.filter(upToCut), trades: trace.trades.filter(upToCut) } };
  };
  const [first, second] = [await pass(real), await pass(spliced)];
  expect(second.known).toEqual(first.known);
  expect(first.known.trades).not.toEqual([]);
  expect(second.trace.trades).not.toEqual(first.trace.trades);
});

test('the built-in pipeline passes on every day, and the check leaves the backtest as it was', async () => {
  const { trace, checked, differences } = await checkLookahead(sandbox, settingsOf(), SPRING, { samples: 999 });
  expect([checked.length, differences]).toEqual([42, []]);
  expect(trace).toEqual(await runHistory(sandbox(), settingsOf(), SPRING));
});

test('the seed picks the days', async () => {
  const drawn = async (seed: number) =>
    (await checkLookahead(sandbox, settingsOf(), WEEK, { samples: 2, seed })).checked;
  expect(await drawn(1)).toHaveLength(2);
  expect(await drawn(1)).toEqual(await drawn(1));
  expect(await drawn(1)).not.toEqual(await drawn(2));
});

test('a rerun puts the same questions to the models, memories included', async () => {
  const server = await startModelServer();
  onTestFinished(server.close);
  const models = { default: server.spec('openai-compatible', 'first') };
  const settings = onFiles(marketFiles({ AAA: RISING }), { models, memory: { horizonDays: 1 } });
  const asked: string[][] = [];
  const listening = () => {
    const [ports, prompts] = [sandbox(), [] as string[]];
    asked.push(prompts);
    const complete: typeof ports.models.complete = (...call) => {
      prompts.push(JSON.stringify(call.slice(0, 2)));
      return ports.models.complete(...call);
    };
    return { ...ports, models: { complete } };
  };
  expect((await checkLookahead(listening, settings, WEEK)).differences).toEqual([]);
  const [whole, ...reruns] = asked;
  expect(reruns.flat().sort()).toEqual(whole.sort());
  expect(reruns.at(-1)?.join()).toMatch(/\bL1\b/);
});

test('an analyst that reads tomorrow’s bar from the source is caught, by day and symbol', async () => {
  const peeking = vi.spyOn(NODES, 'sector_rotation').mockImplementation(async ({ ports, run }) => {
    const history = await historyOf(ports.sourceFor(run.config), 'AAA');
    const tomorrow = 'series' in history && barAt(history.series, countThrough(history.series, run.asOf));
    const view = { signal: tomorrow ? Math.sign(tomorrow.close - tomorrow.open) : 0, confidence: 1 };
    return { signals: [opinion('sector_rotation', 'AAA', { ...view, reason: 'A hunch.', features: {} })] };
  });
  onTestFinished(() => peeking.mockRestore());
  const { checked, differences } = await checkLookahead(sandbox, onFiles(marketFiles({ AAA: RISING })), WEEK);
  expect(differences[0]).toMatchObject({ agent: 'sector_rotation', symbol: 'AAA', withoutFuture: { signal: 0 } });
  expect([...new Set(differences.map(({ date }) => date))]).toEqual(checked);
});

test.each(['dividends', 'splits', 'rates'] as const)('an analyst that reads later %s is caught', async (kind) => {
  const peeking = vi.spyOn(NODES, 'sector_rotation').mockImplementation(async ({ ports, run }) => {
    const source = ports.sourceFor(run.config);
    const known = { ...(await historyOf(source, 'AAA')), rates: await source.rates(WEEK) };
    const view = { signal: known[kind].length, confidence: 1, reason: 'A hunch.', features: {} };
    return { signals: [opinion('sector_rotation', 'AAA', view)] };
  });
  onTestFinished(() => peeking.mockRestore());
  const settings = onFiles({
    ...marketFiles({ AAA: RISING }),
    'market/rates.csv': 'date,rate\n2025-05-09,4\n',
    'market/fundamentals/dividends.csv': 'symbol,ex_dividend_date,cash_amount\nAAA,2025-05-09,0.5\n',
    'market/fundamentals/splits.csv': 'symbol,execution_date,split_from,split_to\nAAA,2025-05-09,1,1\n',
  });
  const { checked, differences } = await checkLookahead(sandbox, settings, WEEK);
  expect([...new Set(differences.map(({ date }) => date))]).toEqual(checked.slice(0, -1));
});

const VIEW = `(text) => ({ signal: text.length % 2 ? 1 : -1, confidence: 1, reason: 'A hunch.' })`;

test.each([
  ['on each call', `import { readFileSync } from 'node:fs'; const read = () => readFileSync(FILE, 'utf8');`, true],
  ['through a promise', `import fs from 'node:fs/promises'; const read = () => fs.readFile(FILE, 'utf8');`, true],
  ['as it loads', `import fs from 'node:fs'; const text = fs.readFileSync(FILE, 'utf8'), read = () => text;`, true],
  ['never', `const read = (input) => JSON.stringify(input);`, false],
])('a plug-in that opens the data folder %s', async (_when, reader, caught) => {
  const settings = onFiles(marketFiles({ AAA: RISING }));
  const file = JSON.stringify(join(String(settings.config.data.path), 'bars/AAA.csv'));
  const code = `${reader.replace('FILE', file)}
    export default { name: 'oracle', analyze: async (input) => (${VIEW})(await read(input)) };`;
  const plugins = [pinFile(join(scratch({ 'oracle.mjs': code }), 'oracle.mjs'))];
  const { trace, differences } = await checkLookahead(sandbox, { ...settings, plugins }, WEEK);
  expect(trace.views.filter(({ agent }) => agent === 'oracle')).toHaveLength(5);
  expect(differences.filter(({ agent }) => agent === 'oracle')).toHaveLength(caught ? 5 : 0);
  expect(JSON.stringify(differences).includes('holds later data')).toBe(caught);
});

test('--check-lookahead passes an honest strategy, and fails a leaking one by name', async () => {
  const { run } = workspace({
    ...marketFiles({ AAA: RISING }),
    'leaky.yml': 'plugins: [oracle.mjs]\n',
    'oracle.mjs': `import { readFileSync } from 'node:fs';
      export default { name: 'oracle', analyze: () => (${VIEW})(readFileSync('market/bars/AAA.csv', 'utf8')) };`,
  });
  const args = ['backtest', '--data', 'market', '--from', WEEK.from, '--to', WEEK.to, '--check-lookahead'];
  expect(await run(...args)).toMatchObject({ status: 0, stdout: expect.stringContaining('0 differences on 5 days') });
  const { status, stdout } = await run(...args, '--config', 'leaky.yml');
  expect([status, stdout]).toEqual([1, expect.stringContaining('2025-05-05, oracle on AAA')]);
});
