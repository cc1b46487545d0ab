import { existsSync } from 'node:fs';
import { InputError, orRefusal } from '../../../domain/errors.js';
import type { Market } from '../../../domain/market/types.js';
import type { DataFiles, FileContent, ReadSettings } from '../../../ports/files.js';
import { readBars } from './bars.js';
import { readBytes } from './file-cache.js';
import { kindOf, scanFolder } from './folder.js';
import { readUniverse } from './listings.js';
import { readNews } from './news.js';
import { marketsFrom, symbolAnywhere, symbolInName } from './symbols.js';

const namedAfter = (file: string, market: Market | undefined): string | null =>
  marketsFrom(market)
    .map((each) => symbolInName(file, each))
    .find(Boolean) ?? null;

function barsIn(bytes: Buffer, file: string, settings: ReadSettings): FileContent {
  const { reading, bars } = readBars(bytes, file, settings);
  const isNamedInside = bars.length > 1 || symbolAnywhere(bars[0]?.symbol ?? '', settings.market) !== undefined;
  const symbol = namedAfter(file, settings.market);
  return { kind: 'bars', reading, bars: isNamedInside ? bars : bars.map((each) => ({ ...each, symbol })) };
}

function universeIn(bytes: Buffer, file: string, markets: Market[]): FileContent {
  const attempts = markets.map((market) => orRefusal(() => readUniverse(bytes, file, market)));
  const lineOf = (error: InputError): number => Number(/ line (\d+):/.exec(error.message.slice(file.length))?.[1] ?? 0);
  const refusals: InputError[] = [];
  for (const attempt of attempts) {
    if (attempt instanceof InputError) refusals.push(attempt);
    else return { kind: 'universe', reading: attempt.reading, rows: attempt.instruments.length };
  }
  // The market under which it got furthest is the one that the file is about.
  throw refusals.reduce((a, b) => (lineOf(a) > lineOf(b) ? a : b));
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
  return {
    list(path): ReturnType<DataFiles['list']> {
      if (!existsSync(path)) throw new InputError(`${path} does not exist. Name a data file or a folder of them.`);
      const { isFile, bars, universe, sectorFunds, news } = scanFolder(path);
      if (isFile) return null;
      return [
        ...bars.map((file) => ({ file, symbol: namedAfter(file, settings.market), holdsBars: true })),
        ...[universe ?? [], sectorFunds ?? [], news].flat().map((file) => ({ file, symbol: null, holdsBars: false })),
      ];
    },
    read(file): FileContent {
      const [bytes, kind] = [readBytes(file), kindOf(file)];
      if (kind === 'bars') return barsIn(bytes, file, settings);
      return kind === 'news' ? newsIn(bytes, file, markets, settings) : universeIn(bytes, file, markets);
    },
  };
}
