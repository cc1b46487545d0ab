import { join } from 'node:path';
import { expect, test } from 'vitest';
import { diagnose } from '../../src/app/operations/doctor.js';
import { withClosures } from '../../src/app/runs/closures.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { clockAt } from '../../src/domain/orders/timing.js';
import { runHistory } from '../../src/research/backtest/host.js';
import { termsOf } from '../../src/research/backtest/terms.js';
import { planOf, sandbox, settingsOf } from '../research/backtest/host-rig.js';
import { liveApp, quietBars, yahooWith } from '../support/live.js';
import { scratch } from '../support/scratch.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';

const SAMSUNG = '005930';
/** The lunar new year of 2029, which the table lacks: Monday to Wednesday. */
const NEW_YEAR = ['2029-02-12', '2029-02-13', '2029-02-14'];
const seoul = (time: string) => Date.parse(`2029-${time.replace(' ', 'T')}+09:00`);

const barsOf = (market, from, to, closed = []) =>
  quietBars(market === 'us' ? 100 : 50_000, market, from, to).filter(({ date }) => !closed.includes(date));

function folderOf(market, bars, own = bars) {
  const csv = (rows) => ['date,open,high,low,close,volume', ...rows.map((bar) => Object.values(bar).join())].join('\n');
  const [benchmark, stock] = market === 'us' ? ['SPY', 'ACME'] : ['KOSPI', SAMSUNG];
  const files = { [`bars/${benchmark}.csv`]: csv(bars), [`bars/${stock}.csv`]: csv(own) };
  return { market, data: { source: 'files', path: scratch(files) } };
}

async function backtest(config, from: string, to: string) {
  const terms = await termsOf({ ...sandbox(), nowMs: () => Date.parse('2030-01-01') }, settingsOf(config), {
    from,
    to,
  });
  const { days, counts } = await runHistory(sandbox(), terms.settings, planOf(terms.from, terms.to));
  expect([counts.badDataDays, terms.warnings]).toEqual([0, []]);
  return days.map(({ date }) => date.slice(5)).join(' ');
}

test.each([
  ['us', '2006-01-03', '2006-01-06', [], '01-03 01-04 01-05 01-06'],
  ['us', '2015-01-02', '2015-01-06', [], '01-02 01-05 01-06'],
  ['us', '2027-12-30', '2028-01-04', [], '12-30 12-31 01-03 01-04'],
  ['krx', '2015-01-02', '2015-01-06', [], '01-02 01-05 01-06'],
  ['krx', '2028-01-24', '2028-01-31', [], '01-24 01-25 01-31'],
  ['krx', '2014-09-05', '2014-09-12', ['2014-09-08', '2014-09-09', '2014-09-10'], '09-05 09-11 09-12'],
  ['krx', '2029-02-12', '2029-02-16', NEW_YEAR, '02-15 02-16'],
])('a backtest on %s runs from %s to %s', async (market, from, to, closed, days) => {
  const bars = barsOf(market, `${Number(from.slice(0, 4)) - 1}-01-01`, to, closed);
  expect(await backtest(folderOf(market, bars), from, to)).toBe(days);
});

test.skipIf(!hasSharedData)('real funds run from 2006, and a Korean one before the table', async () => {
  const folder = (name) => ({ source: 'files', path: join(SHARED_DATA, name) });
  expect(await backtest({ data: folder('us_funds') }, '2006-12-28', '2007-01-04')).toBe('12-28 12-29 01-03 01-04');
  const { settings } = await termsOf(sandbox(), settingsOf({ market: 'krx', data: folder('krx_funds') }), {
    from: '2014-09-01',
    to: '2014-09-30',
  });
  expect(settings.config.closures).toEqual(['2014-05-06', '2014-06-04', '2014-09-08', '2014-09-09', '2014-09-10']);
});

const buy = (symbol) => ({ kind: 'order', order: { side: 'buy', symbol, quantity: 2 } }) as const;

test.each([
  ['us', 'ACME', '2028-01-14', '2028-01-18'],
  ['krx', SAMSUNG, '2028-01-25', '2028-01-31'],
  ['krx', SAMSUNG, '2029-02-09', '2029-02-15'],
])('on %s an order for %s after %s fills on %s', async (market, symbol, asOf, session) => {
  const config = folderOf(market, barsOf(market, '2027-01-01', '2029-02-20', NEW_YEAR));
  const { run } = await liveApp(config, seoul('03-01 09:00'));
  expect((await run({ ...buy(symbol), asOf })).orders).toMatchObject([{ session, status: 'filled' }]);
});

test('a day is a holiday only if no symbol traded, in a year that the table lacks, and not in a long gap', async () => {
  const bars = barsOf('krx', '2028-01-01', '2029-06-29', [...NEW_YEAR, '2028-11-01']).filter(
    ({ date }) => !date.startsWith('2029-04'),
  );
  const own = bars.filter(({ date }) => date !== '2029-03-07');
  const { config } = settingsOf(folderOf('krx', bars, own));
  expect((await withClosures(sandbox(), config, {})).closures).toEqual(NEW_YEAR);
});

test('on live data, an order placed before a holiday that the table lacks waits through it', async () => {
  const all = barsOf('krx', '2027-06-01', '2029-02-15', NEW_YEAR);
  const yahoo = await yahooWith({});
  const publish = (to) => {
    for (const symbol of [SAMSUNG, 'KOSPI'])
      yahoo.bars.set(
        symbol,
        all.filter(({ date }) => date <= to),
      );
  };
  const config = {
    market: 'krx',
    data: { source: 'yahoo', baseUrl: yahoo.url, universe: [SAMSUNG] },
    exits: { trigger: 'close' },
  };
  const { run, clock, ports } = await liveApp(config, seoul('02-09 18:00'));
  publish('2029-02-09');
  expect((await run(buy(SAMSUNG))).orders).toMatchObject([{ session: '2029-02-12', status: 'working' }]);

  clock.ms = seoul('02-14 08:30');
  expect(await run({ kind: 'run' })).toMatchObject({ asOf: '2029-02-09', errors: [] });
  expect(await ports.store.ledger.orders({})).toMatchObject([{ status: 'working' }]);

  clock.ms = seoul('02-15 18:00');
  publish('2029-02-15');
  expect(await run({ kind: 'run' })).toMatchObject({ asOf: '2029-02-15', errors: [], excluded: [] });
  expect((await ports.store.ledger.accounts())[0].positions[SAMSUNG].quantity).toBe(2);
});

test('a real broker tells of a holiday before the data can', async () => {
  const { config } = settingsOf({
    ...folderOf('krx', barsOf('krx', '2028-01-01', '2029-02-09')),
    broker: { kind: 'kis', live: true },
  });
  const clock = async () => clockAt(marketOf({ market: 'krx', closures: NEW_YEAR }).calendar, seoul('02-15 08:30'));
  const ports = { ...sandbox(), brokerFor: () => ({ clock }) };
  const asking = { asOf: '2029-02-14', joinRedis: async () => {} };
  expect((await withClosures(ports, config, asking)).closures).toEqual(NEW_YEAR);
});

test.each([
  ['krx', '2028-06-01', false],
  ['krx', '2028-07-15', true],
  ['krx', '2029-03-05', true],
  ['us', '2028-12-01', false],
])('doctor on %s, on %s, warns of the end of the table: %s', async (market, today, warns) => {
  const { app } = await liveApp({ market }, Date.parse(today));
  const findings = await diagnose({ ...app, services: { locate: async () => [] } });
  const { ok, detail } = findings.find(({ name }) => name === 'calendar');
  expect([ok, detail.includes('lacks the movable holidays of 2029')]).toEqual([true, warns]);
});
