import { relative, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { checkData, type FileCheck, type FolderEntry } from '../../app/data/check.js';
import { type Fetched, type FetchTerms, fetchData, fetchTerms } from '../../app/data/fetch.js';
import { InputError } from '../../domain/errors.js';
import { plural } from '../../domain/text.js';
import type { DataFolder, ReadSettings } from '../../ports/data.js';
import { type Call, type CommonOptions, commaList, EXIT, needsSubcommand, withApp } from '../context.js';
import { shellWord } from '../invocation.js';
import { type Cell, clearBar, drawBar, type Pen, paragraphs, print, prose, table } from '../terminal.js';

const SEPARATORS: Record<string, string> = { ',': 'commas', ';': 'semicolons', '\t': 'tabs', '|': 'pipes' };
const ORDERS = { ymd: 'year first', dmy: 'day first', mdy: 'month first' };
const HEADINGS = ['Symbol', 'Rows>', 'Skipped>', 'First', 'Last', 'Last close>'];

const EVIDENCE = {
  stated: 'as its price_basis column states',
  'adjusted-close': 'as the adjusted close shows',
  'tick-grid': 'as the tick grid shows',
  setting: 'as data.dividends says',
};
const BASES = { paid: 'Dividends are paid on top of the prices', included: 'Dividends are included in the prices' };

/** One sentence for each basis that was found, with its symbols. */
function basesOf(checks: Pick<FileCheck, 'symbol' | 'basis'>[]): string[] {
  const found = new Map<string, string[]>();
  for (const { symbol, basis } of checks) {
    if (!basis || basis.dividends === 'unknown') continue;
    const { dividends, evidence } = basis;
    const text =
      dividends === 'none' || !evidence
        ? 'No dividends are listed or shown'
        : `${BASES[dividends]}, ${EVIDENCE[evidence]}`;
    found.set(text, [...(found.get(text) ?? []), symbol ?? '-']);
  }
  return [...found].map(([text, symbols]) =>
    found.size === 1 && symbols.length === checks.length ? `${text}.` : `${text}: ${symbols.join(', ')}.`,
  );
}

/** One sentence for each symbol that has a split or is paid a dividend. */
const actionsOf = (checks: Pick<FileCheck, 'symbol' | 'splits' | 'dividends'>[]): string[] =>
  checks.flatMap(({ symbol, splits, dividends }) => {
    const found = splits.map(({ date, from, to }) => `a ${to}-for-${from} split on ${date}`);
    if (dividends > 0) found.unshift(plural(dividends, 'dividend'));
    return found.length === 0 ? [] : [`${symbol ?? 'It'} has ${found.join(', ')}.`];
  });

const readAs = ({ encoding, separator, dateOrder, decimal }: FileCheck): string =>
  [
    encoding,
    separator === null ? 'JSON' : (SEPARATORS[separator] ?? separator),
    dateOrder && ORDERS[dateOrder],
    decimal && `decimal ${decimal}`,
  ]
    .filter(Boolean)
    .join(', ');

const figuresOf = (check: NonNullable<FileCheck['symbols']>[number]): string[] =>
  [check.symbol, check.rows, check.skippedRows, check.firstDate, check.lastDate, check.lastClose].map((value) =>
    String(value ?? '-'),
  );

function renderFile(pen: Pen, check: FileCheck): string {
  const columns = Object.entries(check.columns).map(([name, heading]) => `${name} = ${heading}`);
  const rows = (check.symbols ?? [check]).map((each) => [...figuresOf(each), '']);
  return paragraphs(
    prose(pen, [`${check.file}: ${check.kind}; ${readAs(check)}.`, `Columns: ${columns.join(', ')}.`]),
    check.kind === 'bars'
      ? table(pen, [...HEADINGS, ''], rows)
      : pen(`${plural(check.rows, 'row')} read, ${check.skippedRows} skipped.`),
    prose(pen, [...basesOf(check.symbols ?? [check]), ...actionsOf(check.symbols ?? [check])]),
    prose(pen, check.warnings, 'yellow'),
  );
}

function renderFolder(pen: Pen, entries: FolderEntry[]): string {
  const read = entries.filter((entry) => 'rows' in entry);
  const errors = entries.flatMap((entry) => ('error' in entry ? [entry.error] : []));
  const rows = read.map((check): Cell[] => [...figuresOf(check), [readAs(check), 'dim']]);
  const warnings = read.flatMap(({ file, warnings }) => warnings.map((warning) => `${file}: ${warning}`));
  return paragraphs(
    rows.length > 0 && table(pen, [...HEADINGS, 'Read as'], rows),
    prose(pen, [...basesOf(read.filter(({ kind }) => kind === 'bars')), ...actionsOf(read)]),
    prose(pen, [...new Set(warnings)], 'yellow'),
    prose(pen, errors, 'red'),
    pen(`${plural(new Set(read.map(({ file }) => file)).size, 'file')} read, ${errors.length} refused.`),
  );
}

async function check(this: Command, path: string): Promise<void> {
  const { config: file, market, json, ...flags } = this.optsWithGlobals<CommonOptions & Omit<ReadSettings, 'market'>>();
  const { openDataFiles } = await import('../../wiring/data-files.js');
  const result = checkData(openDataFiles({ cwd: process.cwd(), file, market }, flags), path);
  print(json, result, (pen) => (Array.isArray(result) ? renderFolder(pen, result) : renderFile(pen, result)));
  process.exitCode = [result].flat().some((entry) => 'error' in entry) ? EXIT.badInput : EXIT.done;
}

function addDataCheck(data: Command): void {
  data
    .command('check <path>')
    .description('say how a file, or each file of a folder, is read and what is wrong with it')
    .addOption(new Option('--date-order <order>', 'where a file does not show it').choices(['dmy', 'mdy']))
    .addOption(new Option('--decimal <mark>', 'where a file does not show it').choices(['point', 'comma']))
    .addOption(
      new Option('--duplicates <keep>', 'of rows that disagree on a date').choices(['refuse', 'first', 'last']),
    )
    .action(check);
}

type FetchCall = Call<{ out?: string; from?: string; to?: string }>;

const showProgress = (done: number, total: number): void =>
  drawBar(done, total, done < total - 1 ? `bars ${done}/${total - 1}` : 'headlines and reports');

async function jobOf({ app, args, options }: FetchCall): Promise<[FetchTerms, DataFolder]> {
  const { out = options.data ?? 'market', from, to } = options;
  if (out === '') throw new InputError('--out is empty; expected a folder to write to.');
  const terms = await fetchTerms(app, { symbols: commaList(args.join(',')), from, to });
  const { dataFolder } = await import('../../wiring/app.js');
  return [terms, dataFolder(resolve(out), terms.config.market)];
}

function summary(
  pen: Pen,
  { path, market, from, to, written, failed, leftAlone, warnings, ...counts }: Fetched,
): string {
  const extras = `${plural(counts.headlines, 'headline')} and ${plural(counts.reports, 'report')}`;
  const failures = [...new Set(failed.map(({ reason }) => reason))].map((reason) => {
    const symbols = failed.filter((one) => one.reason === reason).map(({ symbol }) => symbol);
    return `Failed ${symbols.join(', ')}: ${reason}`;
  });
  const kept =
    leftAlone.length > 0 &&
    `Not replaced, since Bullpen did not write them as they are: ${leftAlone.join(', ')}. Delete one to have it fetched.`;
  const flags = `--data ${shellWord(relative('', path) || '.')}${market === 'us' ? '' : ` --market ${market}`}`;
  return paragraphs(
    prose(pen, [`Wrote ${plural(written.length, 'symbol')} from ${from} to ${to} in ${path}; fetched ${extras}.`]),
    prose(pen, [...failures, kept, ...warnings], 'yellow'),
    prose(pen, [`Use it with ${flags} on each command, or give that to "bullpen init" once.`]),
  );
}

async function fetchFolder(call: FetchCall): Promise<number> {
  const fetched = await fetchData(call.app, ...(await jobOf(call)), showProgress).finally(clearBar);
  print(call.options.json, fetched, (pen) => summary(pen, fetched));
  return EXIT.done;
}

function addFetchCommand(data: Command): void {
  data
    .command('fetch [symbol...]')
    .description('download a data folder (default: the universe, from Yahoo)')
    .option('--out <dir>', 'the folder to write (default: market)')
    .option('--from <date>', 'the first day (default: two years before the last)')
    .option('--to <date>', 'the last day (default: the latest finished one)')
    .action(withApp(fetchFolder, { makesHome: jobOf, anySettings: true }));
}

export function addDataCommands(program: Command): void {
  const data = program.command('data').usage('<command>').description('check price files, or download some');
  addDataCheck(data);
  addFetchCommand(data);
  needsSubcommand(data, 'check or fetch');
}
