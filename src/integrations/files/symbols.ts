import { parse } from 'node:path';
import { marketOf } from '../../domain/markets/index.js';
import { toIndex, toSymbol } from '../../domain/markets/symbol.js';
import { MARKET_IDS, type Market } from '../../domain/markets/types.js';

export const VOLATILITY_INDEX = 'VIX';

/** Words that vendors and people put around a symbol in a file's name. */
const NOISE =
  /^(us|daily|day|1d|1440|hist|history|historical|historicaldata|data|prices?|quotes?|stock|bars|ohlcv?|copy|csv|nasdaq|nyse|amex|bats|krx|kosdaq|cboe|tvc|\d{1,4}|\d{8}|\d{4}-\d\d-\d\d)$/i;

/** A symbol as a file spells it. Spreadsheets drop the leading zeros of a Korean code, so those are put back. */
export function symbolInFile(text: string, market: Market): string | undefined {
  const upper = text.normalize('NFKC').trim().toUpperCase().replace(/^'/, '');
  const index = toIndex(upper);
  if (index === market.benchmark || index === VOLATILITY_INDEX) return index;
  const code = market.id === 'krx' ? /^(\d{1,6})(?:\.0)?$/.exec(upper)?.[1] : undefined;
  return toSymbol(code?.padStart(6, '0') ?? upper, market.id);
}

/** The symbol that a file's name makes evident: `aapl.us.txt`, `amzn_us_d.csv`, `NASDAQ_AAPL, 1D.csv`. */
export function symbolInName(file: string, market: Market): string | undefined {
  const stem = parse(file).name.replace(/^([A-Z]+)_([A-C])$/, '$1-$2');
  const whole = symbolInFile(stem, market);
  if (whole !== undefined) return whole;
  const words = stem
    .replace(/(?<=.)_d$/, '')
    .split(/[\s_,()]+/)
    .filter((word) => !NOISE.test(word) && word !== '' && word !== '-');
  // Among several words, only capitals or a code stand out as a symbol.
  const evident = words.length === 1 ? words : words.filter((word) => /^[A-Z\d^.-]+$/.test(word));
  const symbols = evident.flatMap((word) => symbolInFile(word, market) ?? []);
  return symbols.length === 1 ? symbols[0] : undefined;
}

/** The markets to try, the given one first. Korea leads otherwise: `KOSPI` and `A005930` would pass for US tickers. */
export const marketsFrom = (market: Market | undefined): Market[] => [
  ...(market ? [market] : []),
  ...MARKET_IDS.toReversed()
    .filter((id) => id !== market?.id)
    .map((id) => marketOf({ market: id, closures: [] })),
];

export const symbolAnywhere = (text: string, market: Market | undefined): string | undefined =>
  marketsFrom(market)
    .map((each) => symbolInFile(text, each))
    .find(Boolean);
