import { CHECKS } from '../risk/checks.js';
import { TRIGGERS } from '../risk/escalation.js';
import { SIZE_LIMITS } from '../risk/size-limits.js';
import { STAGE_NAMES } from '../runs/nodes.js';
import { ROLES } from '../team/config.js';
import { UNLOADED } from './plugin.js';

/** Agents as the terminal names them, and the reasons that are given outside the tables of rules. */
const OTHERS = `quant sector debate desk constructor vote manual target exit broker cancelled kill-switch stale-plan
  run-ended not-approved daily-loss drawdown stop-loss trailing-stop take-profit concentration unprotected
  review-failed model-pass model-halve model-veto`.split(/\s+/);

const BUILT_IN = new Set<string>([
  ...STAGE_NAMES,
  ...ROLES,
  ...Object.keys({ ...CHECKS, ...SIZE_LIMITS, ...TRIGGERS }),
  ...OTHERS,
  UNLOADED,
]);

/** Why a plug-in may not have this name, or nothing. The record must show whose each vote and verdict is. */
export function nameFault(name: string, taken: ReadonlySet<string>): string | undefined {
  if (!/^[a-z][a-z0-9_-]{0,39}$/.test(name)) {
    return 'is not up to 40 lower-case letters, digits, dashes or underscores, a letter first';
  }
  if (BUILT_IN.has(name)) return 'belongs to a built-in agent or rule';
  return taken.has(name) ? 'is used twice' : undefined;
}
