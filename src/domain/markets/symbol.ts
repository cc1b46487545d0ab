import { InputError } from '../errors.js';
import { quoted } from '../text.js';
import { rulesOf } from './index.js';
import { MARKET_IDS, type MarketId } from './types.js';

const EXCHANGE_PREFIX = /^(NASDAQ|NYSE|NYSEARCA|AMEX|BATS|KRX|KOSDAQ):/;

/** The one spelling used inside Bullpen (`brk.b` is `BRK-B`), or undefined for text that is no symbol here. */
export function toSymbol(text: string, market: MarketId): string | undefined {
  const { pattern, tidy } = rulesOf(market).symbols;
  const symbol = tidy(text.trim().toUpperCase().replace(EXCHANGE_PREFIX, ''));
  return pattern.test(symbol) ? symbol : undefined;
}

export const marketOfSymbol = (text: string): MarketId | undefined =>
  MARKET_IDS.find((market) => toSymbol(text, market));

export function parseSymbol(text: string, market: MarketId): string {
  const symbol = toSymbol(text, market);
  if (symbol !== undefined) return symbol;
  const other = marketOfSymbol(text);
  const hint = other === undefined ? '' : `, or pass --market ${other}`;
  throw new InputError(
    `${quoted(text)} is not a symbol on the ${market} market. Write ${rulesOf(market).symbols.example}${hint}.`,
  );
}

/** The indexes that Bullpen looks at, under Yahoo's names. No broker's stock data has them. */
const YAHOO_INDEXES: Record<string, string> = { VIX: '^VIX', KOSPI: '^KS11' };

export const isIndex = (symbol: string): boolean => Object.hasOwn(YAHOO_INDEXES, symbol);

/** Our name for an index: `^KS11`, `KS11` and `KOSPI` are one. It is kept from `toSymbol`, since none can be traded. */
export function toIndex(text: string): string | undefined {
  const name = text
    .trim()
    .toUpperCase()
    .replace(/^[$.^]/, '');
  return Object.keys(YAHOO_INDEXES).find((index) => name === index || `^${name}` === YAHOO_INDEXES[index]);
}

/** Each service's spelling of one of our symbols. `toSymbol` and `toIndex` read them all back. */
export const SPELLINGS = {
  alpaca: (symbol: string): string => symbol.replace('-', '.'),
  /** In the order to try: a Korean code does not say whether it is listed on KOSPI or KOSDAQ. */
  yahoo(symbol: string, market: MarketId): string[] {
    const index = YAHOO_INDEXES[symbol];
    if (index !== undefined) return [index];
    return market === 'us' ? [symbol] : [`${symbol}.KS`, `${symbol}.KQ`];
  },
};
