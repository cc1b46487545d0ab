import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { InputError } from '../../../src/domain/errors.js';
import { draftEvent } from '../../../src/domain/runs/event.js';
import { runHistory } from '../../../src/research/backtest/host.js';
import { sandboxOf } from '../../../src/wiring/sandbox.js';
import { liveApp, quietBars, yahooWith } from '../../support/live.js';
import { barsCsv, marketFiles } from '../../support/market.js';
import { runPlainly, testPorts } from '../../support/ports.js';
import { onFiles, planOf, RISING, sandbox, settingsOf } from './host-rig.js';

const MAY = planOf('2025-05-01', '2025-05-30');

test('the golden backtest on the sample market keeps its order list', async () => {
  const { trades, days } = await runHistory(sandbox(), settingsOf(), planOf('2025-01-02', '2025-03-31'));
  const { date, equity, cash } = days.at(-1);
  const lines = [...trades.map(({ rule, reason, ...trade }) => trade), { date, equity, cash }].map(
    (row) => `${Object.values(row).join(' ')}\n`,
  );
  await expect(lines.join('')).toMatchFileSnapshot('../../fixtures/golden-backtest.txt');
});

test('a decision at a close fills at the next open with slippage, and the last day’s does not count', async () => {
  const settings = onFiles(marketFiles({ AAA: { ...RISING, days: { '2025-05-02': { open: 160, low: 159 } } } }));
  const { days, trades } = await runHistory(sandbox(), settings, planOf('2025-05-01', '2025-05-02'));
  expect(days[0]).toEqual({ date: '2025-05-01', equity: '100000', cash: '100000', invested: '0' });
  expect(trades).toMatchObject([{ date: '2025-05-02', symbol: 'AAA', side: 'buy', price: '160.08' }]);
  expect(Number(days[1].cash)).toBeCloseTo(100_000 - trades[0].quantity * 160.08, 6);
  expect((await runHistory(sandbox(), settings, planOf('2025-05-01', '2025-05-01'))).trades).toEqual([]);
});

test("a strategy with weights can start on the data's first day", async () => {
  const strategy = { use: 'allocation', params: { weights: { AAA: 0.02 } } };
  const settings = onFiles(marketFiles({ AAA: RISING }), { strategy });
  const { trades } = await runHistory(sandbox(), settings, planOf('2024-09-03', '2024-09-06'));
  expect(trades).toMatchObject([{ date: '2024-09-04', symbol: 'AAA', side: 'buy' }]);
});

test('symbols narrow the universe and the watchlist', async () => {
  const settings = onFiles(marketFiles({ AAA: RISING, BBB: RISING, CCC: RISING }), { watchlist: ['CCC'] });
  const { trades } = await runHistory(sandbox(), settings, { ...MAY, symbols: ['BBB'] });
  expect(new Set(trades.map(({ symbol }) => symbol))).toEqual(new Set(['BBB']));
});

test('approvals are answered as the plan says, and counted', async () => {
  const settings = onFiles(marketFiles({ AAA: RISING }), { approval: { mode: 'always' } });
  const approved = await runHistory(sandbox(), settings, planOf('2025-05-01', '2025-05-02'));
  expect([approved.trades.length, approved.counts.approvalsAsked]).toEqual([1, 1]);
  const rejected = await runHistory(sandbox(), settings, planOf('2025-05-01', '2025-05-02', { approvals: 'reject' }));
  expect([rejected.trades.length, rejected.counts.approvalsAsked]).toEqual([0, 2]);
});

test('after a halt, buying goes on only if the plan resumes it', async () => {
  const files = marketFiles({ AAA: { ...RISING, days: { '2025-05-06': { close: 130 } } }, BBB: RISING });
  const settings = onFiles(files, { risk: { maxDrawdown: 0.005, maxPositions: 1 } });
  const outcome = async (halts: 'resume' | 'stay') => {
    const { trades, counts } = await runHistory(sandbox(), settings, { ...MAY, halts });
    return [counts.halts, trades.filter(({ side }) => side === 'buy').map(({ symbol }) => symbol)];
  };
  expect(await outcome('stay')).toEqual([1, ['AAA']]);
  expect(await outcome('resume')).toEqual([1, ['AAA', 'BBB']]);
});

test('a day of bad data is counted and passed, and a range with no other is refused', async () => {
  const settings = onFiles(marketFiles({ AAA: RISING, SPY: { days: { '2025-05-07': null } } }));
  const { days, counts } = await runHistory(sandbox(), settings, MAY);
  expect([days.length, counts.badDataDays]).toEqual([21, 1]);
  const refusal = runHistory(sandbox(), settings, planOf('2025-08-01', '2025-08-08'));
  await expect(refusal).rejects.toThrow(InputError);
  await expect(refusal).rejects.toThrow(/No day from 2025-08-01 to 2025-08-08 has usable data.*latest is 2025-06-30/);
  await expect(runHistory(sandbox(), settings, planOf('2025-05-03', '2025-05-04'))).rejects.toThrow('no trading day');
});

test('a file that changes during a backtest does not change it', async () => {
  const settings = onFiles(marketFiles({ AAA: RISING }));
  const undisturbed = await runHistory(sandbox(), settings, MAY);
  const onDay = () => writeFileSync(join(String(settings.config.data.path), 'bars/AAA.csv'), barsCsv({ start: 7 }));
  expect(await runHistory(sandbox(), settings, MAY, { onDay })).toEqual(undisturbed);
});

test('a timer gets its turn, and its abort ends the pass', async () => {
  const stop = new AbortController();
  const onDay = (done: number) => void (done === 1 && setTimeout(() => stop.abort(new Error('stopped'))));
  const pass = runHistory(sandbox(), settingsOf(), planOf('2024-04-01', '2025-12-31'), { onDay, signal: stop.signal });
  await expect(pass).rejects.toThrow('stopped');
});

test('the home is untouched, and neither its kill switch nor its broker takes part', async () => {
  const home = await testPorts();
  const settings = onFiles(marketFiles({ AAA: RISING }));
  await runPlainly(home, { asOf: '2025-05-15', config: settings.config });
  const event = draftEvent({ runId: 'kill', projectId: 'demo', market: 'us' }, 'kill_switch', 'KILLED', {});
  await home.store.kill.set({ id: 'kill', by: 'tester', reason: null, atMs: 0 }, event);
  const record = async () => [
    await home.store.events.verify(() => {}),
    await home.store.ledger.orders({}),
    await home.store.runs.list({ limit: 99 }),
    await home.brokerFor(settings.config, Date.now).statement(),
  ];
  const before = await record();

  const requests: unknown[] = [];
  const server = createServer((request, response) => void requests.push(request.url, response.end())).listen(
    0,
    '127.0.0.1',
  );
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const broker = { ...settings.config.broker, kind: 'alpaca' as const, live: true, baseUrl };
  const trace = await runHistory(sandboxOf(home), { ...settings, config: { ...settings.config, broker } }, MAY);
  expect(trace.trades).not.toEqual([]);
  expect(trace).toEqual(await runHistory(sandbox(), settings, MAY));
  expect(await record()).toEqual(before);
  expect(requests).toEqual([]);
});

test('a live source is asked once for each symbol, far enough back for the first day, and its cache is the home’s', async () => {
  const yahoo = await yahooWith({ AAPL: quietBars(), SPY: quietBars() });
  const { ports, app } = await liveApp({ data: { source: 'yahoo', baseUrl: yahoo.url, universe: ['AAPL'] } });
  const pass = () => runHistory(sandboxOf(ports), app.settings(), planOf('2023-06-01', '2023-06-30'));
  const first = await pass();
  expect([first.days.length, first.counts.badDataDays]).toEqual([21, 0]);
  expect(await pass()).toEqual(first);
  expect(yahoo.charts().filter((symbol) => symbol === 'AAPL')).toEqual(['AAPL']);
});
