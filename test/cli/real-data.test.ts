import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import type { RunView } from '../../src/domain/runs/view.js';
import { workspace } from '../support/cli.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';

const AS_OF = '2025-05-15';
const COLUMNS = { rsi_14: 'rsi14', macd: 'macd', macd_signal: 'macd_signal', atr_14: 'atr14', adx_14: 'adx14' };

const rowOn = (date: string, file: string) =>
  parse<Record<string, string>>(readFileSync(`${SHARED_DATA}/${file}`), { columns: true }).find(
    (row) => row.date === date,
  );

describe.skipIf(!hasSharedData)('on real bars', () => {
  test.each([
    ['us', 'AAPL', 100_000],
    ['krx', '005930', 100_000_000],
  ])('%s fills sensible orders once, and reports the reference indicators of %s', async (market, symbol, cash) => {
    const { json, run } = workspace();
    const flags = ['--market', market, '--data', `${SHARED_DATA}/${market}`, '--as-of', AS_OF];
    await run('up', '--detach');

    const view: RunView = await json('run', ...flags);
    expect(view).toMatchObject({ runId: `demo-${market}-${AS_OF}`, outcome: 'executed', invented: false });
    expect(view.orders.length).toBeGreaterThan(0);
    for (const order of view.orders) {
      const open = Number(rowOn('2025-05-16', `${market}/bars/${order.symbol}.csv`)?.open);
      expect(order).toMatchObject({ status: 'filled', filledQuantity: order.quantity });
      expect(Number(order.averagePrice) / open).toBeCloseTo(1.0005, 3);
      expect((order.quantity * open) / cash).toSatisfy((weight: number) => weight > 0.01 && weight <= 0.1);
    }
    await json('run', ...flags);
    expect(await json('orders')).toEqual(view.orders);

    const { signals }: RunView = await json('analyze', symbol, ...flags);
    const features = signals.find(({ agent }) => agent === 'quant_analyst')?.features;
    const reference = rowOn(AS_OF, `reference/indicators/${symbol}.csv`);
    for (const [feature, column] of Object.entries(COLUMNS)) {
      expect(Math.abs(Number(features?.[feature]) / Number(reference?.[column]) - 1), feature).toBeLessThan(1e-6);
    }
  });
});
