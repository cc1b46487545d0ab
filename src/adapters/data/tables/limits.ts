import { InputError } from '../../../domain/errors.js';

/** Ten years of 600 symbols in one file are 1.5 million lines and about 80 MB. */
const LIMITS = { MB: 256, lines: 5_000_000, cells: 50_000_000 } as const;

export function checkLimit(file: string, unit: keyof typeof LIMITS, count: number): void {
  if (count <= LIMITS[unit]) return;
  throw new InputError(
    `${file} is over the limit of ${LIMITS[unit].toLocaleString('en-US')} ${unit}. Split it into several files.`,
  );
}

/** Stops counting as soon as the limit is passed. */
export function checkLines(file: string, text: string): void {
  let lines = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) checkLimit(file, 'lines', ++lines);
}
