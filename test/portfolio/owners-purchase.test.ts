import { expect, test } from 'vitest';
import type { Order } from '../../src/domain/orders/order.js';
import type { Account } from '../../src/domain/portfolio/account.js';
import { bookFlow } from '../../src/domain/portfolio/books.js';
import { reconcile } from '../../src/domain/portfolio/reconcile.js';
import { riskViewOf } from '../../src/domain/portfolio/risk-view.js';
import { account, buy, NOW_MS, order } from '../risk/fixtures.js';

const STATEMENT = { cash: '70000', positions: [{ symbol: 'OWN', quantity: 300, price: '100' }], orders: [] };

function compared(before: Account, orders: Order[]) {
  const reading = { account: before, orders };
  const { account: after, cashMoved } = reconcile(before, STATEMENT, { before: reading, after: reading }, () => null);
  return bookFlow(after, { date: after.asOf, amount: cashMoved ?? '0' });
}

test('what the owner buys while an order of ours is out raises neither equity nor the limits, and is paid once', () => {
  const out = [order(buy(1), { status: 'working' })];
  const first = compared(account(), out);
  for (const later of [first, compared(first, out), compared(first, [])]) {
    expect(riskViewOf(later, [], NOW_MS, null)).toMatchObject({ cash: '70000', equity: '100000' });
  }
});
