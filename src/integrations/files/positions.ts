// A person's holdings, from a plain list or a broker's export as it was saved. Only symbols, shares and costs leave
// this file: a row may also hold an account's number, so no message quotes one.
import { InputError } from '../../domain/errors.js';
import { toSymbol } from '../../domain/markets/symbol.js';
import { MARKET_IDS, type MarketId } from '../../domain/markets/types.js';
import { dec, exactShares } from '../../domain/money.js';
import type { OwnHolding } from '../../domain/runs/record.js';
import { plainLine, shorten } from '../../domain/text.js';
import type { Positions } from '../../ports/data.js';
import { decodeText } from './tables/decode.js';
import { checkLines, gridOf } from './tables/grid.js';
import { matcherFor } from './tables/headings.js';
import { isNull, readNumber } from './tables/numbers.js';

type Name = 'symbol' | 'quantity' | 'cost' | 'unit_cost' | 'kind' | 'trade_date';

const match = matcherFor<Name>({
  required: ['symbol', 'quantity'],
  optional: ['cost', 'unit_cost', 'kind', 'trade_date'],
  aliases: {
    symbol: ['종목번호', 'instrument'],
    quantity: ['qty', 'qty_quantity', 'shares', 'units', 'position', '보유수량', '잔고수량', '수량'],
    cost: ['cost_basis_total', 'cost_basis', 'total_cost', '매입금액', '매수금액'],
    unit_cost: [
      'average_cost_basis',
      'average_cost',
      'avg_cost',
      'average_price',
      'avg_price',
      'cost_per_share',
      'purchase_price',
      '매입단가',
      '평균단가',
      '매입가',
    ],
    kind: ['security_type', 'asset_type'],
    trade_date: ['settlement_date', 'transaction_type'],
  },
});

const MOST_HOLDINGS = 200;
const LARGEST_MB = 5;
/** Brokers write these classes of shares with no mark before the letter. */
const CLASSES = /^(BRK|BF|HEI|LEN|MOG|UHAL)([AB])$/;

interface Row {
  line: number;
  symbol: string;
  quantity: string;
  cost: string;
  unitCost: string;
  kind: string;
}

function linesOf(text: string, file: string): string[][] {
  const delimiter =
    ['\t', ';', '|'].find((one) =>
      text
        .slice(0, 2000)
        .split('\n')
        .some((line) => match(line.split(one)).size > 1),
    ) ?? ',';
  const grid = gridOf(text, delimiter, file, 1);
  return Array.from({ length: grid.size }, (_, row) => grid.cells(row));
}

/** Each header holds until the next. A list with none is a symbol, its shares, and perhaps what one share cost. */
function rowsIn(text: string, file: string): Row[] {
  const lines = linesOf(text, file);
  const isHeader = (cells: string[]): boolean => match(cells).has('symbol') && match(cells).has('quantity');
  if (!lines.some(isHeader)) {
    if (lines.some((cells) => match(cells).has('symbol') && cells.length > 1))
      throw new InputError(`${file} has no column of shares. Name one "quantity".`);
    return text.split('\n').flatMap((whole, at) => {
      const line = whole.replace(/#.*|"/g, '').trim();
      const [symbol = '', quantity = '', unitCost = ''] = line.split(/^\S+?[,;]/.test(line) ? /\s*[,;]\s*/ : /[\s:@]+/);
      return symbol === '' ? [] : [{ line: at + 1, symbol, quantity, cost: '', unitCost, kind: '' }];
    });
  }
  let places: Map<Name, number[]> | undefined;
  return lines.flatMap((cells, at) => {
    if (isHeader(cells)) places = match(cells);
    const cell = (name: Name): string => cells[places?.get(name)?.[0] ?? -1] ?? '';
    // A title, an account's name and a disclaimer fill one cell. Vanguard's file goes on with a table of trades.
    if (places === undefined || places.has('trade_date') || isHeader(cells) || cells.filter(Boolean).length < 2)
      return [];
    return [
      {
        line: at + 1,
        symbol: cell('symbol'),
        quantity: cell('quantity'),
        cost: cell('cost'),
        unitCost: cell('unit_cost'),
        kind: cell('kind'),
      },
    ];
  });
}

function symbolOf(text: string, market: MarketId): string | undefined {
  const bare = text
    .replace(/^'/, '')
    .replace(CLASSES, '$1-$2')
    .replace(/^([A-Z]+)[ /]([A-C])$/, '$1-$2');
  return toSymbol(market === 'krx' && /^\d{1,5}$/.test(bare) ? bare.padStart(6, '0') : bare, market);
}

function whySkipped({ symbol, kind }: Row, market: MarketId): string | undefined {
  if (/\*\*$|^[A-Z]{3}XX$|^cash\b/i.test(symbol) || /cash|money market/i.test(kind))
    return 'it is cash or a money market fund';
  if (/total|pending|합계/i.test(symbol)) return 'it is a total or pending activity, not a holding';
  if (/option/i.test(kind) || /^-?[A-Z]+\d{6}[CP]\d|\d\/\d\d\/\d{4} /.test(symbol)) return 'it is an option';
  if (symbol === '') return 'it has no symbol';
  return symbolOf(symbol, market) === undefined
    ? `it is not the symbol of a stock or fund on the ${market} market`
    : undefined;
}

/** Rows of one symbol, as in several accounts, are added up. Without `market`, the symbols say which it is. */
export function readPositions(bytes: Buffer, file: string, market?: MarketId): Positions {
  if (bytes.length > LARGEST_MB * 2 ** 20)
    throw new InputError(`${file} is over ${LARGEST_MB} MB. Export the positions alone.`);
  const text = decodeText(bytes, file);
  checkLines(file, text);
  const rows = rowsIn(text, file);
  const fitting = (id: MarketId): number => rows.filter((row) => whySkipped(row, id) === undefined).length;
  const chosen = market ?? MARKET_IDS.reduce((best, id) => (fitting(id) > fitting(best) ? id : best));
  const numbers = rows.flatMap(({ quantity, cost, unitCost }) => [quantity, cost, unitCost]);
  const mark = numbers.some((one) => readNumber(one, 'point') === undefined && readNumber(one, 'comma') !== undefined)
    ? 'comma'
    : 'point';
  const amount = (cell: string): number => (isNull(cell) ? Number.NaN : (readNumber(cell, mark) ?? Number.NaN));

  const holdings = new Map<string, OwnHolding>();
  const skipped: Positions['skipped'] = [];
  for (const row of rows) {
    const [symbol, quantity] = [symbolOf(row.symbol, chosen), amount(row.quantity)];
    const noShares = quantity < 0 ? 'it is a short position' : 'it gives no number of shares';
    const reason = whySkipped(row, chosen) ?? (quantity > 0 && quantity < 1e12 ? undefined : noShares);
    if (reason !== undefined || symbol === undefined) {
      // In a row whose cells have shifted, this may be an account's number.
      const name = /^[A-Z]?\d[\d-]{6,}$/.test(row.symbol)
        ? `…${row.symbol.slice(-3)}`
        : shorten(plainLine(row.symbol), 40);
      skipped.push({ line: row.line, symbol: name, reason: reason ?? '' });
      continue;
    }
    const paid = amount(row.cost) || amount(row.unitCost) * quantity;
    const { quantity: before = 0, cost = '0' } = holdings.get(symbol) ?? {};
    const total =
      cost !== null && paid > 0 && Number.isFinite(paid) ? dec(cost).plus(paid.toFixed(2)).toString() : null;
    holdings.set(symbol, { symbol, quantity: exactShares(before + quantity), cost: total });
  }
  if (holdings.size > MOST_HOLDINGS)
    throw new InputError(`${file} has over ${MOST_HOLDINGS} holdings. Review it in parts.`);
  if (holdings.size > 0) return { market: chosen, holdings: [...holdings.values()], skipped };
  const first = skipped[0] ? ` Line ${skipped[0].line} was skipped: ${skipped[0].reason}.` : '';
  throw new InputError(`${file} lists no holding.${first} Give a symbol and its shares on each line, as in "AAPL 10".`);
}
