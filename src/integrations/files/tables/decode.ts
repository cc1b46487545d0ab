import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { stripVTControlCharacters } from 'node:util';
import type * as Workbooks from '@e965/xlsx';
import type Iconv from 'iconv-lite';
import type * as Detector from 'jschardet';
import { InputError, messageOf } from '../../../domain/errors.js';
import { plainLine } from '../../../domain/text.js';
import { checkLimit } from './grid.js';

export interface Decoded {
  /** With no byte-order mark, and with `\n` between lines. */
  text: string;
  encoding: string;
}

/** Loads a library on first use, since nearly all text is UTF-8 and every command would wait for its tables. */
const load = createRequire(import.meta.url);
const detectEncodings = [
  'utf-8',
  'utf-16',
  'utf-16-le',
  'utf-16-be',
  'cp949',
  'cp1252',
  'cp1250',
  'cp932',
  'gb18030',
  'big5',
];
const SAMPLE_BYTES = 4096;

/** Any bytes as text. The detector is shown only the lines that are not ASCII, since rows of numbers mislead it. */
export function toText(bytes: Buffer): Decoded {
  const isWide = bytes.includes(0);
  if (!isWide && isUtf8(bytes)) return { text: bytes.toString(), encoding: 'utf-8' };
  const lines = bytes
    .toString('latin1')
    .split('\n')
    .filter((line) => isWide || /[\x80-\xff]/.test(line));
  // UTF-8 with a damaged byte further on must not be taken for a code page.
  if (!isWide && isUtf8(Buffer.from(lines[0] ?? '', 'latin1'))) return { text: bytes.toString(), encoding: 'utf-8' };
  const sample = Buffer.from(lines.join('\n').slice(0, SAMPLE_BYTES), 'latin1');
  const found = (load('jschardet') as typeof Detector).detect(sample, { detectEncodings }).encoding ?? 'utf-8';
  const encoding = found.toLowerCase().replace(/16-(?=[bl]e)/, '16');
  return { text: (load('iconv-lite') as typeof Iconv).decode(bytes, encoding), encoding };
}

export const isWorkbook = (bytes: Buffer): boolean => ['504b0304', 'd0cf11e0'].includes(bytes.toString('hex', 0, 4));

/** A workbook's first sheet as delimited text, with its numbers in full and its dates in one spelling. */
function sheetText(bytes: Buffer, file: string): string {
  // Each entry of an archive's directory says how large its part is once unpacked.
  let unpacked = 0;
  for (
    let at = bytes.indexOf('PK\x01\x02');
    at >= 0 && at + 28 <= bytes.length;
    at = bytes.indexOf('PK\x01\x02', at + 4)
  )
    unpacked += bytes.readUInt32LE(at + 24);
  checkLimit(file, 'MB', unpacked / 2 ** 20);
  const { read } = load('@e965/xlsx') as typeof Workbooks;
  try {
    const { Sheets } = read(bytes, { sheets: 0, dense: true, cellDates: true, UTC: true, cellText: false });
    const rows = (Object.values(Sheets)[0]?.['!data'] ?? []).map((cells) =>
      Array.from(cells, (cell) =>
        cell?.v instanceof Date ? cell.v.toISOString().slice(0, 19) : String(cell?.t === 'e' ? '' : (cell?.v ?? '')),
      ),
    );
    const width = rows.reduce((most, cells) => Math.max(most, cells.length), 0);
    const quotedRow = (cells: string[] = []): string =>
      Array.from({ length: width }, (_, at) => `"${(cells[at] ?? '').replaceAll('"', '""')}"`).join(',');
    return Array.from(rows, (cells) => quotedRow(cells)).join('\n');
  } catch (error) {
    throw new InputError(
      `${file} cannot be read as a workbook (${messageOf(error)}). Open it and save the sheet as CSV UTF-8.`,
    );
  }
}

export function decode(bytes: Buffer, file: string): Decoded {
  const { text, encoding } = isWorkbook(bytes) ? { text: sheetText(bytes, file), encoding: 'workbook' } : toText(bytes);
  if (text.includes('\0')) {
    throw new InputError(`${file} is not a text file: it holds a NUL character. Save it as plain text in UTF-8.`);
  }
  const damagedAt = text.indexOf('\ufffd');
  if (damagedAt >= 0 && encoding !== 'workbook' && !isUtf8(bytes)) {
    const line = text.slice(0, damagedAt).split(/\r\n?|\n/).length;
    throw new InputError(
      `${file} line ${line}: the text is damaged, or in an unknown encoding. Save the file as UTF-8.`,
    );
  }
  return {
    text: text.replace(/^\ufeff+/, '').replace(/\r\n?/g, '\n'),
    encoding: encoding === 'utf-8' && text.startsWith('\ufeff') ? 'utf-8-bom' : encoding,
  };
}

export const decodeText = (bytes: Buffer, file: string): string => decode(bytes, file).text;

/** One line with plain spaces, no colour codes and one form of each accent, so that equal words compare equal. */
export const tidy = (text: string): string =>
  /^[ -~]*$/.test(text)
    ? text
    : plainLine(stripVTControlCharacters(text))
        .replace(/\p{Zs}/gu, ' ')
        .normalize();
