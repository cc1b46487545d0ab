import { ConflictError, failInvariant } from '../../domain/errors.js';
import { type Retention, retentionSchema } from '../../domain/retention.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { Pruned } from '../../ports/index.js';
import type { AppContext } from '../context.js';
import { randomId } from '../random-id.js';

export interface PruneRequest {
  /** Days, in place of the policy's for checkpoints, snapshots and transcripts. */
  olderThan?: number;
  includeTraded?: boolean;
  caches?: boolean;
  compact?: boolean;
  dryRun?: boolean;
}

export interface PruneResult extends Pruned {
  dryRun: boolean;
  policy: Retention;
  bytes: number;
}

/** Cached headlines are left out: no vendor gives the old ones again. */
const CACHES = ['backtest-answer/%', 'sweep-trial/%', 'live:%:bars:%', 'live:%:filings:%'];

async function refuseIfBusy({ ports, services }: AppContext): Promise<void> {
  const open = await ports.store.ledger.orders({ unended: true });
  if (open.length === 0 && (await services.status()) === null) return;
  throw new ConflictError(
    '--compact can lock the store, and a kill would have to wait. Let every order end and run "bullpen down", or leave it out.',
  );
}

/** Applies the retention policy to the whole store, and says so in the log. */
export async function prune(app: AppContext, request: PruneRequest): Promise<PruneResult> {
  const { olderThan: days, dryRun = false } = request;
  const { store, nowMs } = app.ports;
  const pruner = store.pruner ?? failInvariant('this store cannot be pruned');
  const { retention, project, market } = app.settings().config;
  const policy = {
    ...(retention ?? retentionSchema.parse({})),
    ...(days !== undefined && { snapshotDays: days, transcriptDays: days, checkpointDays: days }),
    ...(request.includeTraded && { tradedDays: 0 }),
  };
  const compacts = request.compact && !dryRun;
  if (compacts) await refuseIfBusy(app);

  const pruned = await pruner.prune({ policy, nowMs: nowMs(), caches: request.caches ? CACHES : [], dryRun });
  const bytes = Object.values(pruned.removed).reduce((all, part) => all + part.bytes, 0);
  if (!dryRun && pruned.runs + bytes > 0) {
    const scope = { runId: `prune-${randomId()}`, projectId: project, market };
    await store.events.append([draftEvent(scope, 'desk', 'PRUNED', { policy, ...pruned, bytes })]);
  }
  if (compacts) await pruner.compact();
  return { dryRun, policy, ...pruned, bytes };
}
