import { expect, test } from 'vitest';
import { portfolio } from '../../src/app/portfolio/view.js';
import { latest, loadRun } from '../../src/app/runs/journal.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { at, liveApp, quietBars, yahooWith } from '../support/live.js';
import { scratch } from '../support/scratch.js';

const BARS = quietBars();
const BUY = { kind: 'order', order: { side: 'buy', symbol: 'AAPL', quantity: 10 } } as const;

async function rig(time: string, settings = {}, data = {}) {
  const yahoo = await yahooWith({ AAPL: BARS, MSFT: BARS, SPY: BARS, XLK: BARS });
  const config = { data: { source: 'yahoo', baseUrl: yahoo.url, universe: ['AAPL', 'MSFT'], ...data }, ...settings };
  return { yahoo, ...(await liveApp(config, at(time))) };
}

test('an analysis loads no other stock, reads the news since the close, and excludes an unknown symbol', async () => {
  const { yahoo, run, ports } = await rig('06-10 20:00');
  yahoo.news.set('AAPL', [{ text: 'Apple beats estimates', publisher: 'Reuters', publishedMs: at('06-10 18:00') }]);
  const view = await run({ kind: 'analyze', symbols: ['AAPL', 'NOPE'] });
  expect(view).toMatchObject({ asOf: '2025-06-10', outcome: 'analysed', errors: [], origins: { AAPL: 'yahoo' } });
  expect(view.excluded).toContainEqual({ symbol: 'NOPE', reason: expect.stringContaining('not known to yahoo') });
  expect(view.flags).toContainEqual({ symbol: 'VIX', reason: expect.stringContaining('not in the data') });
  expect(yahoo.charts()).not.toContain('MSFT');
  expect(latest(await loadRun(ports, view.runId)).working.news).toMatchObject([{ origin: 'yahoo' }]);
  await expect(run({ kind: 'analyze', symbols: ['NOPE', 'NIL'] })).rejects.toThrow('no bars for NOPE, NIL in yahoo');
});

test('a past date sees the prices of then, and none of the later news', async () => {
  const { yahoo, run, ports } = await rig('06-10 20:00');
  yahoo.splits.set('AAPL', [
    { date: '2025-01-06', from: 1, to: 2 },
    { date: '2025-06-02', from: 1, to: 4 },
  ]);
  const view = await run({ kind: 'analyze', symbols: ['AAPL'], asOf: '2025-05-15' });
  const snapshot = await ports.store.snapshots.get(String(latest(await loadRun(ports, view.runId)).working.snapshot));
  expect(snapshot.decisionMs).toBe(at('05-15 16:00'));
  expect(new Set(snapshot.listings.get('AAPL')?.series.open)).toEqual(new Set([400]));
  expect(view.errors).toMatchObject([{ message: expect.stringContaining('no history of headlines') }]);
  expect(yahoo.calls.filter(({ url }) => url.includes('search'))).toEqual([]);
});

test('a run goes on with a warning when its first source is down', async () => {
  const second = await yahooWith({ AAPL: BARS, MSFT: BARS, SPY: BARS });
  const { yahoo, run } = await rig('06-10 20:00', {}, { also: [{ source: 'yahoo', baseUrl: second.url }] });
  yahoo.down = () => true;
  const view = await run({ kind: 'run', symbols: ['NOPE'] });
  expect(view.status).toBe('succeeded');
  expect(view.errors).toContainEqual({ code: 'source_degraded', message: expect.stringContaining('HTTP 503') });
  expect(view.flags).toContainEqual({ symbol: 'AAPL', reason: 'bars from yahoo, since yahoo failed' });
});

test('without the benchmark that it should have, a buy waits for a person; one that nobody has asks nothing', async () => {
  const { yahoo, run, clock } = await rig('06-10 20:00');
  yahoo.down = (url) => url.pathname.endsWith('SPY');
  expect((await run(BUY)).approval?.reasons).toMatchObject([{ rule: 'regime-break' }]);
  [yahoo.down, clock.ms] = [() => false, at('06-11 20:00')];
  yahoo.bars.delete('SPY');
  expect(await run(BUY)).toMatchObject({ approval: null, outcome: 'executed' });
});

test.each([
  ['in the evening', '06-10 20:00', '06-10 20:01', '2025-06-11'],
  ['during the next session', '06-11 11:00', '06-11 11:01', '2025-06-12'],
  ['in the evening and approved after the open', '06-10 20:00', '06-11 09:31', '2025-06-12'],
])('a paper order decided %s is for the next open to come', async (_name, decided, approved, session) => {
  const { run, clock } = await rig(decided, { approval: { mode: 'always' } });
  const view = await run(BUY, () => {
    clock.ms = at(approved);
    return 'approve';
  });
  expect(view).toMatchObject({ asOf: '2025-06-10', orders: [{ session, status: 'working' }] });
});

test('a paper order outlasts the run before its session and an outage after it, and then fills', async () => {
  const { yahoo, run, clock, ports, app } = await rig('06-11 11:00', { exits: { trigger: 'close' } });
  const { runId } = await run(BUY);
  const statusAfterRun = async (time: string) => {
    clock.ms = at(time);
    await run({ kind: 'run' });
    return (await ports.store.ledger.orders({ runId }))[0]?.status;
  };
  expect(await statusAfterRun('06-11 17:00')).toBe('working');
  yahoo.down = (url) => url.pathname.endsWith('AAPL');
  expect(await statusAfterRun('06-13 17:00')).toBe('working');
  yahoo.down = () => false;
  expect(await statusAfterRun('06-16 17:00')).toBe('filled');
  const shown = await portfolio({ ...app, selection: { cwd: '' }, hasConfigFile: () => true });
  expect(shown.positions).toMatchObject([{ symbol: 'AAPL', quantity: 10 }]);
});

test('on Yahoo, which lists its splits, a price that doubles is a real move', async () => {
  const { yahoo, run, clock } = await rig('06-10 20:00', { exits: { trigger: 'close' } });
  await run(BUY);
  yahoo.bars.set('AAPL', [...BARS.filter(({ date }) => date < '2025-06-13'), ...quietBars(200, 'us', '2025-06-13')]);
  clock.ms = at('06-13 17:00');
  const { alerts, excluded } = await run({ kind: 'run' });
  expect([alerts, excluded.filter(({ symbol }) => symbol === 'AAPL')]).toMatchObject([[{ kind: 'take-profit' }], []]);
});

test('a day whose bars are not final yet is refused', async () => {
  const { run } = await rig('06-10 16:10');
  await expect(run({ kind: 'run', asOf: '2025-06-10' })).rejects.toThrow('not final yet');
});

test.each([
  ['', {}, undefined, 'sample us'],
  ['', {}, ['NVDA'], 'yahoo us'],
  ['', {}, ['005930'], 'yahoo krx'],
  ['', {}, ['demo01', 'NVDA'], 'sample us'],
  ['', {}, ['9Z0010'], 'sample krx'],
  ['', { data: 'bars' }, ['NVDA'], 'files us'],
  ['market: us', {}, ['005930'], 'yahoo us'],
  ['data: { source: sample }', {}, ['NVDA'], 'sample us'],
  ['data: { path: bars }', { source: 'Alpaca' }, undefined, 'alpaca us'],
])('the config %j with flags %j and symbols %j means %s', (text, flags, symbols, expected) => {
  const { config } = loadConfig({ cwd: scratch({ 'bullpen.yml': text }), ...flags }, symbols && { symbols });
  expect(`${config.data.source} ${config.market}`).toBe(expected);
});

test("--source takes no other vendor's address along, and is refused beside --data", () => {
  const cwd = scratch({ 'bullpen.yml': 'data: { source: kis, baseUrl: "https://kis.invalid" }' });
  expect(loadConfig({ cwd, source: 'alpaca' }).config.data.baseUrl).toBeNull();
  expect(loadConfig({ cwd, source: 'yahoo' }).config.data.baseUrl).toBe(process.env.BULLPEN_YAHOO_URL);
  expect(() => loadConfig({ cwd, source: 'yahoo', data: 'bars' })).toThrow('two sources');
  expect(() => loadConfig({ cwd, source: 'yaho' })).toThrow('expected one of');
});
