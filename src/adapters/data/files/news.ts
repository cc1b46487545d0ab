import { basename, parse } from 'node:path';
import type { Headline } from '../../../domain/data/types.js';
import type { Market } from '../../../domain/market/types.js';
import { remembered } from '../../../domain/remembered.js';
import { plural, quoted } from '../../../domain/text.js';
import type { Reading, ReadSettings } from '../../../ports/files.js';
import { momentsIn } from '../tables/days.js';
import { tidy } from '../tables/decode.js';
import { someRow, type Table } from '../tables/table.js';
import { type NewsColumn, newsRows } from './news-rows.js';
import { knownAt } from './news-time.js';
import { symbolInFile, symbolInName } from './symbols.js';

export interface NewsFile {
  bySymbol: Map<string, Headline[]>;
  skippedRows: number;
  reading: Reading;
}

const FAULTS = {
  json: 'not a JSON object. Write one object on each line.',
  time: 'no readable published_at. Write it as 2025-05-15T13:30:00Z or 2025-05-15.',
  symbol: 'no symbol of this market. Give each row one symbol.',
  headline: 'no headline. Give each row its text under "headline".',
};
type Fault = keyof typeof FAULTS;

/** Reads by row when a headline was first known, or NaN. */
function timesIn(table: Table<NewsColumn>, market: Market): (row: number) => number {
  const [dateAt, clockAt] = [table.cells('published_at'), table.cells('time')];
  const momentAt = momentsIn(table, 'published_at', (row) => {
    const [date, clock] = [dateAt(row), clockAt(row)];
    return /^\d\d?:\d\d/.test(clock) && !date.includes(':') ? `${date} ${clock}` : date;
  });
  // A spreadsheet adds midnight to bare dates, which would make each headline known a day early.
  const areDates = !someRow(table, (row) => {
    const moment = momentAt(row);
    return moment !== undefined && (Boolean(moment.timeMs) || moment.offsetMs !== null);
  });
  return (row) => {
    const moment = momentAt(row);
    return knownAt(moment && areDates ? { ...moment, timeMs: null } : moment, market);
  };
}

/** A row that cannot be read is left out, with one warning for each kind of fault. */
export function readNews(bytes: Buffer, file: string, market: Market, settings: ReadSettings = {}): NewsFile {
  const { table, broken } = newsRows(bytes, file, settings);
  const faults = new Map<Fault, { line: number; value: string; count: number }>();
  const leaveOut = (kind: Fault, line: number, value = ''): void => {
    const first = faults.get(kind) ?? { line, value, count: 0 };
    faults.set(kind, { ...first, count: first.count + 1 });
  };
  const [dateAt, symbolAt, textAt] = [table.cells('published_at'), table.cells('symbol'), table.cells('headline')];
  const [sourceAt, originAt, ownOrigin] = [table.cells('source'), table.cells('origin'), parse(file).name];
  const timeAt = timesIn(table, market);
  // With no column for it, the name gives the symbol, as in ACME_news.csv.
  const name = basename(file).replace(/[\s_.-]*(news|headlines?|뉴스)[\s_-]*/i, '');
  const named = 'symbol' in table.reading.columns || name.startsWith('.') ? undefined : symbolInName(name, market);
  const symbolOf = remembered((cell: string) => named ?? symbolInFile(cell, market));

  const bySymbol = new Map<string, Headline[]>();
  for (let row = 0; row < table.size; row++) {
    const [publishedMs, symbol, text] = [timeAt(row), symbolOf(symbolAt(row)), tidy(textAt(row))];
    if (Number.isNaN(publishedMs)) leaveOut('time', table.line(row), dateAt(row));
    else if (symbol === undefined) leaveOut('symbol', table.line(row), symbolAt(row));
    else if (text === '') leaveOut('headline', table.line(row));
    else {
      const [source, origin] = [tidy(sourceAt(row)) || null, tidy(originAt(row)) || ownOrigin];
      if (!bySymbol.has(symbol)) bySymbol.set(symbol, []);
      bySymbol.get(symbol)?.push({ symbol, text, source, origin, publishedMs });
    }
  }
  for (const { line, text } of broken) leaveOut('json', line, text);

  let skippedRows = 0;
  for (const [kind, { line, value, count }] of faults) {
    const shown = value === '' ? '' : ` (${quoted(value)})`;
    table.reading.warnings.push(`${plural(count, 'row')} left out, first at line ${line}${shown}: ${FAULTS[kind]}`);
    skippedRows += count;
  }
  return { bySymbol, skippedRows, reading: table.reading };
}
