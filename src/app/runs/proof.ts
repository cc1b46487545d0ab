// Anyone who can reach Temporal can start a workflow or signal one. A proof shows that the sender can read the store.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { type Config, isSimulated } from '../../domain/config.js';
import type { IsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { type Account, accountIdOf } from '../../domain/portfolio/account.js';
import type { ApprovalSignal } from '../../ports/engine.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { latest, loadRun } from './journal.js';

const KEY = 'access:key';

async function keyOf({ store: { documents } }: Ports): Promise<string> {
  const stored = await documents.get<{ key: string }>(KEY);
  if (stored !== null) return stored.key;
  return documents.transact(async (access) => {
    const made = (await access.get<{ key: string }>(KEY)) ?? { key: randomBytes(32).toString('hex') };
    await access.set(KEY, made);
    return made.key;
  });
}

/** It holds for these terms alone, so it is no secret once it is in a history. */
const proofOf = async (ports: Ports, terms: unknown[]): Promise<string> =>
  createHmac('sha256', await keyOf(ports))
    .update(JSON.stringify(terms))
    .digest('hex');

type Answered = Pick<ApprovalSignal, 'decision' | 'digest' | 'by'> & { reason?: string | null };

export const answerProof = (ports: Ports, runId: string, { decision, digest, by, reason }: Answered): Promise<string> =>
  proofOf(ports, ['answer', runId, digest, decision, by, reason ?? null]);

export const startProof = (
  ports: Ports,
  runId: string,
  input: { asOf?: string; symbols?: string[] },
): Promise<string> => proofOf(ports, ['start', runId, input.asOf ?? null, input.symbols ?? []]);

export function isProof(given: string | undefined, wanted: string): boolean {
  const [one, other] = [Buffer.from(given ?? ''), Buffer.from(wanted)];
  return one.length === other.length && timingSafeEqual(one, other);
}

/** Nobody with a proof has started it or answered it. */
export const isUnclaimed = (stored: StoredRun): boolean =>
  stored.run.unproven === true && !latest(stored).working.answer?.by;

async function lastDayAllowed(ports: Ports, config: Config, { asOf, lastRunId }: Account): Promise<IsoDate> {
  const isAhead = lastRunId !== '' && isUnclaimed(await loadRun(ports, lastRunId));
  return isAhead ? asOf : marketOf(config).calendar.next(asOf);
}

/** An account never goes back. So runs with no proof may take it one day past its owner's last, or to the present. */
export async function refuseSkippedDays(
  ports: Ports,
  { config, asOf, decisionMs }: { config: Config; asOf: IsoDate; decisionMs?: number },
): Promise<void> {
  const { account } = await ports.store.ledger.read({ accountId: accountIdOf(config) });
  if (account === null || !isSimulated(config) || decisionMs !== undefined) return;
  const allowed = await lastDayAllowed(ports, config, account);
  if (asOf <= allowed) return;
  throw new InputError(
    `A run with no proof cannot take ${account.id} past ${allowed}. Start it with the input that "bullpen sign start ID --as-of ${asOf}" prints.`,
  );
}
