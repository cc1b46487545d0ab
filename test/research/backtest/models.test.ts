import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { backtestSchema } from '../../../src/domain/backtest.js';
import { masked } from '../../../src/research/backtest/mask.js';
import { until, workspace } from '../../support/cli.js';
import { marketFiles } from '../../support/market.js';
import { type Script, startModelServer } from '../../support/model-server.js';
import { hasSharedData, SHARED_DATA } from '../../support/shared.js';

const BACKTEST = ['backtest', '--from', '2025-05-12', '--to', '2025-05-16'];
const HEADLINE = 'QUILLBYTE (QLB) beats Mothlight on May 9, 2025, its best year since 2019';

async function rig(script?: Script, model = {}, rest = {}) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const spec = { ...server.spec(), price: { input: 1, output: 2 }, ...model };
  const config = { data: { source: 'files', path: 'market' }, memory: { horizonDays: 2 } };
  const news = { published_at: '2025-05-12T14:00:00Z', symbol: 'QLB', source: 'Reuters', headline: HEADLINE };
  const files = {
    ...marketFiles({ QLB: { drift: 0.003 }, MTH: { drift: 0.002 } }),
    'market/universe.csv': 'symbol,name,sector\nQLB,Quillbyte Systems Inc.,Software\nMTH,Mothlight Corp,Chips\n',
    'market/news.jsonl': `${JSON.stringify(news)}\n`,
    'bullpen.yml': JSON.stringify({ ...config, models: { default: spec, retries: 0, ...rest } }),
  };
  return { server, ...workspace(files) };
}

test('an estimate calls no model; a run says it first; a rerun is free and identical', async () => {
  // No two answers are alike, so only the cache can make a rerun the same.
  let count = 0;
  const { server, run, json, home } = await rig(({ symbol }) => ({
    answer: { strength: 0.5 + ++count / 1000, verdict: symbol === 'MTH' ? 'veto' : 'pass' },
  }));
  const estimate = await json(...BACKTEST, '--estimate');
  expect([estimate, server.calls.length, existsSync(home)]).toMatchObject([{ calls: 140, cost: '0.308' }, 0, false]);

  const { stdout, stderr } = await run(...BACKTEST, '--json');
  const { models, ...first } = backtestSchema.parse(JSON.parse(stdout));
  const made = server.calls.length;
  expect(stderr).toContain('Estimate: 140 model calls');
  expect(models).toMatchObject({ calls: made, cached: 0, failedDays: 0, afterCutoff: null });
  expect(Number(models.cost)).toBeCloseTo((models.inputTokens + 2 * models.outputTokens) / 1e6, 9);
  expect(first.warnings[0]).toContain('cutoff of openai-compatible:fake is unknown');
  expect(first.baselines.withoutModels.totalReturn).not.toBe(first.strategy.totalReturn);

  const again = await json(...BACKTEST);
  expect(again).toMatchObject(first);
  expect([again.models, server.calls.length]).toMatchObject([{ calls: 0, cached: made, cost: '0' }, made]);
  expect(await json(...BACKTEST, '--check-lookahead')).toMatchObject({
    lookahead: { differences: [] },
    models: { calls: 0 },
  });
});

test('an interrupted run goes on, and days up to the cutoff are marked', async () => {
  let stuck = true;
  const script: Script = ({ prompt }) => ({ hang: stuck && prompt.includes('Date: 2025-05-14') });
  const { server, start, json } = await rig(script, { trainingCutoff: '2025-05-13' });
  const { child, done } = start(...BACKTEST);
  await until(() => server.calls.some(({ prompt }) => prompt.includes('Date: 2025-05-14')));
  child.kill('SIGINT');
  expect((await done).status).toBe(130);

  stuck = false;
  const answered = server.calls.filter(({ prompt }) => !prompt.includes('Date: 2025-05-14')).length;
  const { models, curve, warnings } = await json(...BACKTEST);
  expect(models).toMatchObject({ cached: answered, contaminatedDays: 2, failedDays: 0 });
  expect(curve.map(({ contaminated }) => contaminated)).toEqual([true, true, false, false, false]);
  expect(models.afterCutoff.totalReturn).toBeCloseTo(curve[4].equity / curve[2].equity - 1, 9);
  expect(warnings[0]).toContain('Contaminated: 2 of 5 days');
});

test('failed models are said loudly, and asked again by the next run', async () => {
  let status = 500;
  const { run, json } = await rig(() => ({ status }));
  expect(await run(...BACKTEST)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('MODELS FAILED on 5 of 5'),
  });
  status = 200;
  expect((await json(...BACKTEST)).models).toMatchObject({ cached: 0, failedCalls: 0, failedDays: 0 });
});

test('the day budget bounds the whole backtest', async () => {
  const { server, json } = await rig(undefined, {}, { budget: { day: { calls: 30 } } });
  const { warnings } = await json(...BACKTEST);
  expect([server.calls.length, warnings[0]]).toEqual([30, expect.stringMatching(/^MODELS FAILED.*budget\.day\.calls/)]);
});

test('with --mask no request holds a ticker, a name or a date, and the same answers make the same trades', async () => {
  const script: Script = ({ tools, role, evidence }) =>
    role === 'technical' && tools.length > 0 && !evidence.includes('X1')
      ? { toolCalls: [{ name: 'daily_bars', input: { days: 3 } }] }
      : undefined;
  const { server, json } = await rig(script);
  const sent = () =>
    server.calls
      .splice(0)
      .map(({ system, prompt }) => `${system}\n${prompt}`)
      .join('\n');
  const secrets = [/QLB/, /MTH/, /SPY/, /quillbyte/i, /mothlight/i, /2025/, /2019/, /May 9/, /05-1\d/];
  const plain = await json(...BACKTEST);
  const open = sent();
  const hidden = await json(...BACKTEST, '--mask');
  const prompts = sent();
  expect(secrets.filter((secret) => !secret.test(open))).toEqual([]);
  expect(secrets.filter((secret) => secret.test(prompts))).toEqual([]);
  for (const kept of ['beats', 'One past decision', 'Date, open', 'day -1 10:00']) expect(prompts).toContain(kept);
  expect(plain.trades.length).toBeGreaterThan(0);
  expect(hidden).toMatchObject({ trades: plain.trades, models: { masked: true, failedDays: 0, cached: 0 } });
});

test.skipIf(!hasSharedData)('valuations, peers and earnings dates use no later data, and are masked', async () => {
  // No two answers are alike, so a prompt that later data had changed would show as a difference.
  let count = 0;
  const { server, json } = await rig(() => ({ answer: { strength: 0.5 + ++count / 1e4 } }));
  const days = ['--from', '2025-05-23', '--to', '2025-05-27', '--set', 'watchlist=[UNH, NVDA]', 'scanner.top=0'];
  const result = await json('backtest', '--data', join(SHARED_DATA, 'us'), ...days, '--mask', '--check-lookahead');
  expect(result).toMatchObject({ lookahead: { differences: [] }, models: { failedDays: 0 } });
  const facts = server.calls.flatMap(({ prompt }) => prompt.match(/^\[[VEF]\d+\].*/gm) ?? []).join('\n');
  for (const kept of ['P/E', 'Its own median', "Median of its sector's CO", 'Next earnings: day 1', 'By quarter'])
    expect(facts).toContain(kept);
  expect(facts).not.toMatch(/20\d\d-|UNH|AMGN|JNJ/);
});

test.each([
  [
    '<untrusted>삼성전자가 2025년 5월 12일 005930 상승</untrusted>',
    '<untrusted>X가 [date]년 [date] X 상승</untrusted>',
  ],
  ['Target lifts its price target; BRK.B and AT&T rise', 'X lifts its price target; X and X rise'],
  ['[T1] Close 2024. Date: 2025-01-02. 12-31 09:30', '[T1] Close 2024. Date: day 0. day -2 09:30'],
])('the mask turns %j into %j', async (prompt, wanted) => {
  const names = { '005930': '삼성전자', TGT: 'Target Corporation', 'BRK-B': 'Berkshire Hathaway', T: 'AT&T' };
  const echo = { complete: async (_spec, request) => ({ failure: { message: request.prompt } }) };
  const companies = Object.entries(names).map(([symbol, name]) => ({ symbol, name }));
  const { failure } = await masked(echo, companies).complete(null, { prompt }, null);
  expect(failure.message.replace(/CO[0-9A-F]{8}/g, 'X')).toBe(wanted);
});
