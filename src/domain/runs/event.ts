import * as z from 'zod';
import { sha256 } from '../digest.js';
import type { MarketId } from '../markets/types.js';

export const eventSchema = z.strictObject({
  event_id: z.uuidv7(),
  ts: z.iso.datetime({ offset: true }),
  event_type: z.string().regex(/^[A-Z_]+$/),
  correlation_id: z.string(),
  project_id: z.string(),
  agent: z.string(),
  payload: z.record(z.string(), z.unknown()),
  schema_version: z.literal('v2'),
  idempotency_key: z.string(),
});
export type EventEnvelope = z.infer<typeof eventSchema>;

/** Whose event it is. `runId` is the run's id, or that of a person's action such as a kill. */
export interface EventScope {
  runId: string;
  projectId: string;
  market: MarketId;
}

export interface EventDraft extends EventScope {
  type: string;
  agent: string;
  /** An event whose key is already in the log is dropped. */
  key: string;
  payload: object;
}

/** `detail` tells apart several events of one type in one run. */
export const draftEvent = (
  scope: EventScope,
  agent: string,
  type: string,
  payload: object,
  detail = '',
): EventDraft => ({
  runId: scope.runId,
  projectId: scope.projectId,
  market: scope.market,
  type,
  agent,
  key: [scope.runId, type, detail].filter((part) => part !== '').join(':'),
  payload,
});

export const GENESIS_HASH: string = '0'.repeat(64);

/** Each link covers the one before it and the envelope's stored text. */
export const chainHash = (previous: string, envelopeJson: string): string => sha256(`${previous}\n${envelopeJson}`);
