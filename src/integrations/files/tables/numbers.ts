import { scaleOf } from './headings.js';
import { byRow, type Table } from './table.js';

type Watermark = 'point' | 'comma';

const NULL = /^(?:|null|nan|none|nil|<na>|#?n[/.]?[adv]\.?|[-–—.]|--|#[a-z/0]+[!?])$/i;
const DIGITS = /^\d*$/;
// Groups of two before the last three digits are the Indian way.
const FORMS: Record<Watermark, RegExp> = {
  point: /^(?:(?:\d+|[1-9]\d{0,2}(?:[,'’ _]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i,
  comma: /^(?:(?:\d+|[1-9]\d{0,2}(?:[.'’ _]\d{3})+)(?:,\d+)?|,\d+)(?:e[+-]?\d+)?$/i,
};
const CURRENCY = /(?:US|R|HK|[AC])?\p{Sc}|USD|KRW|EUR|GBP|JPY|CHF|zł|[원주円元株]/giu;
const POWERS: Record<string, number> = {
  ...{ k: 3, m: 6, b: 9, t: 12, mn: 6, bn: 9, tsd: 3, mio: 6, mrd: 9 },
  ...{ 천: 3, 만: 4, 백만: 6, 억: 8, 千: 3, 万: 4, 億: 8, 亿: 8 },
};
const PARTS = new RegExp(`^([+-]?) *(.*?) *(?:(${Object.keys(POWERS).join('|')})\\.?)?$`, 'i');
/** Korea, Japan and China write no decimal commas. */
const EAST_ASIAN = /[\p{sc=Hangul}\p{sc=Han}₩]/u;
const LONGEST_NUMBER = 60;
const ZERO_CODE = '0'.charCodeAt(0);

export const isNull = (text: string): boolean => NULL.test(text);

/** The quick way for `123.45`. Up to 15 digits both integers are exact, so their quotient equals `Number(text)`. */
function plainNumber(text: string): number | undefined {
  if (text.length === 0 || text.length > 15) return undefined;
  let digits = 0;
  let scale = 0;
  for (let index = 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - ZERO_CODE;
    if (digit >= 0 && digit <= 9) {
      digits = digits * 10 + digit;
      scale *= 10;
    } else if (text[index] === '.' && scale === 0 && index > 0) scale = 1;
    else return undefined;
  }
  return digits / (scale || 1);
}

/** NaN for a null cell, undefined for text that is no number under this decimal mark. */
export function readNumber(text: string, mark: Watermark): number | undefined {
  const plain = mark === 'point' ? plainNumber(text) : undefined;
  if (plain !== undefined) return plain;
  if (isNull(text)) return Number.NaN;
  if (text.length > LONGEST_NUMBER) return undefined;
  const tidy = text.normalize('NFKC').replace(CURRENCY, '').replaceAll('\u2212', '-').trim();
  const [, sign, digits = '', unit] = PARTS.exec(tidy.replace(/^\((.*)\)$/, '-$1')) ?? [];
  if (!FORMS[mark].test(digits)) return undefined;
  const bare = mark === 'point' ? digits.replace(/[,'’ _]/g, '') : digits.replace(/[.'’ _]/g, '').replace(',', '.');
  // An exponent keeps 24.82M exact, where a product would not be.
  const value = Number(`${sign}${bare}${unit === undefined ? '' : `e${POWERS[unit.toLowerCase()]}`}`);
  return Number.isFinite(value) ? value : undefined;
}

export const isNumber = (text: string): boolean =>
  Number.isFinite(readNumber(text, 'point') ?? readNumber(text, 'comma'));

/** A file has one decimal mark, settled by the first cell that can be read in only one way. */
function decimalMark<Name extends string>(table: Table<Name>, names: readonly Name[]): Watermark {
  const { reading, settings } = table;
  let doubt: { row: number; name: Name; text: string } | undefined;
  for (const name of names) {
    const cellAt = table.cells(name);
    for (let row = 0; row < table.size; row++) {
      const text = cellAt(row);
      if (DIGITS.test(text)) continue;
      const [point, comma] = [readNumber(text, 'point'), readNumber(text, 'comma')];
      if (Object.is(point, comma)) continue;
      if (comma === undefined) return 'point';
      if (point === undefined) return 'comma';
      // Where commas separate the cells, a lone point is the decimal mark.
      if (reading.separator !== ',' || text.includes(',')) doubt ??= { row, name, text };
    }
  }
  if (settings.decimal) return settings.decimal;
  if (doubt === undefined) return 'point';
  if (doubt.text.includes(',') && EAST_ASIAN.test(doubt.text + reading.columns[doubt.name])) return 'point';
  return table.refuse(
    doubt.row,
    doubt.name,
    'could hold a decimal mark or a thousands separator. Set data.decimal (--decimal in "data check") to point or comma.',
  );
}

/** Gives a reader for each of the named columns. Null and empty cells are NaN. */
export function readNumbers<Name extends string>(table: Table<Name>, names: readonly Name[]): (name: Name) => number[] {
  const mark = decimalMark(table, names);
  table.reading.decimal = mark;
  const problem =
    mark === 'comma'
      ? 'is not a number in a file with decimal commas. Write it as 1234,5 or leave the cell empty.'
      : 'is not a number. Write it as 1234.5 or leave the cell empty.';
  return (name) => {
    const scale = scaleOf(table.reading.columns[name] ?? '');
    const cellAt = table.cells(name);
    const values = byRow(table, (row) => readNumber(cellAt(row), mark) ?? table.refuse(row, name, problem));
    return scale === 1 ? values : values.map((value) => Number((value * scale).toPrecision(15)));
  };
}
