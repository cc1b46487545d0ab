import { constants, getPriority, setPriority } from 'node:os';
import type { Selection } from '../app/context.js';
import { messageOf } from '../domain/errors.js';
import { runBacktest } from '../research/backtest/backtest.js';
import type { BacktestOrder } from '../research/backtest/jobs.js';
import { openApp } from '../wiring/app.js';
import type { Report } from './backtests.js';

const { selection, request }: { selection: Selection; request: BacktestOrder } = JSON.parse(process.argv[2] ?? '');

process.once('disconnect', () => process.exit(1));
setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));

const onDay = (done: number, total: number): void => void process.send?.({ day: [done, total] } satisfies Report);

const report: Report = await openApp(selection, () => undefined)
  .then((app) => runBacktest(app, request, { onDay }))
  .then(
    (result) => ({ result }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
process.send?.(report, () => process.exit());
