/** One line with no control or direction characters, so that outside text cannot steer a terminal. */
export const plainLine = (text: string): string => plainText(text).trim();

/** The same for a piece of a line, whose spaces at either end count. */
export const plainText = (text: string): string =>
  text.replace(/[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]+/gu, ' ');

export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** A user's own words, fit to stand in a one-line message. */
export const quoted = (text: string): string => `"${shorten(plainLine(text), 40)}"`;

/** By code unit, so that no locale changes an order. */
export const compareText = (a: string, b: string): number => Number(a > b) - Number(a < b);

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export type CsvRow = (string | number | null)[];

/** A spreadsheet would run text that begins like a formula. */
function csvCell(value: CsvRow[number]): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = plainLine(value).replace(/^(?!-[\d.]+$)[=+\-@]/, "'$&");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvLine = (row: CsvRow): string => row.map(csvCell).join(',');
