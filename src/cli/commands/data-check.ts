import { type Command, Option } from 'commander';
import { checkData, type FileCheck, type FolderEntry } from '../../desk/data/check.js';
import { plural } from '../../domain/text.js';
import type { ReadSettings } from '../../ports/files.js';
import { type CommonOptions, EXIT } from '../context.js';
import { type Cell, table } from '../table.js';
import { type Pen, paragraphs, print, prose } from '../terminal.js';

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

export function addDataCheck(data: Command): void {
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
