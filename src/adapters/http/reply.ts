/** A body's bytes, counted as they arrive and after any decompression. Null, having hung up, once they pass the cap. */
export async function readCapped({ headers, body }: Response, maxBytes: number): Promise<Buffer | null> {
  const stated = Number(headers.get('content-length'));
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes || stated > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A count that a server wrote, as a number or as text. Undefined for anything else, a negative one included. */
export const countIn = (given: unknown): number | undefined =>
  /^\d+(\.\d+)?$/.test(String(given)) ? Number(given) : undefined;

export function secondsAsMs(given: unknown): number | undefined {
  const seconds = countIn(given);
  return seconds === undefined ? undefined : seconds * 1000;
}

/** The wait that `Retry-After` asks for, if any. It holds seconds or a date, which is on the server's clock. */
export function retryAfterMs(headers: Record<string, string>, nowMs: number): number | undefined {
  const asked = headers['retry-after'] ?? '';
  // Date.parse finds a date in almost anything, "-1" included.
  if (!/\d\d:\d\d:\d\d/.test(asked)) return secondsAsMs(asked);
  const waitMs = Date.parse(asked) - (Date.parse(headers.date ?? '') || nowMs);
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
