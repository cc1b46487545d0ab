import * as z from 'zod';
import { BullpenError, ConflictError, InputError, NotFoundError, UnavailableError } from '../domain/errors.js';
import type { Log } from '../ports/index.js';

export const errorSchema = z.strictObject({ error: z.strictObject({ code: z.string(), message: z.string() }) });

/** A request that the server itself turns down. */
export class Refusal extends BullpenError {
  constructor(
    readonly status: number,
    code: string,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(code, message);
  }
}

function refusalOf(error: unknown, log: Log): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof NotFoundError) return new Refusal(404, 'not_found', error.message);
  if (error instanceof ConflictError) return new Refusal(409, 'conflict', error.message);
  if (error instanceof InputError) return new Refusal(400, error.code, error.message);
  if (error instanceof UnavailableError) return new Refusal(503, error.code, error.message);
  log.warn({ err: error }, 'A request failed');
  if (error instanceof BullpenError) return new Refusal(500, error.code, error.message);
  return new Refusal(500, 'internal', 'The server failed at this request. See logs/server.log in the home.');
}

export function errorResponse(error: unknown, log: Log): Response {
  const { status, code, message, headers } = refusalOf(error, log);
  return Response.json({ error: { code, message } }, { status, headers });
}
