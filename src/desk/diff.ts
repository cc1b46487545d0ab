import diff from 'microdiff';
import * as z from 'zod';

export const changeSchema = z.strictObject({
  path: z.string(),
  change: z.enum(['added', 'removed', 'changed']),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
});
export type Change = z.infer<typeof changeSchema>;

export function changesBetween(before: Record<string, unknown>, after: Record<string, unknown>): Change[] {
  return diff(before, after, { cyclesFix: false }).map((found): Change => {
    const path = found.path.join('.');
    if (found.type === 'CREATE') return { path, change: 'added', after: found.value };
    if (found.type === 'REMOVE') return { path, change: 'removed', before: found.oldValue };
    return { path, change: 'changed', before: found.oldValue, after: found.value };
  });
}
