import * as z from 'zod';

/** From the mildest to the strictest. */
export const VERDICTS = ['APPROVE', 'REDUCE', 'ESCALATE', 'REJECT', 'HALT'] as const;
export type Verdict = (typeof VERDICTS)[number];

export const reasonSchema = z.strictObject({ rule: z.string(), message: z.string() });
export type Reason = z.infer<typeof reasonSchema>;

export const strictest = (verdicts: Verdict[]): Verdict =>
  verdicts.reduce((a, b) => (VERDICTS.indexOf(b) > VERDICTS.indexOf(a) ? b : a), 'APPROVE');
