import { constants, getPriority, setPriority } from 'node:os';
import type { AppContext, Selection } from '../app/context.js';
import { messageOf } from '../domain/errors.js';
import { runBacktest } from '../research/backtest/backtest.js';
import type { BacktestOrder, Result } from '../research/backtest/saved.js';
import { gridOf } from '../research/sweep/grid.js';
import { runSweep } from '../research/sweep/sweep.js';
import { openApp } from '../wiring/app.js';
import { withSweepHelpers } from '../wiring/sweep-helpers.js';
import type { Report } from './backtests.js';

const { selection, request }: { selection: Selection; request: BacktestOrder } = JSON.parse(process.argv[2] ?? '');

process.once('disconnect', () => process.exit(1));
setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));

const onProgress = (done: number, total: number): void =>
  void process.send?.({ progress: [done, total] } satisfies Report);

function run(app: AppContext): Promise<Result> {
  const { vary } = request;
  if (vary === undefined) return runBacktest(app, request, { onDay: onProgress });
  return withSweepHelpers(app, { trials: gridOf(vary).length, first: request }, (helpers) =>
    runSweep(app, { ...request, vary }, { onTrial: onProgress, helpers }),
  );
}

const report: Report = await openApp(selection, () => undefined)
  .then(run)
  .then(
    (result) => ({ result }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
process.send?.(report, () => process.exit());
