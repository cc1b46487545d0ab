import * as z from 'zod';
import { changeSchema } from '../../app/runs/inspect.js';

export const byId = z.object({ id: z.string() });

export const paging = z.strictObject({
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z.string().max(300).optional(),
});

export const paged = <T>(item: z.ZodType<T>): z.ZodType<{ items: T[]; next: string | null }> =>
  z.strictObject({ items: z.array(item), next: z.string().nullable() });

export const symbol = z.string().max(40);
export const reason = z.string().max(1000).optional();

export const changesSchema = z.array(changeSchema);

/** A report has its styles inline, and no script. */
export const htmlPage = (text: string): Response =>
  new Response(text, {
    headers: {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox",
    },
  });
