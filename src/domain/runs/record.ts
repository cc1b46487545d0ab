import * as z from 'zod';
import type { Config } from '../config.js';
import type { IsoDate } from '../dates.js';
import { InputError } from '../errors.js';
import type { Side } from '../markets/types.js';
import type { PluginFile } from '../plugins/plugin.js';
import type { Part } from '../retention.js';
import type { TrialRole } from '../strategies/release.js';
import type { Role } from '../team/config.js';
import { quoted } from '../text.js';
import type { RunStatus } from './checkpoint.js';
import type { EventScope } from './event.js';
import { isMaintenanceRun, NODE_NAMES, type NodeName, type RunKind } from './nodes.js';
import type { Outcome } from './state.js';

/** Shares that a person holds somewhere else. `cost` is of all of them; null when it is not known. */
export interface OwnHolding {
  symbol: string;
  quantity: number;
  cost: string | null;
}

export interface RunRequest {
  kind: RunKind;
  /** An analysis with these takes them in place of the account. */
  holdings?: OwnHolding[];
  /** Added to the watchlist, or all that is analysed. */
  symbols: string[];
  order: { side: Side; symbol: string; quantity: number } | null;
}

/** Where a fork comes from, and what it changed. */
export const forkOriginSchema = z.strictObject({
  runId: z.string(),
  from: z.enum(NODE_NAMES),
  /** The nodes that ran again. The others' results are the original's. */
  reran: z.array(z.enum(NODE_NAMES)),
  changes: z.array(z.strictObject({ key: z.string(), before: z.unknown(), after: z.unknown() })),
  /** The views that were set by hand. */
  signals: z.array(
    z.strictObject({ agent: z.string(), symbol: z.string(), signal: z.number(), confidence: z.number() }),
  ),
});
export type ForkOrigin = z.infer<typeof forkOriginSchema>;

/** What is fixed when a run begins. */
export interface RunRecord extends EventScope, RunRequest {
  threadId: string;
  accountId: string;
  asOf: IsoDate;
  /** With a real broker: the trading day that its orders are for, and that day's close on our clock. */
  session?: { date: IsoDate; endMs: number };
  /** The run's start, at a real broker or on the latest day of a live source. Absent: the close of `asOf`. */
  decisionMs?: number;
  config: Config;
  /** Read again at sending, for limits that have been tightened since. */
  configPath: string;
  /** The text of the prompts that the user has replaced. */
  prompts: Partial<Record<Role, string>>;
  /** Absent means none. */
  plugins?: PluginFile[];
  strategyVersion: string;
  /** The program that began it. */
  build: string;
  /** Set when it tries a version beside the stable one. */
  trial?: { role: TrialRole; id: string };
  forkOf?: ForkOrigin;
  /** A breakpoint. */
  pauseBefore?: NodeName;
  /** It was started in Temporal by someone who showed no proof. */
  unproven?: true;
  createdAtMs: number;
  /** The one thing that is added later: what `prune` has removed. */
  pruned?: Part[];
}

export interface RunSummary {
  run: RunRecord;
  status: RunStatus;
  outcome: Outcome | null;
}

const MAX_ID_LENGTH = 120;

export function checkRunId(id: string): string {
  if (id.length > MAX_ID_LENGTH) {
    throw new InputError(`The run id is ${id.length} characters long. Use at most ${MAX_ID_LENGTH}.`);
  }
  if (/^[A-Za-z0-9][\w.:@+-]*$/.test(id)) return id;
  throw new InputError(
    `${quoted(id)} cannot be a run id. Use letters, digits and . _ - : @ +, a letter or digit first.`,
  );
}

/** A fork is hosted only by its own loop. Everything that can trade calls this first. */
export function refuseFork({ kind, runId }: RunRecord): void {
  if (kind === 'fork')
    throw new InputError(`Run ${runId} is a fork, and a fork never trades. Start a run under another id.`);
}

export function goalOf({ kind, symbols, order, market, asOf, forkOf }: RunRecord): string {
  if (forkOf !== undefined) return `fork ${forkOf.runId} from ${forkOf.from}`;
  if (isMaintenanceRun(kind)) return `${kind} the account`;
  if (order !== null) return `${order.side} ${order.quantity} ${order.symbol} as of ${asOf}`;
  return kind === 'analyze'
    ? `analyse ${symbols.join(', ')} as of ${asOf}`
    : `trade the ${market} market as of ${asOf}`;
}
