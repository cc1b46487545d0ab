import type { Backtest } from '../domain/backtest.js';
import { type CsvRow, csvLine } from '../domain/text.js';

const csv = (rows: CsvRow[]): string => rows.map((row) => `${csvLine(row)}\n`).join('');

export const daysCsv = ({ curve }: Backtest): string =>
  csv([
    ['date', 'equity', 'cash', 'benchmark', 'without_models', 'contaminated', 'deposit'],
    ...curve.map((day) => [
      day.date,
      day.equity,
      day.cash,
      day.benchmark,
      day.withoutModels,
      String(day.contaminated ?? 'unknown'),
      day.deposit ?? '0',
    ]),
  ]);

export const tradesCsv = ({ trades }: Backtest): string =>
  csv([
    ['date', 'symbol', 'side', 'quantity', 'price', 'fees', 'purpose'],
    ...trades.map((trade) => [
      trade.date,
      trade.symbol,
      trade.side,
      trade.quantity,
      trade.price,
      trade.fees,
      trade.purpose,
    ]),
  ]);
