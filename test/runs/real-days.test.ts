import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { marketOf } from '../../src/domain/markets/index.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';
import { auditOf } from './fixtures.js';

describe.skipIf(!hasSharedData)('real bars', () => {
  test.each(['us', 'krx'] as const)('%s: twenty days buy, hold and sell; a repeat orders nothing', async (market) => {
    const ports = await testPorts();
    const config = { market, data: { source: 'files', path: join(SHARED_DATA, market) } };
    const days = marketOf({ market, closures: [] }).calendar.between('2025-05-15', '2025-06-30').slice(0, 20);
    const actions = new Set<string>();
    for (const asOf of days) {
      const run = await runPlainly(ports, { asOf, config });
      expect(run).toMatchObject({ status: 'succeeded', errors: [] });
      for (const { action } of run.decisions) actions.add(action);

      const before = await ports.store.ledger.orders({});
      expect(await runPlainly(ports, { asOf, config })).toEqual(run);
      expect(await ports.store.ledger.orders({})).toEqual(before);
    }
    expect([...actions].sort()).toEqual(['buy', 'hold', 'sell']);
    const filled = (await ports.store.ledger.orders({})).filter(({ status }) => status === 'filled');
    expect(new Set(filled.map(({ side }) => side))).toEqual(new Set(['buy', 'sell']));
    expect(await auditOf(ports)).toMatchObject({ ok: true, accounts: 1 });
  });
});
