import { createInterface } from 'node:readline/promises';
import { type Command, Option } from 'commander';
import { APPROVAL_ANSWERS, type Backtest, type Estimate, HALT_ANSWERS } from '../../domain/backtest.js';
import { BullpenError, InputError } from '../../domain/errors.js';
import { signedPercent } from '../../domain/strategies/analysis/signal.js';
import type { Sweep } from '../../domain/sweep.js';
import * as blocks from '../../report/backtest-blocks.js';
import { daysCsv, estimateLine, faults, tradesCsv } from '../../report/backtest-blocks.js';
import { backtestReport } from '../../report/backtest-report.js';
import { compareBacktests, comparisonReport } from '../../report/comparison.js';
import { sweepReport, trialsCsv } from '../../report/sweep-report.js';
import {
  type BacktestHooks,
  type BacktestRequest,
  backtestTerms,
  estimateBacktest,
  runBacktest,
} from '../../research/backtest/backtest.js';
import {
  backtestsNamed,
  type Job,
  jobNamed,
  keepResult,
  type Result,
  resultOf,
  savedJobs,
} from '../../research/backtest/saved.js';
import { gridOf } from '../../research/sweep/grid.js';
import { withSweepHelpers } from '../../wiring/sweep-helpers.js';
import { type Call, commaList, EXIT, loginName, wholeNumber, withApp } from '../context.js';
import { asPage, fileWriter, type Writers } from '../out-files.js';
import { renderBlock, renderDocument } from '../render/document.js';
import { type Cell, clearBar, drawBar, note, type Pen, paragraphs, print, prose, table } from '../terminal.js';

/** With more stocks than this, each one's buy-and-hold is left to the files. */
const MOST_LISTED = 5;

function renderBacktest(pen: Pen, result: Backtest): string {
  const figures = (table: blocks.Figures): string[] =>
    blocks.figures(table).flatMap((block) => renderBlock(pen, block));
  const held = Object.entries(result.buyAndHold);
  return paragraphs(
    prose(pen, [`${blocks.title(result)}: ${blocks.scope(result).join(', ')}`], 'bold'),
    prose(pen, [blocks.headline(result), ...blocks.verdicts(result)]),
    figures(blocks.comparisonTable(result)),
    prose(pen, blocks.activity(result)),
    result.years.length > 1 && figures(blocks.yearsTable(result)),
    figures(blocks.agentsTable(result)),
    held.length > 1 && held.length <= MOST_LISTED && figures(blocks.metricsTable('Buy and hold', held)),
    prose(pen, blocks.cautions(result), 'yellow'),
    prose(pen, blocks.faults(result), 'red'),
    prose(pen, [`Saved as ${result.id}. The whole report: "bullpen backtests ${result.id} --out report.html".`], 'dim'),
  );
}

const WRITERS: Writers<Result> = [
  [/trades\.csv$/i, (result) => ('trials' in result ? trialsCsv(result) : tradesCsv(result))],
  [/\.csv$/i, (result) => ('trials' in result ? trialsCsv(result) : daysCsv(result))],
  [/\.html?$/i, (result) => asPage('trials' in result ? sweepReport(result) : backtestReport(result))],
];

interface Options extends BacktestRequest {
  strategyVersion?: string;
  vary?: string[];
  jobs?: number;
  out?: string[];
  estimate?: boolean;
  yes?: boolean;
}

/** Checks the files' names at once, and gives what prints and writes the result. */
function presenter({ options: { json, out = [] } }: Call<Options>): (result: Result) => Promise<void> {
  const writers = out.map((name) => fileWriter(name, WRITERS));
  return async (result) => {
    print(json, result, (pen) =>
      'trials' in result ? renderDocument(pen, sweepReport(result)) : renderBacktest(pen, result),
    );
    if (json && !('trials' in result)) for (const fault of faults(result)) note(fault, 'red');
    for (const write of writers) note(`Wrote ${await write(result)}`);
  };
}

function requestOf({ options }: Call<Options>): Job['request'] {
  const { from, to, symbols, deposit, approvals, halts, name, set, vary, mask, checkLookahead } = options;
  return {
    from,
    to,
    symbols,
    deposit,
    approvals,
    halts,
    name,
    set,
    vary,
    mask,
    checkLookahead,
    version: options.strategyVersion,
  };
}

/** The request of a sweep's first trial, or of the backtest itself. */
function firstOf(call: Call<Options>): BacktestRequest {
  const { vary, set = [], ...request } = requestOf(call);
  return { ...request, set: [...set, ...((vary && gridOf(vary)[0]?.set) ?? [])] };
}

const onDay: BacktestHooks['onDay'] = (done, total, pass) =>
  drawBar(done, total, pass === 'models' ? `day ${done}/${total} with models` : `${Math.floor((100 * done) / total)}%`);

async function confirm(estimate: Estimate, yes = false): Promise<void> {
  clearBar();
  note(estimateLine(estimate));
  if (yes || !process.stdin.isTTY || !process.stderr.isTTY) return;
  // Not as a terminal, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  const typed = await Promise.race([lines.question('Go on? [y/N] ').catch(() => ''), closed]);
  lines.close();
  if (!/^y(es)?$/i.test(typed.trim())) throw new BullpenError('declined', 'Stopped before any model was called.');
}

/** Bad input leaves no home behind, and neither does an estimate. */
async function needsHome(call: Call<Options>): Promise<boolean> {
  presenter(call);
  await backtestTerms(call.app, firstOf(call));
  return !call.options.estimate;
}

const loadSweep = (): Promise<typeof import('../../research/sweep/sweep.js')> =>
  import('../../research/sweep/sweep.js');

async function estimate(call: Call<Options>): Promise<number> {
  const { app, options } = call;
  const { vary, ...request } = requestOf(call);
  if (options.out || options.checkLookahead) {
    throw new InputError('--estimate gives no result, so it cannot go with --out or --check-lookahead. Drop one.');
  }
  const found = vary
    ? await (await loadSweep()).estimateSweep(app, { ...request, vary })
    : await estimateBacktest(app, request, { onDay }).finally(clearBar);
  print(options.json, found, (pen) => prose(pen, [estimateLine(found)]));
  return EXIT.done;
}

async function sweep(call: Call<Options>, vary: string[], onEstimate: BacktestHooks['onEstimate']): Promise<Sweep> {
  const { app, options } = call;
  const onTrial = (done: number, total: number): void => drawBar(done, total, `trial ${done}/${total}`);
  const work = { trials: gridOf(vary).length, jobs: options.jobs, first: firstOf(call) };
  const result = await withSweepHelpers(app, work, async (helpers) =>
    (await loadSweep()).runSweep(app, { ...requestOf(call), vary }, { onTrial, onEstimate, helpers }),
  );
  clearBar();
  if (result.reused > 0) note(`${result.reused} of the trials had been saved, and were not run again.`, 'dim');
  return result;
}

async function test(call: Call<Options>): Promise<number> {
  const { app, options } = call;
  if (options.estimate) return estimate(call);
  const [present, request, startedAt] = [presenter(call), requestOf(call), new Date(app.ports.nowMs()).toISOString()];
  const onEstimate = (found: Estimate): Promise<void> => confirm(found, options.yes);
  const running = request.vary
    ? sweep(call, request.vary, onEstimate)
    : runBacktest(app, request, { onDay, onEstimate });
  const result = await running.finally(clearBar);
  await keepResult(app.ports, { by: loginName(), startedAt, request }, result);
  await present(result);
  if ('trials' in result) return EXIT.done;
  const lookedAhead = Boolean(result.lookahead?.differences.length);
  const neverAnswered = result.models?.failedDays === result.days;
  return lookedAhead || neverAnswered ? EXIT.failed : EXIT.done;
}

function savedRow({ id, request, summary, error }: Job): Cell[] {
  if (summary === null) return [id, request.name ?? '', '', '', '', '', '', [error ?? '', 'red']];
  const { from, to, strategy, benchmark, tested = '', fault, sweep: swept } = summary;
  const verdict = swept ? `; the best of ${swept.trials}, ${swept.skill ? 'with' : 'no evidence of'} skill` : '';
  return [
    id,
    request.name ?? '',
    `${from} to ${to}`,
    signedPercent(strategy.annualReturn),
    benchmark ? signedPercent(benchmark.annualReturn) : '-',
    blocks.ratio(strategy.sharpe),
    signedPercent(strategy.maxDrawdown),
    fault ? [`${tested}; ${fault}`, 'red'] : tested + verdict,
  ];
}

async function saved(call: Call<Options>): Promise<number> {
  const { app, args, options } = call;
  const jobs = await savedJobs(app.ports);
  if (args[0] !== undefined) {
    await presenter(call)(await resultOf(app.ports, jobNamed(jobs, args[0])));
    return EXIT.done;
  }
  if (options.out)
    throw new InputError('--out writes one result. Name it, as in "bullpen backtests ID --out report.html".');
  const headings = ['Id', 'Name', 'Days', 'Yearly>', 'Benchmark>', 'Sharpe>', 'Drawdown>', 'Tested'];
  const backtests = jobs.map(({ summary, ...job }) => ({ ...job, name: job.request.name ?? null, ...summary }));
  print(options.json, { backtests }, (pen) =>
    jobs.length === 0
      ? prose(pen, ['None is saved yet. Run "bullpen backtest".'])
      : table(pen, headings, jobs.map(savedRow)),
  );
  return EXIT.done;
}

async function compare({ app, args, options }: Call<Options>): Promise<number> {
  const results = await backtestsNamed(app.ports, args);
  const comparison = compareBacktests(results);
  const report = comparisonReport(comparison, results);
  const writers = (options.out ?? []).map((name) => fileWriter(name, [[/\.html?$/i, () => asPage(report)]]));
  print(options.json, comparison, (pen) => renderDocument(pen, report));
  for (const write of writers) note(`Wrote ${await write(comparison)}`);
  return EXIT.done;
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const withTestOptions = (command: Command): Command =>
  command
    .option('--from <date>', 'the first day (default: a year before the last)')
    .option('--to <date>', "the last day (default: the data's latest)")
    .option('--symbols <a,b>', 'trade only these', commaList)
    .option('--set <key=value...>', "settings in place of the config file's")
    .option('--strategy-version <version>', "test a kept version, not the config file's")
    .option('--name <name>', 'a name for the saved result')
    .option('--deposit <amount>', 'pay this in on the first trading day of each month')
    .addOption(new Option('--approvals <answer>', "a person's answer").choices(APPROVAL_ANSWERS).default('approve'))
    .addOption(new Option('--halts <answer>', 'what follows a loss limit').choices(HALT_ANSWERS).default('resume'))
    .option('--mask', 'hide tickers, names and dates from the models')
    .option('--estimate', 'only estimate the model calls and their cost')
    .option('--yes', 'call the models without asking');

export function addBacktestCommands(program: Command): void {
  withTestOptions(program.command('backtest').description('run the strategy over history, and save the result'))
    .option('--out <file>', 'also write .json, .csv, trades.csv or .html; repeatable', repeated)
    .option('--check-lookahead', 'rerun sampled days without later data; fail on a difference')
    .action(withApp(test, { makesHome: needsHome }));
  withTestOptions(program.command('sweep').description('backtest many settings, and say if the best is luck'))
    .requiredOption('--vary <key=values...>', 'values to try, as KEY=A,B,C or KEY=3..26')
    .option('--jobs <n>', 'the most processes to use (default: one for each core)', wholeNumber('--jobs'))
    .option('--out <file>', 'also write .json, .csv or .html; repeatable', repeated)
    .action(withApp(test, { makesHome: needsHome }));
  program
    .command('backtests [id]')
    .description('list the saved results, or show one')
    .option('--out <file>', 'write that one as .json, .csv, trades.csv or .html; repeatable', repeated)
    .action(withApp(saved));
  program
    .command('compare <ids...>')
    .description('show what differed between backtests, and how they did')
    .option('--out <file>', 'also write .json or .html; repeatable', repeated)
    .action(withApp(compare));
}
