import * as z from 'zod';
import { dec, moneySchema } from '../../domain/money.js';

/** Every value is a string, perhaps padded with spaces or zeros. */
export const text = z.string().trim();
export const count = text.regex(/^\d+$/).transform(Number);
export const amount = text.pipe(moneySchema).transform(dec);

const isBlank = (row: unknown, key: string): boolean => (row as Record<string, unknown> | null)?.[key] === '';

/** A table without its blank rows, which are those with an empty `key`. */
export const rowsOf = <T>(key: string, row: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess((rows) => (Array.isArray(rows) ? rows.filter((each) => !isBlank(each, key)) : rows), z.array(row));
