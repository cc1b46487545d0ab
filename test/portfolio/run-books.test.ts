import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { marketOf } from '../../src/domain/markets/index.js';
import { equityOf } from '../../src/domain/portfolio/account.js';
import { bookFill } from '../../src/domain/portfolio/bookkeeping.js';
import { withNonTrade } from '../../src/domain/portfolio/entries.js';
import { trading } from '../runs/fixtures.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';

const { calendar } = marketOf({ market: 'us', closures: [] });

describe.skipIf(!hasSharedData)('a paper account that holds a stock to its end', () => {
  test.each([
    ['TWTR', '2022-10-03', '2022-11-18', 53.7],
    ['SIVB', '2023-02-27', '2023-03-31', 106.04],
    ['AVYA', '2023-02-01', '2023-03-31', 0.01],
  ])('%s has the right equity on every day, and is closed out', async (symbol, from, to, last) => {
    const exits = { stopLoss: null, trailingStop: null, takeProfit: null, concentration: null };
    const t = await trading({}, { exits, vote: { buyAbove: 1, sellBelow: -1 } });
    const text = readFileSync(`${SHARED_DATA}/delisted/${symbol}.csv`, 'utf8');
    t.write(`market/bars/${symbol}.csv`, text);
    t.write('market/bars/SPY.csv', readFileSync(`${SHARED_DATA}/us_funds/bars/SPY.csv`, 'utf8'));
    t.write('market/universe.csv', `symbol\n${symbol}\nSPY`);
    const cells = text
      .trim()
      .split(/\r?\n/)
      .map((line) => line.replace(/["\ufeff]/g, '').split(','));
    const column = cells[0].findLastIndex((name) => /^(Close|Price)$/.test(name));
    const rows = cells
      .map((row) => ({ date: row[0].replace(/(..)\/(..)\/(.*)/, '$3-$1-$2'), close: Number(row[column]) }))
      .filter(({ close }) => close > 0)
      .sort((a, b) => a.date.localeCompare(b.date));
    // SIVB's file is too short for the gate to allow a purchase, so the account is seeded.
    const price = rows.findLast((row) => row.date <= from).close.toFixed(2);
    await t.run(from);
    const { id: accountId } = await t.account();
    const fill = {
      key: 'seed',
      symbol,
      side: 'buy',
      quantity: 20,
      value: String(20 * Number(price)),
      fees: '0',
    } as const;
    await t.ports.store.ledger.transact({ accountId }, ({ account }) => ({
      account: withNonTrade(
        account,
        bookFill(account, { ...fill, date: from, atMs: 0, sector: null, strategyVersion: 'v' }),
      ),
      result: null,
    }));
    const cash = 100_000 - Number(fill.value);
    for (const date of calendar.between(calendar.next(from), to)) {
      await t.run(date);
      const { close } = rows.findLast((row) => row.date <= date);
      expect(equityOf(await t.account()).toNumber(), date).toBeCloseTo(cash + 20 * close, 1);
    }
    const { positions, closedOut } = await t.account();
    expect([positions, Number(closedOut[symbol].cash)]).toEqual([{}, expect.closeTo(20 * last, 2)]);
  });
});
