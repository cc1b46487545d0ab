import { isUtf8 } from 'node:buffer';
import { stripVTControlCharacters } from 'node:util';
import { InputError } from '../../../domain/errors.js';
import { plainLine } from '../../../domain/text.js';
import { codePages } from './code-pages.js';

export interface Decoded {
  /** With no byte-order mark, and with `\n` between lines. */
  text: string;
  encoding: string;
}

/** How many known headings the start of a text holds. */
type Score = (text: string) => number;

/** Bytes do not tell these from the usual code pages, so one is taken only when it makes sense of more headings. */
const RARER_PAGES = ['shift_jis', 'gbk', 'big5', 'windows-1250'];
const SAMPLE_BYTES = 4096;
const WORKBOOK_SIGNATURES = ['504b0304', 'd0cf11e0'];

function utf16Order([first, second]: Buffer): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return undefined;
}

function usualPage(bytes: Buffer): string | undefined {
  // Western text often passes for CP949 too, but gives stray syllables where Korean gives words.
  const korean = codePages().decode(bytes, 'cp949');
  if (!korean.includes('\ufffd') && /[가-힣]{2}/.test(korean)) return 'cp949';
  // Any bytes pass for Windows-1252, but no Western word has four accents in a row, or a letter in UTF-8.
  const isOtherScript = /[\xa1-\xff]{4}|(?:[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf])/.test(bytes.toString('latin1'));
  return isOtherScript ? undefined : 'windows-1252';
}

function encodingOf(bytes: Buffer, file: string, score: Score): string {
  const unicode = utf16Order(bytes) ?? (isUtf8(bytes) || bytes.includes(0) ? 'utf-8' : undefined);
  if (unicode !== undefined) return unicode;
  const scoreIn = (page: string): number => score(codePages().decode(bytes.subarray(0, SAMPLE_BYTES), page));
  let best = usualPage(bytes);
  for (const page of RARER_PAGES) if (scoreIn(page) > scoreIn(best ?? 'latin1')) best = page;
  if (best !== undefined) return best;
  const text = bytes.toString('utf8');
  const line = text.slice(0, text.indexOf('\ufffd')).split(/\r\n?|\n/).length;
  throw new InputError(
    `${file} line ${line}: the text is not UTF-8, UTF-16, CP949 or Windows-1252. Save the file as UTF-8.`,
  );
}

export function decode(bytes: Buffer, file: string, score: Score = () => 0): Decoded {
  if (WORKBOOK_SIGNATURES.includes(bytes.toString('hex', 0, 4))) {
    throw new InputError(`${file} is a workbook or an archive, not text. Open it and save the sheet as CSV UTF-8.`);
  }
  const encoding = encodingOf(bytes, file, score);
  const text = encoding === 'utf-8' ? bytes.toString('utf8') : codePages().decode(bytes, encoding);
  if (text.includes('\0')) {
    throw new InputError(`${file} is not a text file: it holds a NUL character. Save it as plain text in UTF-8.`);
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
