import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { CorporateAction } from '../../src/domain/data/actions.js';
import { dateOf } from '../../src/domain/dates.js';
import { dec, sum } from '../../src/domain/money.js';
import { ownEquityOf, profitOf } from '../../src/domain/portfolio/account.js';
import { type Books, NO_BOOKS } from '../../src/domain/portfolio/books.js';
import { entryFor } from '../../src/domain/portfolio/corporate-actions.js';
import { bookEntry, type Entry } from '../../src/domain/portfolio/entries.js';
import { ratioBetween } from '../../src/domain/portfolio/reconcile.js';
import { statementLines } from '../../src/domain/portfolio/statement.js';
import type { EventEnvelope } from '../../src/domain/runs/event.js';

const trade = (
  side: 'buy' | 'sell',
  symbol: string,
  quantity: number,
  value: string,
  date: string,
  fees = '0',
): Entry => ({
  type: 'FILL_BOOKED',
  payload: {
    key: `${side} ${date}`,
    symbol,
    side,
    quantity,
    value,
    fees,
    date,
    atMs: 0,
    sector: null,
    strategyVersion: 'v',
  },
});
const linesOf = (entries: Entry[], year?: number) => {
  const events = entries.map(({ type, payload }) => ({
    event_type: type,
    ts: '',
    payload: { ...payload, account: 'a' },
  }));
  return statementLines('a', events as unknown as EventEnvelope[], 2, year);
};

test('for any mix of trades, actions and flows, equity less the net deposits is the profit', () => {
  const symbol = fc.constantFrom('A', 'B', 'C');
  const cents = fc.integer({ min: 1, max: 50_000 }).map((whole) => String(whole / 100));
  const ratio = fc.record({ from: fc.integer({ min: 1, max: 7 }), to: fc.integer({ min: 1, max: 7 }) });
  const kinds = ['split', 'dividend', 'spin-off', 'rename', 'merger', 'delisting'] as const;
  const step = fc.record({
    what: fc.constantFrom('buy', 'buy', 'buy', 'sell', 'flow', 'deliver', 'cancel', 'interest', ...kinds),
    quantity: fc.integer({ min: 1, max: 200 }),
    deferred: fc.boolean(),
    ...{ symbol, other: symbol, amount: cents, ratio },
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
      let books: Books = NO_BOOKS;
      const entries: Entry[] = [];
      for (const [day, { what, symbol, other, amount, quantity, ratio, deferred }] of steps.entries()) {
        const date = dateOf(20_000 + day);
        const held = books.positions[symbol];
        const sellable = Math.min(quantity, (held?.quantity ?? 0) - Math.max(held?.undelivered ?? 0, 0));
        const [owed] = books.receivables;
        const entry = ((): Entry | false => {
          if (what === 'buy')
            return trade('buy', symbol, quantity, dec(amount).times(quantity).toString(), date, '0.35');
          if (what === 'sell') return sellable > 0 && trade('sell', symbol, sellable, amount, date, '0.01');
          if (what === 'flow')
            return { type: 'CASH_MOVED', payload: { date, amount: deferred ? amount : `-${amount}` } };
          if (what === 'interest')
            return { type: 'INCOME_BOOKED', payload: { date, symbol: null, kind: what, amount } };
          if (what === 'deliver')
            return (
              !!owed && {
                type: 'ACTION_DELIVERED',
                payload: { id: owed.id, date, cash: deferred ? amount : undefined },
              }
            );
          if (what === 'cancel') {
            const isOpen =
              owed?.kind === 'split' &&
              (books.positions[owed.symbol]?.quantity ?? -1) >= Math.max(owed.shares[owed.symbol], 1);
            return isOpen && { type: 'SPLIT_CANCELLED', payload: { id: owed.id } };
          }
          const terms = { split: ratio, dividend: { amount }, delisting: { amount } }[what] ?? {
            into: { symbol: other, ...ratio },
            ...(what === 'merger' && { amount }),
          };
          if ('into' in terms && other === symbol) return false;
          const payload = entryFor(books, { symbol, date, kind: what, ...terms } as CorporateAction, {
            cashDecimals: 2,
            deferred,
            intoPrice: amount,
          });
          return !!payload && { type: 'ACTION_BOOKED', payload };
        })();
        if (!entry) continue;
        books = bookEntry(books, entry);
        entries.push(entry);
        const paidIn = sum(books.flows.map((flow) => dec(flow.amount)));
        expect(ownEquityOf(books).minus(paidIn).toString()).toBe(profitOf(books).toString());
        for (const { quantity } of Object.values(books.positions))
          expect(Number.isInteger(quantity) && quantity > 0).toBe(true);
      }
      expect(sum(linesOf(entries).income.map(({ amount }) => dec(amount))).toString()).toBe(
        dec(books.income).toString(),
      );
    }),
    { numRuns: 400 },
  );
});

test('a sale takes the oldest lot, and a loss beside another purchase is a wash sale', () => {
  const entries = [
    trade('buy', 'A', 100, '10000', '2024-12-01'),
    trade('buy', 'A', 100, '9000', '2024-12-15'),
    trade('sell', 'A', 100, '9000', '2025-01-03'),
  ];
  expect(linesOf(entries).sales).toEqual([
    {
      ...{ symbol: 'A', quantity: 100, acquired: '2024-12-01', sold: '2025-01-03' },
      ...{ proceeds: '9000.00', cost: '10000.00', gain: '-1000.00', term: 'short', washSale: true },
    },
  ]);
  expect(linesOf(entries, 2024).sales).toEqual([]);
});

test.each([
  ['sold with the lot that would replace it', [trade('buy', 'A', 5, '500', '2025-02-20')], 15, [], false],
  ['bought again 30 days later', [], 10, [trade('buy', 'A', 5, '400', '2025-04-02')], true],
  ['bought again 31 days later', [], 10, [trade('buy', 'A', 5, '400', '2025-04-03')], false],
  ['part of one lot', [], 4, [], false],
])('a loss on shares %s', (_case, before, sold, after, washSale) => {
  const entries = [
    trade('buy', 'A', 10, '1000', '2025-02-10'),
    ...before,
    trade('sell', 'A', sold, '300', '2025-03-03'),
    ...after,
  ];
  expect(linesOf(entries).sales[0]).toMatchObject({ washSale });
});

test.each([
  ['2025-03-03', 'short'],
  ['2025-03-04', 'long'],
])('shares bought on 2024-03-03 and sold on %s are %s-term', (date, term) => {
  expect(linesOf([trade('buy', 'A', 1, '1', '2024-03-03'), trade('sell', 'A', 1, '2', date)]).sales).toMatchObject([
    { term },
  ]);
});

test.each([
  [96, 128, { from: 3, to: 4 }],
  [95, 9, { from: 10, to: 1 }],
  [100, 110, { from: 10, to: 11 }],
])('%i shares become %i by the simplest ratio', (then, now, ratio) => {
  expect(ratioBetween(then, now)).toEqual(ratio);
});
