import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configSchema } from '../../src/domain/config.js';
import { type Account, newAccount, profitOf } from '../../src/domain/portfolio/account.js';
import { reconcile } from '../../src/domain/portfolio/reconcile.js';

const SYMBOLS = ['A', 'B', 'C'];
const shares = (min: number) => fc.dictionary(fc.constantFrom(...SYMBOLS), fc.integer({ min, max: 6 }).filter(Boolean));

function compare(account: Account, held: Record<string, number>, cash: number, out: string[]) {
  const reading = { account, orders: out.map((symbol) => ({ symbol, status: 'working' })) };
  const positions = Object.entries(held).map(([symbol, quantity]) => ({ symbol, quantity, price: '10' }));
  return reconcile(
    account,
    { cash: `${cash}`, positions, orders: [] },
    { before: reading, after: reading },
    () => null,
  );
}

test('a comparison leaves our shares and profit alone, hides no difference, and settles in one go', () => {
  const scenes = [shares(1), shares(1), shares(-2), fc.nat(2000), fc.subarray(SYMBOLS)] as const;
  fc.assert(
    fc.property(...scenes, (ours, leftAlone, held, cash, out) => {
      const positions = Object.fromEntries(
        Object.entries(ours).map(([symbol, quantity]) => [symbol, { quantity, cost: '7', price: '10', sector: null }]),
      );
      const before = { ...newAccount(configSchema.parse({}), '2025-05-15', '1000'), positions, leftAlone };
      const { account, cashMoved } = compare(before, held, cash, out);
      expect([account.positions, profitOf(account)]).toEqual([positions, profitOf(before)]);
      expect(1000 + Number(cashMoved)).toBe(out.length > 0 ? 1000 : cash);
      for (const symbol of SYMBOLS.filter((one) => !out.includes(one))) {
        const [mine, atBroker] = [ours[symbol] ?? 0, held[symbol] ?? 0];
        if (atBroker < mine) expect(account.differences[symbol]).toMatchObject({ canExit: false });
        else expect(mine + (account.foreign[symbol]?.quantity ?? 0)).toBe(atBroker);
        if (atBroker > mine + (leftAlone[symbol] ?? 0))
          expect(account.differences[symbol]).toMatchObject({ canExit: true });
        if (atBroker === mine + (leftAlone[symbol] ?? 0)) expect(account.differences[symbol]).toBeUndefined();
      }
      const paid = { ...account, cash: String(1000 + Number(cashMoved)) };
      expect(compare(paid, held, cash, out)).toEqual({ account: paid, cashMoved: out.length > 0 ? null : '0' });
    }),
    { numRuns: 1000 },
  );
});
