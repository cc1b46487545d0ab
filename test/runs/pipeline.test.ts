import { expect, onTestFinished, test, vi } from 'vitest';
import { loadRun } from '../../src/app/runs/journal.js';
import * as quant from '../../src/domain/strategies/analysis/quant.js';
import { MON, THU, TUE, trading, WED } from './fixtures.js';

const RISING = { UP: { drift: 0.003 }, FLAT: {}, STILL: {} };

test('a second run of the day under another id orders nothing more', async () => {
  const t = await trading(RISING);
  expect((await t.run(MON)).orders).toMatchObject([{ symbol: 'UP', side: 'buy', status: 'filled' }]);
  expect((await t.run(MON, { runId: 'again' })).orders).toEqual([]);
});

test('later rows and later or undated news change no decision and reach no checkpoint', async () => {
  const full = await trading({ ...RISING, UP: { drift: 0.003, days: { [TUE]: { close: 20 } } } });
  const cut = await trading({
    UP: { drift: 0.003, to: MON },
    FLAT: { to: MON },
    STILL: { to: MON },
    SPY: { start: 2000, to: MON },
  });
  const article = (headline: string, published_at?: string) =>
    `${JSON.stringify({ symbol: 'UP', headline, published_at })}\n`;
  const known = article('UP beats estimates', `${MON}T15:00:00-04:00`);
  cut.write('market/news.jsonl', known);
  full.write('market/news.jsonl', known + article('ZEBRA fraud', `${MON}T16:00:01-04:00`) + article('ZEBRA lawsuit'));
  full.declareSplit(`UP,${WED},1,2`);
  const [a, b] = [await full.run(MON), await cut.run(MON)];
  expect([a.signals, a.decisions]).toEqual([b.signals, b.decisions]);
  expect(a.decisions).toContainEqual(expect.objectContaining({ action: 'buy' }));
  const stored = JSON.stringify((await loadRun(full.ports, a.runId)).steps);
  expect([stored.includes('beats estimates'), stored.includes('ZEBRA')]).toEqual([true, false]);
});

test('null bars are flagged in the middle and exclude at the end, and the other symbols go on', async () => {
  const nulls = { open: 'null', high: 'null', low: 'null', close: 'null', volume: 'null' };
  const t = await trading({
    ...RISING,
    UP: { drift: 0.003, days: { '2025-04-15': nulls } },
    FLAT: { days: { [MON]: nulls } },
  });
  const run = await t.run(MON);
  expect(run).toMatchObject({ excluded: [{ symbol: 'FLAT' }], orders: [{ symbol: 'UP', status: 'filled' }] });
  expect(run.flags.map(({ symbol }) => symbol)).toContain('UP');
});

test('an analyst that throws abstains with its cause, and the run goes on', async () => {
  const broken = vi.spyOn(quant, 'quantSignals').mockImplementation(() => {
    throw new Error('out of range');
  });
  onTestFinished(() => broken.mockRestore());
  const run = await (await trading(RISING)).run(MON);
  expect(run).toMatchObject({
    status: 'succeeded',
    orders: [],
    errors: [{ code: 'abstained', message: 'quant_analyst failed: out of range' }],
  });
  expect(run.signals.filter(({ agent, abstained }) => agent === 'quant_analyst' && abstained)).toHaveLength(3);
});

test('when the news fails, its analyst abstains and the others still trade', async () => {
  const t = await trading(RISING);
  const { sourceFor } = t.ports;
  t.ports.sourceFor = (config) =>
    Object.assign(Object.create(sourceFor(config)), { news: () => Promise.reject(new Error('feed down')) });
  const run = await t.run(MON);
  expect(run).toMatchObject({ outcome: 'executed', errors: [{ code: 'news_failed' }] });
  expect(run.signals.filter(({ agent, abstained }) => agent === 'llm_analyst' && abstained)).toHaveLength(3);
});

test('analyze opens no account, and changes none even when a stop is due', async () => {
  const t = await trading({ ...RISING, FLAT: { days: { [WED]: { close: 80 } } } }, { exits: { trigger: 'close' } });
  const analyze = (asOf: string) => t.run(asOf, { kind: 'analyze', symbols: ['UP', 'FLAT'] });
  await analyze(THU);
  expect(await t.ports.store.ledger.accounts()).toEqual([]);
  await t.buy(MON, 'FLAT', 10);
  const everything = () => Promise.all([t.ports.store.ledger.accounts(), t.orders(), t.atBroker()]);
  const before = await everything();
  expect(await analyze(WED)).toMatchObject({ outcome: 'analysed', alerts: [{ kind: 'stop-loss' }], orders: [] });
  expect(await everything()).toEqual(before);
});

test("a date before the account's last is refused with a pointer to analyze", async () => {
  const t = await trading(RISING);
  await t.run(TUE);
  await expect(t.run(MON)).rejects.toThrow('bullpen analyze');
});
