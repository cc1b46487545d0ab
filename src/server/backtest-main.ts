import { constants, getPriority, setPriority } from 'node:os';
import { runBacktest } from '../desk/backtests/backtest.js';
import type { BacktestOrder } from '../desk/backtests/shelf.js';
import type { Selection } from '../desk/desk.js';
import { messageOf } from '../domain/errors.js';
import { openDesk } from '../wiring/desk.js';
import type { Report } from './backtests.js';

const { selection, request }: { selection: Selection; request: BacktestOrder } = JSON.parse(process.argv[2] ?? '');

process.once('disconnect', () => process.exit(1));
setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));

const onDay = (done: number, total: number): void => void process.send?.({ day: [done, total] } satisfies Report);

const report: Report = await openDesk(selection, () => undefined)
  .then((desk) => runBacktest(desk, request, { onDay }))
  .then(
    (result) => ({ result }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
process.send?.(report, () => process.exit());
