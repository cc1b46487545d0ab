import { relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { type Fetched, type FetchTerms, fetchData, fetchTerms } from '../../desk/data/fetch.js';
import { InputError } from '../../domain/errors.js';
import { plural } from '../../domain/text.js';
import type { DataFolder } from '../../ports/data.js';
import { type Call, commaList, EXIT, withDesk } from '../context.js';
import { shellWord } from '../invocation.js';
import { clearBar, drawBar } from '../render/bar.js';
import { type Pen, paragraphs, print, prose } from '../terminal.js';

type FetchCall = Call<{ out?: string; from?: string; to?: string }>;

const showProgress = (done: number, total: number): void =>
  drawBar(done, total, done < total - 1 ? `bars ${done}/${total - 1}` : 'headlines and reports');

async function jobOf({ desk, args, options }: FetchCall): Promise<[FetchTerms, DataFolder]> {
  const { out = options.data ?? 'market', from, to } = options;
  if (out === '') throw new InputError('--out is empty; expected a folder to write to.');
  const terms = await fetchTerms(desk, { symbols: commaList(args.join(',')), from, to });
  const { dataFolder } = await import('../../wiring/desk.js');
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
  const fetched = await fetchData(call.desk, ...(await jobOf(call)), showProgress).finally(clearBar);
  print(call.options.json, fetched, (pen) => summary(pen, fetched));
  return EXIT.done;
}

export function addFetchCommand(data: Command): void {
  data
    .command('fetch [symbol...]')
    .description('download a data folder (default: the universe, from Yahoo)')
    .option('--out <dir>', 'the folder to write (default: market)')
    .option('--from <date>', 'the first day (default: two years before the last)')
    .option('--to <date>', 'the last day (default: the latest finished one)')
    .action(withDesk(fetchFolder, { makesHome: jobOf, anySettings: true }));
}
