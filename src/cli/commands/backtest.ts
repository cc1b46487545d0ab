import { createInterface } from 'node:readline/promises';
import { type Command, Option } from 'commander';
import { APPROVAL_ANSWERS, type Backtest, type Estimate, HALT_ANSWERS } from '../../domain/backtest.js';
import { BullpenError, InputError } from '../../domain/errors.js';
import { usesModels } from '../../domain/team/config.js';
import * as blocks from '../../report/backtest-blocks.js';
import { daysCsv, estimateLine, faults, tradesCsv } from '../../report/backtest-blocks.js';
import {
  type BacktestHooks,
  type BacktestRequest,
  backtestTerms,
  estimateBacktest,
  runBacktest,
  settingsFor,
} from '../../research/backtest/backtest.js';
import { type Call, commaList, EXIT, withApp } from '../context.js';
import { fileWriter, type Writers } from '../out-files.js';
import { clearBar, drawBar, note, type Pen, paragraphs, print, prose, table } from '../terminal.js';

/** With more stocks than this, each one's buy-and-hold is left to the files. */
const MOST_LISTED = 5;

function renderBacktest(pen: Pen, result: Backtest): string {
  const figures = ({ headings, rows }: blocks.Figures): string | false =>
    rows.length > 0 &&
    table(
      pen,
      [...headings.map((heading, at) => (at === 0 ? heading : `${heading}>`)), ''],
      rows.map((row) => [...row, '']),
    );
  const held = Object.entries(result.buyAndHold);
  return paragraphs(
    prose(pen, [`${blocks.title(result)}: ${blocks.scope(result).join(', ')}`], 'bold'),
    figures(blocks.comparisonTable(result)),
    held.length > 1 && held.length <= MOST_LISTED && figures(blocks.metricsTable('Buy and hold', held)),
    prose(pen, [...blocks.verdicts(result), ...blocks.activity(result)]),
    result.years.length > 1 && figures(blocks.yearsTable(result)),
    figures(blocks.agentsTable(result)),
    prose(pen, blocks.cautions(result), 'yellow'),
    prose(pen, blocks.faults(result), 'red'),
  );
}

const WRITERS: Writers<Backtest> = [
  [/trades\.csv$/i, tradesCsv],
  [/\.csv$/i, daysCsv],
  // Loaded here, so that only a page waits for the chart's libraries.
  [/\.html?$/i, async (result) => (await import('../../report/backtest-page.js')).backtestPage(result)],
];

const writersOf = ({ out = [] }: { out?: string[] }): ((result: Backtest) => Promise<string>)[] =>
  out.map((name) => fileWriter(name, WRITERS));

type BacktestCall = Call<BacktestRequest & { out?: string[]; estimate?: boolean; yes?: boolean }>;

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

/** Only the models' answers need a home. */
async function needsHome({ app, options }: BacktestCall): Promise<boolean> {
  if (options.estimate || !usesModels(settingsFor(app, options).config)) return false;
  writersOf(options);
  await backtestTerms(app, options);
  return true;
}

async function estimate({ app, options }: BacktestCall): Promise<number> {
  if (options.out || options.checkLookahead) {
    throw new InputError('--estimate gives no result, so it cannot go with --out or --check-lookahead. Drop one.');
  }
  const found = await estimateBacktest(app, options, { onDay }).finally(clearBar);
  print(options.json, found, (pen) => prose(pen, [estimateLine(found)]));
  return EXIT.done;
}

async function backtest(call: BacktestCall): Promise<number> {
  const { app, options } = call;
  if (options.estimate) return estimate(call);
  const writers = writersOf(options);
  const onEstimate = (found: Estimate): Promise<void> => confirm(found, options.yes);
  const result = await runBacktest(app, options, { onDay, onEstimate }).finally(clearBar);
  print(options.json, result, (pen) => renderBacktest(pen, result));
  if (options.json) for (const fault of faults(result)) note(fault, 'red');
  for (const write of writers) note(`Wrote ${await write(result)}`);
  const lookedAhead = Boolean(result.lookahead?.differences.length);
  const neverAnswered = result.models?.failedDays === result.days;
  return lookedAhead || neverAnswered ? EXIT.failed : EXIT.done;
}

export function addBacktestCommand(program: Command): void {
  program
    .command('backtest')
    .description('run the pipeline over history, beside buy-and-hold')
    .option('--from <date>', 'the first day (default: a year before the last)')
    .option('--to <date>', "the last day (default: the data's latest)")
    .option('--symbols <a,b>', 'trade only these', commaList)
    .option('--deposit <amount>', 'pay this in on the first trading day of each month')
    .addOption(new Option('--approvals <answer>', "a person's answer").choices(APPROVAL_ANSWERS).default('approve'))
    .addOption(new Option('--halts <answer>', 'what follows a loss limit').choices(HALT_ANSWERS).default('resume'))
    .option(
      '--out <file>',
      'also write .json, .csv, trades.csv or .html; repeatable',
      (file, earlier: string[] = []) => [...earlier, file],
    )
    .option('--mask', 'hide tickers, names and dates from the models')
    .option('--check-lookahead', 'rerun sampled days without later data; fail on a difference')
    .option('--estimate', 'only estimate the model calls and their cost')
    .option('--yes', 'call the models without asking')
    .action(withApp(backtest, { makesHome: needsHome }));
}
