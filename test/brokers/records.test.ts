import { describe, expect, test } from 'vitest';
import type { CorporateAction } from '../../src/domain/data/actions.js';
import { rig as kisRig, SAMSUNG, seoul } from '../integrations/brokers/kis-rig.js';
import { alpacaRig } from '../support/brokers/alpaca-rig.js';
import { json } from '../support/brokers/alpaca-wire.js';
import { FRI, MON, THU } from './venues.js';

const brief = (rows) => rows.map(({ kind, symbol, amount, shares }) => `${kind} ${symbol} ${amount} ${shares}`);

describe('Alpaca', () => {
  const symbol = 'BRK-B';
  const into = { symbol: 'NEW', from: 2, to: 1 };
  const ACTIONS: CorporateAction[] = [
    { kind: 'dividend', symbol, date: FRI, payDate: '2025-06-20', amount: '0.265' },
    { kind: 'split', symbol, date: FRI, from: 2, to: 3 },
    { kind: 'split', symbol, date: MON, from: 10, to: 1 },
    { kind: 'stock-dividend', symbol, date: FRI, from: 1, to: 1.05 },
    { kind: 'spin-off', symbol, date: FRI, into },
    { kind: 'rename', symbol, date: FRI, into: { symbol: 'NEW', from: 1, to: 1 } },
    { kind: 'merger', symbol, date: FRI, amount: '130', into: null },
    { kind: 'merger', symbol, date: FRI, amount: '0', into },
    { kind: 'merger', symbol, date: FRI, amount: '12.5', into },
    { kind: 'delisting', symbol, date: FRI, amount: '0' },
  ];

  test('announces every kind of action over several pages, for the symbols and ex-dates asked', async () => {
    const { broker, fake } = await alpacaRig();
    ACTIONS.forEach(fake.announce);
    fake.announce({ kind: 'dividend', symbol, date: THU, payDate: MON, amount: '1' });
    fake.announce({ kind: 'dividend', symbol: 'OTHER', date: FRI, amount: '1' });
    expect(new Set(await broker.announcements([symbol], FRI, MON))).toEqual(new Set(ACTIONS));
  });

  test('an announcement that cannot be read does not hide the others', async () => {
    const { broker, fake } = await alpacaRig();
    const good = { symbol: 'ACME', new_symbol: 'ACMD', old_rate: 5, new_rate: 1, ex_date: FRI };
    const corporate_actions = { reverse_splits: [{ ...good, old_rate: 0 }, good], rights_distributions: [{}] };
    fake.routes['GET /v1/corporate-actions'] = () => json(200, { corporate_actions, next_page_token: null });
    expect(await broker.announcements(['ACME'], FRI, FRI)).toEqual([
      { kind: 'rename', symbol: 'ACME', date: FRI, into: { symbol: 'ACMD', from: 5, to: 1 } },
    ]);
  });

  test('lists activities over several pages, and a cancelled row moves nothing', async () => {
    const { broker, fake } = await alpacaRig();
    for (let count = 0; count < 199; count++) fake.moveCash('fee', -0.01);
    fake.positions.set(symbol, 11);
    fake.prices.set('NEW', 40);
    fake.post(ACTIONS[0], { taxRate: 0.15 });
    fake.post(ACTIONS[8]);
    fake.correct(fake.moveCash('transfer', 500), 0);
    fake.correct(fake.moveCash('interest', 5), 4);
    expect(brief(await broker.activities(FRI)).slice(198)).toEqual([
      ...['fee null -0.01 0', 'dividend BRK-B 2.92 0', 'tax BRK-B -0.44 0'],
      ...['merger BRK-B 0 -11', 'merger NEW 0 5', 'merger BRK-B 137.5 0', 'split NEW 20 0'],
      ...['transfer null 0 0', 'interest null 4 0'],
    ]);
    expect(await broker.activities(MON)).toEqual([]);
  });

  test('an activity of an unknown type is passed over, and a list that never ends is an error', async () => {
    const { broker, fake } = await alpacaRig();
    const older = { id: 'b', activity_type: 'SSP', date: FRI, symbol: 'ACME', qty: '10' };
    fake.routes['GET /v2/account/activities'] = () => json(200, [{ id: 'a', activity_type: 'NOVEL' }, older]);
    expect(brief(await broker.activities(FRI))).toEqual(['split ACME 0 10']);
    fake.routes['GET /v2/account/activities'] = () => json(200, Array(100).fill(older));
    await expect(broker.activities(FRI)).rejects.toThrow('does not end');
  });
});

describe('KIS', () => {
  const symbol = SAMSUNG;
  const ACTIONS: CorporateAction[] = [
    { kind: 'dividend', symbol, date: FRI, payDate: '2025-08-20', amount: '361' },
    { kind: 'stock-dividend', symbol, date: FRI, payDate: '2025-06-10', from: 100, to: 150 },
    { kind: 'split', symbol, date: MON, from: 100, to: 5000 },
  ];

  test('announces dividends by their ex-date, bonus issues and changes of par value', async () => {
    const { broker, fake } = await kisRig({ real: true });
    ACTIONS.forEach(fake.announce);
    fake.announce({ kind: 'dividend', symbol, date: MON, amount: '0' });
    const [dividend, bonus, split] = ACTIONS;
    expect(await broker.announcements([symbol, '000660'], FRI, MON)).toEqual([
      dividend,
      bonus,
      { ...split, from: 10_000, to: 500_000 },
    ]);
  });

  test('lists rights by the day on which they were paid, months after their record date', async () => {
    const { broker, fake } = await kisRig({ real: true });
    fake.positions.set(symbol, 11);
    fake.setTime(seoul('11:00', '2025-08-20'));
    fake.post(ACTIONS[0], { taxRate: 0.154 });
    fake.post(ACTIONS[1]);
    fake.post(ACTIONS[2]);
    await broker.statement();
    expect(brief(await broker.activities('2025-08-20'))).toEqual([
      ...[`dividend ${symbol} 3971 0`, `tax ${symbol} -612 0`],
      ...[`split ${symbol} 0 5`, `split ${symbol} 28400 0`, `split ${symbol} 0 784`],
    ]);
    expect(await broker.activities('2025-08-21')).toEqual([]);
  });

  test('its paper server has neither list', async () => {
    const { broker } = await kisRig();
    expect([broker.activities, broker.announcements]).toEqual([undefined, undefined]);
  });
});
