import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Libsql from 'libsql';
import { describe, expect, test } from 'vitest';
import { resumeTrading, tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { awaitOrders, stepOrder } from '../../src/app/orders/execute.js';
import { reconcileNow } from '../../src/app/portfolio/reconcile-now.js';
import { portfolio } from '../../src/app/portfolio/view.js';
import { awaitAnswer } from '../../src/app/runs/approval.js';
import { openRun } from '../../src/app/runs/opening.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { rulesOf } from '../runs/fixtures.js';
import { atBroker } from './rig.js';
import { FRI, KINDS, type Kind, MON, THU, TUE, VENUES } from './venues.js';

/** Takes a backup. The result puts it back under the open store, and with `wholeHome` leaves no sign of that. */
function backUp({ app }) {
  const home = join(app.selection.cwd, 'home');
  const exec = (sql: string) => {
    const db = new Libsql(join(home, 'bullpen.db'));
    db.exec(sql);
    const tables = db.prepare("select name from sqlite_master where type = 'table'").all();
    db.close();
    return tables.map(({ name }) => name);
  };
  const tables = exec(`vacuum into '${home}/backup.db'`);
  return ({ wholeHome = true } = {}) => {
    const copies = tables.map((name) => `delete from main.${name}; insert into main.${name} select * from old.${name}`);
    exec(`attach '${home}/backup.db' as old; ${copies.join(';')}`);
    if (wholeHome) rmSync(join(home, 'store-mark.json'), { force: true });
  };
}

const FATES = {
  open: () => {},
  filled: (fake) => fake.fill(fake.orders[0]),
  cancelled: (fake) => fake.cancel(fake.orders[0]),
};

async function resting(kind: Kind, settings = {}) {
  const t = await atBroker(kind, settings);
  t.fake.settings.autoFill = false;
  await t.reconcile();
  return t;
}

describe.each(KINDS)('at %s, after a restore', (kind) => {
  const [A, B] = VENUES[kind].symbols;

  test.each(Object.keys(FATES))('a lost order that is %s is found, and its command sends nothing', async (fate) => {
    const t = await resting(kind);
    const restore = backUp(t);
    await t.place('buy', A, 10);
    FATES[fate](t.fake);
    restore();
    const { runId } = await t.place('buy', A, 10);
    await t.begin({ kind: 'order', id: 'another-key', order: { side: 'buy', symbol: A, quantity: 9 } });
    expect(t.sent()).toHaveLength(1);
    const found = (await t.ports.store.events.ofRun(runId)).filter((one) => one.event_type === 'UNRECORDED_FOUND');
    expect(found).toMatchObject([{ payload: { brokerId: t.fake.orders[0].id } }]);
    expect((await t.reconcile()).unrecorded).toMatchObject([{ symbol: A, quantity: 10 }]);
  });

  test('an order that the backup has as planned is not sent again', async () => {
    const t = await resting(kind);
    t.jump(FRI, '08:00');
    const { runId, orders } = await t.place('buy', A, 10);
    const restore = backUp(t);
    t.jump(FRI);
    await stepOrder(t.ports, orders[0].key);
    FATES.cancelled(t.fake);
    restore();
    await stepOrder(t.ports, orders[0].key);
    expect(rulesOf((await t.view(runId)).orders[0])).toContain('unrecorded-order');
    expect(t.sent()).toHaveLength(1);
  });

  test("a day's run that is approved a second time sends nothing, though the price has moved", async () => {
    const t = await resting(kind, { approval: { mode: 'always' } });
    t.setBars(THU, { [B]: { drift: 0.003 } });
    t.setPrice(B, 168);
    let restore: () => void;
    await t.begin({ kind: 'run' }, () => {
      restore = backUp(t);
    });
    FATES.cancelled(t.fake);
    restore();
    t.setPrice(B, 167);
    await t.sleep(61_000);
    expect(rulesOf((await t.begin({ kind: 'run' })).orders[0])).toContain('unrecorded-order');
    expect(t.sent()).toHaveLength(1);
  });

  test('an exit that is still open is not repeated with the shares of the owner', async () => {
    const t = await atBroker(kind);
    t.fake.positions.set(A, 10);
    await t.buy(A, 10);
    const restore = backUp(t);
    t.fake.settings.autoFill = false;
    t.nextDay(FRI, MON, { [A]: 85 });
    await t.begin({ kind: 'run' });
    restore();
    await t.begin({ kind: 'run' });
    expect(t.sent()).toEqual([`buy ${A} 10/10 filled`, `sell ${A} 0/10 open`]);
  });

  test('a lost sale that ended with nothing sold does not hold up a flattening', async () => {
    const t = await atBroker(kind);
    await t.buy(A, 10);
    const restore = backUp(t);
    t.fake.settings.autoFill = false;
    await t.place('sell', A, 10);
    t.fake.cancel(t.fake.orders[1]);
    t.fake.settings.autoFill = true;
    restore();
    await tripKillSwitch(t.app, 'ann', undefined, true);
    expect(t.sent().slice(1)).toEqual([`sell ${A} 0/10 cancelled`, `sell ${A} 10/10 filled`]);
  });

  test('the orders of every day since the backup are found, and none that the ledger has', async () => {
    const t = await atBroker(kind);
    await t.buy(B, 3);
    const restore = backUp(t);
    await t.buy(A, 10);
    t.nextDay(FRI, MON);
    await t.buy(A, 5);
    t.jump(MON, '17:00');
    t.setBars(MON);
    await t.begin({ kind: 'run' });
    expect((await t.reconcile()).unrecorded).toEqual([]);
    t.jump(TUE);
    restore();
    const { ok, unrecorded } = await t.reconcile();
    expect([ok, unrecorded.filter(({ side }) => side === 'buy')]).toMatchObject([
      false,
      [{ session: FRI }, { session: MON }],
    ]);
    expect(await reconcileNow(t.app, 'ann', { adopt: [A], accept: [A] })).toMatchObject({ ok: true, unrecorded: [] });
  });

  test('once a person accepts a lost order, another like it may go', async () => {
    const t = await resting(kind);
    const restore = backUp(t);
    await t.place('buy', A, 10);
    FATES.cancelled(t.fake);
    restore();
    await expect(reconcileNow(t.app, 'ann', { accept: [B] })).rejects.toThrow(`lacks no order for ${B}`);
    await reconcileNow(t.app, 'ann', { accept: [A] });
    await t.place('buy', A, 11);
    expect(t.sent()).toEqual([`buy ${A} 0/10 cancelled`, `buy ${A} 0/11 open`]);
  });

  test('a kill cancels a lost order only if its key proves it to be ours', async () => {
    const t = await atBroker(kind);
    t.fake.settings.autoFill = false;
    const restore = backUp(t);
    await t.place('buy', A, 10);
    const byHand = t.fake.placeByHand({ symbol: B, side: 'buy', quantity: 1, limitPrice: 90 * t.unit });
    restore();
    const { ended } = await tripKillSwitch(t.app, 'ann');
    expect(ended).toMatchObject(kind === 'alpaca' ? [{ symbol: A, status: 'cancelled' }] : []);
    expect([t.fake.orders[0].state, byHand.state]).toEqual([kind === 'alpaca' ? 'cancelled' : 'open', 'open']);
  });
});

test.each([
  ['an order', (t) => t.buy('ACME', 10)],
  ['a kill', (t) => tripKillSwitch(t.app, 'ann').then(() => t.ports.bus.setKilled(false))],
  ['a halt', (t) => t.run()],
])('a store that has lost %s trips the kill switch, once', async (_what, act) => {
  const t = await atBroker('alpaca', { risk: { maxDailyLoss: 0.001 }, vote: { buyAbove: 1 } });
  await t.buy('BOLT', 90);
  t.nextDay(FRI, MON, _what === 'a halt' ? { BOLT: 98 } : {});
  const restore = backUp(t);
  await act(t);
  const sent = t.sent();
  restore({ wholeHome: false });
  await expect(t.buy('CORE', 1)).rejects.toThrow('has ended');
  expect([await t.ports.store.kill.get(), t.sent()]).toMatchObject([{ by: 'bullpen' }, sent]);
  await resumeTrading(t.app, 'ann', false);
  expect((await portfolio(t.app)).killed).toBe(false);
});

test("another home's old mark does not trip the switch again after a person has resumed", async () => {
  const t = await atBroker('alpaca');
  const restore = backUp(t);
  await t.buy('ACME', 10);
  const otherHomes = readFileSync(join(t.app.selection.cwd, 'home/store-mark.json'), 'utf8');
  restore({ wholeHome: false });
  expect(await t.ports.store.kill.get()).toMatchObject({ by: 'bullpen' });
  await resumeTrading(t.app, 'ann', false);
  t.write('home/store-mark.json', otherHomes);
  expect(await t.ports.store.kill.get()).toBeNull();
});

test.each(KINDS)("at %s, another project's order in the same store is not taken for a lost one", async (kind) => {
  const t = await resting(kind);
  const [A] = VENUES[kind].symbols;
  await t.place('buy', A, 10);
  FATES.cancelled(t.fake);
  const config = JSON.parse(readFileSync(join(t.app.selection.cwd, 'bullpen.yml'), 'utf8'));
  t.write('bullpen.yml', JSON.stringify({ ...config, project: 'other' }));
  await t.place('buy', A, 10);
  expect(t.sent()).toEqual([`buy ${A} 0/10 cancelled`, `buy ${A} 0/10 open`]);
  expect((await t.reconcile()).unrecorded).toEqual([]);
});

test('a workflow that is ahead of the store fails for good, and starts nothing', async () => {
  const t = await resting('alpaca');
  const restore = backUp(t);
  const { runId, orders } = await t.place('buy', 'ACME', 10);
  restore();
  const behind = { code: 'store_behind' };
  await expect(stepOrder(t.ports, orders[0].key)).rejects.toMatchObject(behind);
  await expect(awaitOrders(t.ports, runId, 'executed')).rejects.toMatchObject(behind);
  await expect(openRun(t.ports, t.app.settings, runId, { storeId: t.ports.store.id })).rejects.toMatchObject(behind);
  // The command is repeated, and joins the workflow that is still open.
  await startRun(t.app, { kind: 'order', order: { side: 'buy', symbol: 'ACME', quantity: 10 } });
  await expect(awaitOrders(t.ports, runId, 'executed')).rejects.toMatchObject(behind);
  await expect(awaitAnswer(t.ports, runId, [])).rejects.toMatchObject(behind);
});
