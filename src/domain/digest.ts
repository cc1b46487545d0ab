import { hash } from 'node:crypto';

export const sha256 = (content: string | Uint8Array): string => hash('sha256', content);

/** JSON with sorted keys, so that equal values give equal text. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_key, item: unknown) =>
    item === null || typeof item !== 'object' || Array.isArray(item)
      ? item
      : Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))),
  ) ?? 'null';

export const digestOf = (value: unknown, length = 16): string => sha256(canonicalJson(value)).slice(0, length);
