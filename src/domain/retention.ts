import * as z from 'zod';

const days = z.int().min(0).max(36_500);

/** Days from a run's start. */
export const retentionSchema = z.strictObject({
  snapshotDays: days.default(90),
  transcriptDays: days.default(90),
  checkpointDays: days.default(365),
  /** Nothing goes sooner of a run that sent an order. */
  tradedDays: days.default(2557),
});
export type Retention = z.output<typeof retentionSchema>;

export const PARTS = ['checkpoints', 'snapshots', 'transcripts'] as const;
export type Part = (typeof PARTS)[number];

export const prunedNote = (parts: Part[]): string =>
  `This run's ${new Intl.ListFormat('en-GB').format(parts)} were pruned. Its decisions, orders and events are kept.`;
