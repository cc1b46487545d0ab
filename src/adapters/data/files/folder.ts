import { readdirSync } from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import { InputError, messageOf } from '../../../domain/errors.js';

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
  financials: string | undefined;
  companyFacts(symbol: string): string | undefined;
  news: string[];
  /** Every file that is read. */
  all: string[];
}

const LAYOUT = 'a price file, or a folder that holds bars/SYMBOL.csv or the CSV files directly';
// A workbook is listed so that it is refused with its cure, not passed over.
const TABLE = /\.(csv|tsv|txt|xlsx?)$/i;
const WORKBOOK = /\.xlsx?$/i;
const PROSE = /^(readme|licen[cs]e|notes?\.|changelog|requirements).*txt$/i;

export function kindOf(file: string): 'bars' | 'universe' | 'news' | 'splits' | 'dividends' | 'rates' {
  const table = (['splits', 'dividends', 'rates'] as const).find((stem) => stem === parse(file).name.toLowerCase());
  if (table !== undefined) return table;
  if (/^news|\.(jsonl|ndjson)$/i.test(basename(file))) return 'news';
  return /^(universe|sector_etfs)\b/i.test(basename(file)) ? 'universe' : 'bars';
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
  const [file, second] = files.filter((each) => TABLE.test(each) && parse(each).name.toLowerCase() === stem);
  if (second !== undefined) throw new InputError(`${file} and ${second} stand for the same table. Keep only one.`);
  return file;
}

export function scanFolder(path: string): Folder {
  const listed = filesIn(path);
  const files = listed ?? [];
  const child = (name: string): string | undefined => files.find((file) => basename(file).toLowerCase() === name);
  const [nested, fundamentalsPath] = [child('bars'), child('fundamentals')];
  const barsPath = listed === null ? dirname(path) : (nested ?? path);
  const holdsBars = (file: string): boolean =>
    TABLE.test(file) && !PROSE.test(basename(file)) && kindOf(file) === 'bars';
  const bars = listed === null ? [path] : ((nested && filesIn(nested)) || files).filter(holdsBars);
  if (bars.length === 0) {
    throw new InputError(`${barsPath} holds no bar files. Add some, or point --data or data.path at ${LAYOUT}.`);
  }
  const fundamentals = (fundamentalsPath && filesIn(fundamentalsPath)) || [];
  const tables = {
    universe: tableNamed(files, 'universe'),
    sectorFunds: tableNamed(files, 'sector_etfs'),
    splits: tableNamed([...fundamentals, ...files], 'splits'),
    dividends: tableNamed([...fundamentals, ...files], 'dividends'),
    rates: tableNamed([...files, ...fundamentals], 'rates'),
    financials: tableNamed(fundamentals, 'financials'),
  };
  const facts = fundamentals.filter((file) => /\.companyfacts\.json$/i.test(file));
  const news = files.filter((file) => /^news.*\.(jsonl?|ndjson|csv|tsv|txt|xlsx?)$/i.test(basename(file)));
  return {
    isFile: listed === null,
    barsPath,
    bars,
    ...tables,
    companyFacts: (symbol) => facts.find((file) => basename(file).toUpperCase() === `${symbol}.COMPANYFACTS.JSON`),
    news,
    all: [...bars, ...Object.values(tables).filter((file) => file !== undefined), ...facts, ...news],
  };
}
