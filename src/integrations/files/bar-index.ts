import { basename } from 'node:path';
import { InputError, orRefusal } from '../../domain/errors.js';
import type { Market } from '../../domain/markets/types.js';
import { plainLine, quoted } from '../../domain/text.js';
import type { ReadSettings } from '../../ports/data.js';
import { type BarFile, symbolsNamed } from './bars.js';
import { fileCache, readHead } from './file-cache.js';
import type { Folder } from './folder.js';
import { marketsFrom, symbolInFile, symbolInName, VOLATILITY_INDEX } from './symbols.js';

type Entry = { file: string; nth: number } | { error: string };

/** By symbol. What cannot stand for a symbol is kept with the reason, so that a run reports it. */
export type BarIndex = Map<string, Entry>;

/** `symbol` is undefined for what is no symbol of the market. */
interface Holding {
  symbol: string | undefined;
  file: string;
  /** What the file calls it, or null when only the file's name tells. */
  label: string | null;
  /** Its place among the file's symbols; negative for a file that cannot be read, and will say why. */
  nth: number;
}

function entryOf({ symbol, file, label, nth }: Holding, market: Market): Entry {
  if (symbol !== undefined || nth < 0) return { file, nth };
  if (label !== null) return { error: `${file}: ${quoted(label)} is not a ${market.id} symbol.` };
  return { error: `${file} is not named after a ${market.id} symbol. Rename it to SYMBOL.csv or move it away.` };
}

/** Refuses a folder most of whose symbols are the other market's. */
function checkMarket(path: string, holdings: Holding[], market: Market): void {
  const [, other = market] = marketsFrom(market);
  const isOwn = ({ symbol }: Holding): boolean => symbol !== undefined && symbol !== other.benchmark;
  const listed = holdings.filter(({ symbol }) => symbol !== VOLATILITY_INDEX);
  const foreign = listed
    .filter((holding) => !isOwn(holding))
    .flatMap(({ label, file }) => (label === null ? symbolInName(file, other) : symbolInFile(label, other)) ?? []);
  if (foreign.length <= listed.filter(isOwn).length) return;
  throw new InputError(
    `${path} holds ${other.id} symbols such as ${foreign[0]}, but the market is ${market.id}. ` +
      `Pass --market ${other.id}, or set market: ${other.id} in the config.`,
  );
}

/** Finds the file of each symbol. A file whose first lines agree with its name is not read until it is needed. */
export function barIndexer(
  settings: ReadSettings & { market: Market },
  barsIn: (file: string) => BarFile,
): (folder: Folder) => BarIndex {
  const { market } = settings;
  const glanceAt = fileCache((head, file) => {
    const symbol = symbolInName(file, market);
    const labels = orRefusal(() => symbolsNamed(head, file, settings));
    return { symbol, agrees: !(labels instanceof InputError) && labels.every((label) => label === symbol) };
  }, readHead);

  function holdingsOf(file: string): Holding[] {
    const glance = orRefusal(() => glanceAt(file));
    const named = glance instanceof InputError ? symbolInName(file, market) : glance.symbol;
    const byName = [{ symbol: named, file, label: null, nth: 0 }];
    if (!(glance instanceof InputError) && glance.agrees) return byName;
    const content = orRefusal(() => barsIn(file));
    if (content instanceof InputError) return [{ symbol: named, file, label: null, nth: -1 }];
    const holdings = content.bars.map(({ symbol: label }, nth) => ({
      symbol: label === null ? undefined : symbolInFile(label, market),
      file,
      label,
      nth,
    }));
    const namesNoSymbol = holdings.length === 1 && holdings[0]?.symbol === undefined;
    return namesNoSymbol && named !== undefined ? byName : holdings;
  }

  return ({ bars, barsPath }) => {
    const holdings = bars.flatMap(holdingsOf);
    checkMarket(barsPath, holdings, market);
    const index: BarIndex = new Map();
    for (const holding of holdings) {
      const key = holding.symbol ?? holding.label ?? plainLine(basename(holding.file));
      if (index.has(key)) index.set(key, { error: `${holding.file} is a second file for ${key}. Keep only one.` });
      else index.set(key, entryOf(holding, market));
    }
    return index;
  };
}
