import { readdirSync } from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import { InputError, messageOf, orRefusal } from '../../domain/errors.js';
import { fileCache, readHead } from './file-cache.js';
import { matcherFor } from './tables/headings.js';
import { headingsIn } from './tables/sheet.js';

/** Where a data folder keeps each thing at this moment. One file stands for a folder that holds only it. */
export interface Folder {
  isFile: boolean;
  barsPath: string;
  bars: string[];
  universe: string | undefined;
  sectorFunds: string | undefined;
  splits: string | undefined;
  dividends: string | undefined;
  rates: string | undefined;
  earnings: string | undefined;
  financials: string | undefined;
  companyFacts(symbol: string): string | undefined;
  news: string[];
  /** Tables that share their kind with another. */
  unused: string[];
  /** Every file that is read. */
  all: string[];
}

const LAYOUT = 'a price file, or a folder that holds bars/SYMBOL.csv or the CSV files directly';
const TABLE = /\.(csv|tsv|txt|xlsx?)$/i;
const WORKBOOK = /\.xlsx?$/i;
const PROSE = /^(readme|licen[cs]e|notes?\.|changelog|requirements).*txt$/i;

type Kind = 'bars' | 'universe' | 'news' | 'splits' | 'dividends' | 'rates' | 'earnings';

const BARS = ['date', 'open', 'high', 'low', 'close'];
const TELLING = {
  required: BARS,
  optional: ['symbol', 'headline', 'split_from', 'split_to', 'ex_dividend_date', 'cash_amount', 'rate'],
};
const match = matcherFor(TELLING);
const headingsOf = fileCache((head, file) => headingsIn(head, file, { ...TELLING, match }), readHead);

const stemOf = (file: string): string => parse(file).name.toLowerCase();

/** By its headings. The name decides only where those fit several kinds, as `date,close` does. */
export function kindOf(file: string): Kind {
  if (/\.(jsonl?|ndjson)$/i.test(file)) return 'news';
  const found = orRefusal(() => headingsOf(file));
  const has = (...names: string[]): boolean => Array.isArray(found) && names.every((name) => found.includes(name));
  if (has(...BARS)) return 'bars';
  if (has('split_from', 'split_to')) return 'splits';
  if (has('ex_dividend_date', 'cash_amount')) return 'dividends';
  const named = (['splits', 'dividends', 'rates', 'earnings'] as const).find((stem) => stem === stemOf(file));
  if (named !== undefined) return named;
  if (/^(universe|sector_etfs)\b/.test(stemOf(file))) return 'universe';
  if (has('open')) return 'bars';
  if (has('headline') || stemOf(file).startsWith('news')) return 'news';
  if (has('date', 'rate') && !has('close')) return 'rates';
  return has('symbol') && !has('date') ? 'universe' : 'bars';
}

/** Null for a file. */
function filesIn(path: string): string[] | null {
  try {
    // Hidden files and the lock files of open spreadsheets are not data.
    const names = readdirSync(path).filter((name) => !/^(\.|~\$)/.test(name));
    // Nor is a workbook that has been saved as text beside itself.
    const saved = new Set(names.filter((name) => !WORKBOOK.test(name)).map((name) => parse(name).name));
    return names
      .filter((name) => !(WORKBOOK.test(name) && saved.has(parse(name).name)))
      .sort()
      .map((name) => join(path, name));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOTDIR') return null;
    if (code === 'ENOENT') throw new InputError(`${path} does not exist. Point --data or data.path at ${LAYOUT}.`);
    throw new InputError(`${path} cannot be read (${messageOf(error)}). Check the folder's permissions.`);
  }
}

function tableNamed(files: string[], stem: string): string | undefined {
  const [file, second] = files.filter((each) => TABLE.test(each) && stemOf(each) === stem);
  if (second !== undefined) throw new InputError(`${file} and ${second} stand for the same table. Keep only one.`);
  return file;
}

export function scanFolder(path: string): Folder {
  const listed = filesIn(path);
  const files = listed ?? [];
  const child = (name: string): string | undefined => files.find((file) => basename(file).toLowerCase() === name);
  const [nested, fundamentalsPath] = [child('bars'), child('fundamentals')];
  const barsPath = listed === null ? dirname(path) : (nested ?? path);
  const fundamentals = (fundamentalsPath && filesIn(fundamentalsPath)) || [];
  const priced = (nested && filesIn(nested)) || files;
  const candidates = [...new Set([...files, ...priced, ...fundamentals])].filter(
    (file) =>
      (TABLE.test(file) && !PROSE.test(basename(file))) || /^news.*\.json$|\.(jsonl|ndjson)$/i.test(basename(file)),
  );
  const kinds = new Map(candidates.map((file) => [file, kindOf(file)]));
  const ofKind = (kind: Kind, among = candidates): string[] => among.filter((file) => kinds.get(file) === kind);
  const bars = listed === null ? [path] : ofKind('bars', priced);
  if (bars.length === 0) {
    throw new InputError(`${barsPath} holds no bar files. Add some, or point --data or data.path at ${LAYOUT}.`);
  }
  const sectorFunds = tableNamed(files, 'sector_etfs');
  const unused: string[] = [];
  /** The file that is named for its kind, or else the only one of that kind. */
  const tableOf = (kind: Kind, among: string[]): string | undefined => {
    const all = ofKind(kind, among).filter((file) => file !== sectorFunds);
    const chosen = tableNamed(all, kind) ?? (all.length === 1 ? all[0] : undefined);
    unused.push(...all.filter((file) => file !== chosen));
    return chosen;
  };
  const tables = {
    universe: tableOf('universe', files),
    sectorFunds,
    splits: tableOf('splits', candidates),
    dividends: tableOf('dividends', candidates),
    rates: tableOf('rates', candidates),
    earnings: tableOf('earnings', candidates),
    financials: tableNamed(fundamentals, 'financials'),
  };
  const facts = fundamentals.filter((file) => /\.companyfacts\.json$/i.test(file));
  const news = ofKind('news');
  return {
    isFile: listed === null,
    barsPath,
    bars,
    ...tables,
    companyFacts: (symbol) => facts.find((file) => basename(file).toUpperCase() === `${symbol}.COMPANYFACTS.JSON`),
    news,
    unused,
    all: [...bars, ...Object.values(tables).filter((file) => file !== undefined), ...facts, ...news],
  };
}
