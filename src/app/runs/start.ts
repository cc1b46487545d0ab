import { type Config, isInvented, isLiveData, isSimulated } from '../../domain/config.js';
import { BullpenError, InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Side } from '../../domain/markets/types.js';
import type { Plugins } from '../../domain/plugins/plugin.js';
import { accountFamilyOf, accountIdOf, tooEarly } from '../../domain/portfolio/account.js';
import { type NodeName, nodesOf, type RunKind } from '../../domain/runs/nodes.js';
import { checkRunId, type RunRecord, type RunRequest } from '../../domain/runs/record.js';
import { plural } from '../../domain/text.js';
import type { Interest, Ports, Settings } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { NO_REDIS } from '../kill-switch/flag.js';
import { randomId } from '../random-id.js';
import { underStable } from '../strategies/versions.js';
import { withClosures } from './closures.js';
import { createRun } from './journal.js';
import { pinAccount, refuseSampleAtBroker, resolveAsOf, resolveSymbols } from './opening.js';
import { isUnclaimed } from './proof.js';

/** What it takes to start a run, in a command or in a worker. */
export interface Starter {
  ports: Ports;
  settings(interest?: Interest): Settings;
  joinRedis(): Promise<void>;
  hasRedis(): Promise<boolean>;
}

export interface StartRequest {
  kind: RunKind;
  id?: string;
  asOf?: string;
  symbols?: string[];
  /** The day's run will do, whichever symbols were added to it. */
  anySymbols?: boolean;
  pauseBefore?: NodeName;
  holdings?: RunRequest['holdings'];
  order?: { side: Side; symbol: string; quantity: number };
}

export interface Started {
  runId: string;
  /** The id was known: its run is resumed, or its result returned. */
  known: boolean;
  /** It runs the account's pinned version, which is not the config file's. */
  pinned?: boolean;
}

type Terms = RunRequest & { asOf: string; config: Config };

export function defaultId({ kind, order, config, asOf }: Omit<Terms, 'symbols'>): string {
  const day = [config.project, config.market, ...(isInvented(config) ? ['sample'] : []), asOf];
  if (order !== null) return [...day, order.side, order.symbol, order.quantity].join('-');
  return [...day, ...(kind === 'analyze' ? ['analysis', randomId()] : [])].join('-');
}

/** Other settings may differ: a run keeps the config that it began with. */
function refuseIfOther(run: RunRecord, asked: Terms): void {
  const described = ({ kind, order, symbols, asOf, config }: Terms): Record<string, string> => ({
    command: order === null ? kind : `order ${order.side} ${order.symbol} ${order.quantity}`,
    date: asOf,
    symbols: symbols.join(',') || 'none',
    account: accountFamilyOf(config),
    data: config.data.path ?? config.data.source,
  });
  const [was, now] = [described(run), described(asked)];
  const what = Object.keys(was).find((key) => was[key] !== now[key]);
  if (what === undefined) return;
  throw new InputError(`Run ${run.runId} exists with ${what} ${was[what]}, not ${now[what]}. Pass another --id.`);
}

/** A run that came to nothing may be tried again. One that claimed an order never is. */
async function cameToNothing({ ports }: Starter, { run, steps }: StoredRun): Promise<boolean> {
  const last = steps.at(-1);
  if (last?.key !== 'end' || !(last.head.status === 'failed' || last.update.outcome === 'halted')) return false;
  return (await ports.store.ledger.orders({ runId: run.runId })).every(
    ({ claimedAtMs, purpose }) => claimedAtMs === null || purpose === 'stop',
  );
}

async function currentAttempt(starter: Starter, base: string): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    const runId = attempt === 1 ? base : `${base}-retry-${attempt - 1}`;
    const stored = await starter.ports.store.runs.load(runId);
    if (stored === null || !(isUnclaimed(stored) || (await cameToNothing(starter, stored)))) return runId;
  }
}

/** The record must show whose each vote is. */
function refuseNamesakes({ outside }: Config, { analysts }: Plugins): void {
  const twin = outside?.agents.find(({ name }) => analysts.some((analyst) => analyst.name === name));
  if (twin) throw new InputError(`A plug-in and a remote agent are both named ${twin.name}. Rename one.`);
}

/** Said before a run begins: its claims would find out only once the market is open. */
export async function requireRedis(starter: Starter, config: Config): Promise<void> {
  if (isSimulated(config) || (await starter.hasRedis())) return;
  throw new BullpenError('no_redis', NO_REDIS);
}

/** Checks a request against the settings and the data, and writes nothing. */
export async function termsOf(starter: Starter, request: StartRequest): Promise<Terms & Settings> {
  const { ports } = starter;
  const named = request.id === undefined ? null : await ports.store.runs.load(checkRunId(request.id));
  const settings = starter.settings(request.kind === 'analyze' ? { symbols: request.symbols ?? [] } : undefined);
  if (request.pauseBefore && !nodesOf(request.kind).includes(request.pauseBefore)) {
    throw new InputError(
      `"bullpen ${request.kind}" never reaches ${request.pauseBefore}. Pause before an earlier node.`,
    );
  }
  if (request.kind !== 'analyze') refuseSampleAtBroker(settings.config);
  const given = request.asOf ?? named?.run.asOf;
  const joinRedis = request.kind === 'analyze' ? undefined : (): Promise<void> => starter.joinRedis();
  const config = await withClosures(ports, settings.config, { asOf: given, joinRedis });
  const asOf = await resolveAsOf(ports, config, given);
  const day = { kind: request.kind, config, asOf };
  const symbols = await resolveSymbols(ports, day, request.symbols ?? []);
  if (request.kind === 'analyze' && symbols.length === 0) {
    throw new InputError('No symbol was given. Name at least one to analyse.');
  }
  const [symbol] = await resolveSymbols(ports, day, request.order ? [request.order.symbol] : []);
  const order = request.order && symbol !== undefined ? { ...request.order, symbol } : null;
  return {
    ...settings,
    config,
    kind: request.kind,
    symbols: request.kind === 'run' ? symbols.sort() : symbols,
    order,
    asOf,
    ...(request.holdings && { holdings: request.holdings }),
  };
}

export interface Skip {
  /** The first trading day that the account has not had. */
  next: string;
  days: number;
}

/** What a paper account would pass over for good on its way to a day in history. Null for the market's latest day. */
export async function skipTo(ports: Ports, { config, asOf }: Pick<Terms, 'config' | 'asOf'>): Promise<Skip | null> {
  const { calendar } = marketOf(config);
  const { account } = await ports.store.ledger.read({ accountId: accountIdOf(config) });
  if (!account?.asOf || !isSimulated(config) || asOf >= calendar.previous(calendar.dateAt(ports.nowMs()))) return null;
  const next = calendar.next(account.asOf);
  return next < asOf ? { next, days: calendar.between(next, asOf).filter((day) => day < asOf).length } : null;
}

export const skipWarning = ({ next, days }: Skip, asOf: string): string =>
  `The account's next day is ${next}. Going to ${asOf} skips ${plural(days, 'trading day')} for good.`;

/** Checks a request and enters its run in the store. */
export async function startRun(starter: Starter, request: StartRequest): Promise<Started> {
  const { ports } = starter;
  const { runs, ledger } = ports.store;
  const terms = await termsOf(starter, request);

  const runId = request.id ?? (await currentAttempt(starter, defaultId(terms)));
  if ((await runs.load(runId)) === null) {
    if (!isSimulated(terms.config)) await starter.joinRedis();
    const pinned = await pinAccount(ports, request.kind, terms.config, terms.asOf);
    const { config, asOf } = pinned;
    const trades = request.kind !== 'analyze' && marketOf(config).calendar.isOpen(asOf);
    const refusal = trades
      ? tooEarly((await ledger.read({ accountId: accountIdOf(config) })).account, asOf)
      : undefined;
    if (refusal !== undefined) throw new InputError(refusal);
    const skip = trades && request.asOf === undefined && !isLiveData(config) ? await skipTo(ports, pinned) : null;
    if (skip) throw new InputError(`${skipWarning(skip, asOf)} Choose with --as-of ${skip.next} or --as-of ${asOf}.`);
    const asked = { ...terms, ...pinned };
    const settled = request.kind === 'analyze' ? asked : await underStable(ports, asked);
    // Only a new run is refused: one that has begun may have exits to finish.
    refuseNamesakes(settled.config, await ports.plugins.load(settled.plugins ?? []));
    if (trades) await requireRedis(starter, config);
    // A worker's own config file may be an old one, which must not loosen the limits that a person has set.
    await ports.copies?.refresh(ports.engine === null ? terms.path : null, settled.config.data.path);
    if (await createRun(ports, { ...settled, runId, pauseBefore: request.pauseBefore }))
      return { runId, known: false, ...(settled !== asked && { pinned: true }) };
  }
  const existing = await runs.load(runId);
  if (existing !== null)
    refuseIfOther(existing.run, request.anySymbols ? { ...terms, symbols: existing.run.symbols } : terms);
  if (request.pauseBefore && request.pauseBefore !== existing?.run.pauseBefore) {
    throw new InputError(`Run ${runId} began without that breakpoint. Pass another --id, or use "bullpen fork".`);
  }
  return { runId, known: true };
}
