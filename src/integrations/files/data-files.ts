import { existsSync } from 'node:fs';
import { InputError, orRefusal } from '../../domain/errors.js';
import { toSymbol } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import type { DataFiles, FileContent, ReadSettings } from '../../ports/data.js';
import { readBars } from './bars.js';
import { actionsOf, type Listed } from './basis.js';
import { fileCache, readBytes } from './file-cache.js';
import { readEarnings } from './financials.js';
import { type Folder, kindOf, scanFolder } from './folder.js';
import { type EventTable, readDividends, readRates, readSplits, readUniverse } from './listings.js';
import { readNews } from './news.js';
import { marketsFrom, symbolAnywhere, symbolInName } from './symbols.js';

const namedAfter = (file: string, market: Market | undefined): string | null =>
  marketsFrom(market)
    .map((each) => symbolInName(file, each))
    .find(Boolean) ?? null;

/** What a table gives under the first market that can read it. */
function underEither<Value>(file: string, markets: Market[], read: (market: Market) => Value): Value {
  const lineOf = (error: InputError): number => Number(/ line (\d+):/.exec(error.message.slice(file.length))?.[1] ?? 0);
  const refusals: InputError[] = [];
  for (const market of markets) {
    const attempt = orRefusal(() => read(market));
    if (attempt instanceof InputError) refusals.push(attempt);
    else return attempt;
  }
  // The market under which it got furthest is the one that the file is about.
  throw refusals.reduce((a, b) => (lineOf(a) > lineOf(b) ? a : b));
}

/** A table that cannot be read is reported as a file of its own, so here it lists nothing. */
function eventsOf<Event>(
  tableIn: (file: string) => EventTable<Event>,
  file: string | undefined,
  symbol: string | null,
): Event[] {
  const table = file === undefined ? undefined : orRefusal(() => tableIn(file));
  return table instanceof InputError ? [] : (table?.bySymbol.get(symbol ?? '') ?? []);
}

function barsIn(
  bytes: Buffer,
  file: string,
  settings: ReadSettings,
  listedFor: (symbol: string | null) => Listed,
): FileContent {
  const { reading, bars } = readBars(bytes, file, settings);
  const isNamedInside = bars.length > 1 || symbolAnywhere(bars[0]?.symbol ?? '', settings.market) !== undefined;
  const named = namedAfter(file, settings.market);
  const withBasis = bars.map((each) => {
    const symbol = isNamedInside ? each.symbol : named;
    const market = settings.market?.id ?? (toSymbol(symbol ?? '', 'krx') === undefined ? 'us' : 'krx');
    return { ...each, symbol, ...actionsOf(each, listedFor(symbol), market, settings.dividends) };
  });
  return { kind: 'bars', reading, bars: withBasis };
}

function newsIn(bytes: Buffer, file: string, markets: Market[], settings: ReadSettings): FileContent {
  const { bySymbol, skippedRows, reading } = markets
    .map((market) => readNews(bytes, file, market, settings))
    .reduce((a, b) => (a.skippedRows < b.skippedRows ? a : b));
  return {
    kind: 'news',
    reading,
    skippedRows,
    rows: [...bySymbol.values()].reduce((sum, list) => sum + list.length, 0),
  };
}

/** With no market in the settings, a file's symbols may be those of either. */
export function dataFiles(settings: ReadSettings): DataFiles {
  const markets = settings.market ? [settings.market] : marketsFrom(undefined);
  const splitsIn = fileCache((bytes, file) =>
    underEither(file, markets, (market) => readSplits(bytes, file, market, settings)),
  );
  const dividendsIn = fileCache((bytes, file) =>
    underEither(file, markets, (market) => readDividends(bytes, file, market, settings)),
  );
  // A file that is checked alone is read alone, as a run with that file for its data reads it.
  let folder: Folder | undefined;
  const listedFor = (symbol: string | null): Listed => ({
    splits: eventsOf(splitsIn, folder?.splits, symbol),
    dividends: eventsOf(dividendsIn, folder?.dividends, symbol),
  });
  return {
    list(path): ReturnType<DataFiles['list']> {
      if (!existsSync(path)) throw new InputError(`${path} does not exist. Name a data file or a folder of them.`);
      folder = scanFolder(path);
      const { isFile, bars, universe, sectorFunds, splits, dividends, rates, earnings, news } = folder;
      if (isFile) return null;
      const tables = [universe, sectorFunds, splits, dividends, rates, earnings, ...news].filter(
        (file) => file !== undefined,
      );
      return [
        ...bars.map((file) => ({ file, symbol: namedAfter(file, settings.market), holdsBars: true })),
        ...tables.map((file) => ({ file, symbol: null, holdsBars: false })),
      ];
    },
    read(file): FileContent {
      const [bytes, kind] = [readBytes(file), kindOf(file)];
      if (kind === 'bars') return barsIn(bytes, file, settings, listedFor);
      if (kind === 'news') return newsIn(bytes, file, markets, settings);
      if (kind === 'rates') {
        const { rates, reading } = readRates(bytes, file, settings);
        return { kind, reading, rows: rates.length };
      }
      if (kind === 'earnings') {
        const { bySymbol, reading } = underEither(file, markets, (market) =>
          readEarnings(bytes, file, market, settings),
        );
        return { kind, reading, rows: [...bySymbol.values()].flat().length };
      }
      if (kind === 'universe') {
        const { instruments, reading } = underEither(file, markets, (market) => readUniverse(bytes, file, market));
        return { kind, reading, rows: instruments.length };
      }
      const { bySymbol, reading } = kind === 'splits' ? splitsIn(file) : dividendsIn(file);
      return { kind, reading, rows: [...bySymbol.values()].flat().length };
    },
  };
}
