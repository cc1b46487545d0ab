import * as z from 'zod';
import { type Config, isInvented, isLiveData, isSimulated, placeOfData } from '../../domain/config.js';
import { type IsoDate, isIsoDate } from '../../domain/dates.js';
import { failBehind, InputError, UnavailableError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { accountFor } from '../../domain/portfolio/account.js';
import type { RunKind } from '../../domain/runs/nodes.js';
import { checkRunId, type RunRecord, refuseFork } from '../../domain/runs/record.js';
import { quoted, shorten } from '../../domain/text.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { underStable } from '../strategies/versions.js';
import { withClosures } from './closures.js';
import { createRun, loadRun } from './journal.js';
import { isProof, refuseSkippedDays, startProof } from './proof.js';

export const workflowInputSchema = z.strictObject({
  asOf: z.string().optional(),
  symbols: z.array(z.string()).max(1000).optional(),
  proof: z.string().optional(),
  /** Set by our own commands, which have entered the run in their store already. */
  storeId: z.string().optional(),
});

/** Retryable, so that on a shared Temporal the worker of the right store may yet take the task. */
export function refuseForeign({ store }: Ports, storeId: string | undefined): void {
  if (storeId === undefined || storeId === store.id) return;
  throw new UnavailableError(
    'foreign_store',
    'This run belongs to another store than the worker that took it. Give each home its own TEMPORAL_NAMESPACE.',
  );
}

const notFinalYet = (date: IsoDate): InputError =>
  new InputError(`The bars of ${date} are not final yet. Try again half an hour after the close.`);

/** The date to decide on: the one given, if its trading is over, or else the source's latest. */
export async function resolveAsOf(ports: Ports, config: Config, given: string | undefined): Promise<IsoDate> {
  if (given !== undefined && !isIsoDate(given)) {
    throw new InputError(`${quoted(given)} is not a date. Write it as YYYY-MM-DD, such as 2025-05-15.`);
  }
  const { latest } = await ports.sourceFor(config).catalog();
  const asOf = given ?? latest;
  const { calendar } = marketOf(config);
  const over =
    asOf <= calendar.dateAt(ports.nowMs()) && (!calendar.isOpen(asOf) || calendar.closeMs(asOf) <= ports.nowMs());
  if (!over) throw new InputError(`Trading on ${asOf} is not over yet. Pass a completed day with --as-of.`);
  if (isLiveData(config) && asOf > latest && calendar.isOpen(asOf)) throw notFinalYet(asOf);
  return asOf;
}

/** Spells symbols our way, and refuses them if the source has none. An unknown one among others is for the gate. */
export async function resolveSymbols(
  ports: Ports,
  { kind, config, asOf }: Pick<RunRecord, 'kind' | 'config' | 'asOf'>,
  texts: string[],
): Promise<string[]> {
  const symbols = [...new Set(texts.map((text) => parseSymbol(text, config.market)))];
  // A day's run has holdings to guard, whatever a vendor says of the symbols that were added to it.
  if (symbols.length === 0 || (kind === 'run' && isLiveData(config))) return symbols;
  const source = ports.sourceFor(config);
  const answers = await Promise.allSettled(symbols.map((symbol) => source.has(symbol, { from: asOf, to: asOf })));
  if (answers.some((answer) => answer.status === 'fulfilled' && answer.value)) return symbols;
  const failure = answers.find((answer) => answer.status === 'rejected');
  // A real broker has prices of its own, so a vendor that is down must not keep its owner from selling.
  if (failure?.reason instanceof UnavailableError && kind === 'order' && !isSimulated(config)) return symbols;
  if (failure !== undefined) throw failure.reason;
  const some = (await source.catalog()).universe.slice(0, 3).map((instrument) => instrument.symbol);
  const cure = isLiveData(config) ? 'Check the spelling' : 'Pass --source yahoo or --data with a folder that has them';
  throw new InputError(
    `There are no bars for ${shorten(symbols.join(', '), 80)} in ${placeOfData(config)}. ${cure}, or try ${some.join(', ')}.`,
  );
}

type Pinned = Pick<RunRecord, 'config' | 'asOf' | 'session' | 'decisionMs'>;

/** Asks a real broker which account the keys open and what day it is. `asOf` is then the latest that is over. */
export async function meetBroker(ports: Ports, given: Config): Promise<Required<Pinned>> {
  const broker = ports.brokerFor(given, ports.nowMs);
  const config = { ...given, broker: { ...given.broker, account: await broker.identify() } };
  const { previous, session, closesAtMs, nowMs } = await broker.clock();
  const endMs = ports.nowMs() + closesAtMs - nowMs;
  return { config, asOf: previous, session: { date: session, endMs }, decisionMs: nowMs };
}

export function refuseSampleAtBroker(config: Config): void {
  if (isSimulated(config) || !isInvented(config)) return;
  throw new InputError(
    `The sample market is invented, so it cannot trade at ${config.broker.kind}. Set data.source or pass --data.`,
  );
}

export async function refuseOldData(ports: Ports, { config, asOf }: Pinned): Promise<void> {
  const { latest } = await ports.sourceFor(config).catalog();
  if (latest >= asOf) return;
  if (isLiveData(config)) throw notFinalYet(asOf);
  throw new InputError(
    `A real broker trades on the latest completed day, ${asOf}, and the data ends on ${latest}. Bring it up to date.`,
  );
}

/** What a new run fixes about its account and its time. A real broker trades only on the latest completed day. */
export async function pinAccount(ports: Ports, kind: RunKind, config: Config, asOf: IsoDate): Promise<Pinned> {
  const isPresent = isLiveData(config) && asOf === (await ports.sourceFor(config).catalog()).latest;
  const decisionMs = isPresent ? ports.nowMs() : undefined;
  if (isSimulated(config)) return { config, asOf, decisionMs };
  if (kind === 'analyze') {
    const account =
      accountFor(config, await ports.store.ledger.accounts())
        ?.id.split('/')
        .at(-1) ?? config.broker.account;
    return { config: { ...config, broker: { ...config.broker, account } }, asOf, decisionMs };
  }
  refuseSampleAtBroker(config);
  const met = await meetBroker(ports, config);
  if (met.asOf === asOf) return met;
  await refuseOldData(ports, met);
  throw new InputError(
    `A real broker trades on the latest completed day, which is ${met.asOf}, not ${asOf}. Pass --as-of ${met.asOf}, or use "bullpen analyze".`,
  );
}

/** Finds the run behind a workflow. One that was started with Temporal's own tools gets the worker's settings. */
export async function openRun(ports: Ports, defaults: () => Settings, runId: string, raw: unknown): Promise<StoredRun> {
  const { data: input, error } = workflowInputSchema.safeParse(raw);
  if (input === undefined) {
    throw new InputError(
      `The workflow's input is wrong (${error.issues[0]?.message}). Pass {"asOf": "2025-05-15"} or {}.`,
    );
  }
  refuseForeign(ports, input.storeId);
  if ((await ports.store.runs.load(checkRunId(runId))) === null) {
    // Our commands enter a run first. Made anew, a lost manual order would become a whole day's run.
    if (input.storeId !== undefined) failBehind(`run ${runId}`);
    const given = defaults();
    const asking = { asOf: input.asOf, joinRedis: (): Promise<void> => Promise.resolve() };
    const settings = { ...given, config: await withClosures(ports, given.config, asking) };
    const asOf = await resolveAsOf(ports, settings.config, input.asOf);
    const symbols = await resolveSymbols(ports, { kind: 'run', config: settings.config, asOf }, input.symbols ?? []);
    const pinned = await pinAccount(ports, 'run', settings.config, asOf);
    const isProven = given.config.server.trustTemporal || isProof(input.proof, await startProof(ports, runId, input));
    if (!isProven && input.proof !== undefined) {
      throw new InputError(
        `The proof is not for this workflow id and input. Print one with "bullpen sign start ${runId}".`,
      );
    }
    if (!isProven) await refuseSkippedDays(ports, pinned);
    await ports.copies?.refresh(null, settings.config.data.path);
    await createRun(ports, {
      ...(await underStable(ports, { ...settings, ...pinned })),
      runId,
      kind: 'run',
      symbols: symbols.sort(),
      order: null,
      ...(!isProven && { unproven: true }),
    });
  }
  const stored = await loadRun(ports, runId);
  refuseFork(stored.run);
  const { asOf, market, symbols } = stored.run;
  if ((input.asOf ?? asOf) !== asOf) {
    throw new InputError(`Run ${runId} is for ${asOf}. Start ${input.asOf} under another workflow id.`);
  }
  const asked = new Set(input.symbols?.map((text) => parseSymbol(text, market)) ?? symbols);
  if (asked.size !== symbols.length || !symbols.every((symbol) => asked.has(symbol))) {
    throw new InputError(`Run ${runId} has other symbols (${symbols.join(', ') || 'none'}). Use another workflow id.`);
  }
  return stored;
}
