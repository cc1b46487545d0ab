import { expect, test } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { attentionFor } from '../../src/app/guard/attention.js';
import { resumeTrading, tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { auditOf, MON, THU, TUE, trading, WED } from '../runs/fixtures.js';
import type { Path } from '../support/market.js';

const QUIET = { broker: { slippageBps: 0 }, vote: { buyAbove: 1, sellBelow: -1, rebalanceBand: 1 } };

/** Buys 90 ACME at Tuesday's open, for 100 each, so its stop is at 92. */
async function holding(days: Path['days'], settings: object = {}) {
  const t = await trading({ ACME: { days }, B: {}, C: {} }, { ...QUIET, ...settings });
  await t.buy(MON, 'ACME', 90);
  const sales = async () =>
    (await t.orders()).flatMap(({ side, purpose, session, filledQuantity, filledValue }) =>
      side === 'sell' ? `${purpose} ${session} ${filledQuantity} at ${Number(filledValue) / filledQuantity}` : [],
    );
  return { ...t, sales };
}

test.each<[string, Path['days'], string[], object?]>([
  ['fills at its level', { [WED]: { low: 91 } }, [`stop ${WED} 90 at 92`]],
  ['fills at an open that gapped through it', { [WED]: { open: 80, close: 95 } }, [`stop ${WED} 90 at 80`]],
  ['follows the close before', { [TUE]: { close: 120 }, [WED]: { low: 105 } }, [`stop ${WED} 90 at 105.6`]],
  ['does not cover the day of the purchase', { [TUE]: { low: 85 } }, []],
  ['takes no notice of an implausible low', { [WED]: { low: 1 } }, []],
  ['does not rest with trigger: close', { [WED]: { low: 85 } }, [], { exits: { trigger: 'close' } }],
  ['can be turned off', { [WED]: { close: 70 } }, [], { exits: { stopLoss: null, trailingStop: null } }],
  [
    'leaves to an exit what the volume did not allow',
    { [WED]: { low: 91, volume: 400 } },
    [`stop ${WED} 10 at 92`, `exit ${THU} 80 at 100`],
  ],
])('a paper stop %s', async (_what, days, sales, settings) => {
  const t = await holding(days, settings);
  for (const day of [TUE, WED, THU]) await t.run(day);
  await t.run(THU, { runId: 'again' });
  expect([await t.sales(), (await auditOf(t.ports)).ok]).toEqual([sales, true]);
});

test('it also stands, and moves, on days with no run', async () => {
  const t = await holding({ [TUE]: { close: 120 }, [WED]: { low: 105 } });
  await t.run('2025-05-20');
  expect(await t.sales()).toEqual([`stop ${WED} 90 at 105.6`]);
});

test.each([
  [false, []],
  [true, [`stop ${WED} 90 at 92`]],
])('under the kill switch it fills only if it was kept (%s)', async (keep, sales) => {
  const t = await holding({ [WED]: { low: 91 } });
  await t.run(TUE);
  const app = {
    ports: t.ports,
    joinRedis: async () => {},
    selection: {},
    settings: () => ({ config: { ...t.config, project: 'demo', broker: { kind: 'paper' } } }),
    hasConfigFile: () => false,
  } as unknown as AppContext;
  expect((await tripKillSwitch(app, 'ann', '', false, keep)).unguarded).toHaveLength(keep ? 0 : 1);
  await resumeTrading(app, 'ann', false);
  await t.run(THU);
  expect(await t.sales()).toEqual(sales);
});

test('an account from before stops could rest keeps them at the close, and is offered the choice', async () => {
  const t = await holding({ [WED]: { low: 91 } });
  const { id: accountId } = await t.account();
  await t.ports.store.ledger.transact({ accountId }, ({ account }) => ({
    account: { ...account, closeOnly: true },
    result: null,
  }));
  await t.run(WED);
  expect([await t.sales(), await attentionFor(t.ports, await t.account())]).toMatchObject([
    [],
    [{ code: 'choose-trigger' }],
  ]);
  await t.run(THU, { config: { ...t.config, exits: { trigger: 'intraday' } } });
  expect(await attentionFor(t.ports, await t.account())).toEqual([]);
});
