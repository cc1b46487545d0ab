// A strategy's part in a run: which data it needs, whether it decides today, and what it then trades.
import type { Config } from '../../domain/config.js';
import { barAt } from '../../domain/data/series.js';
import type { Listing, Snapshot } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { failInvariant } from '../../domain/errors.js';
import { dec, fractionOf, greatest, ZERO } from '../../domain/money.js';
import { causeOf } from '../../domain/plugins/plugin.js';
import { type Account, paidInOf, worth } from '../../domain/portfolio/account.js';
import { isOurs, otherOwner, type RiskView } from '../../domain/portfolio/risk-view.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { PipelineState, Update } from '../../domain/runs/state.js';
import { type StrategySettings, weightsStrategyOf } from '../../domain/strategies/config.js';
import type { Targets } from '../../domain/strategies/release.js';
import { investable, reachTargets } from '../../domain/strategies/targets.js';
import { BUILT_IN, endsPeriod, type Prepared, periodOf, prepare, weightsOn } from '../../domain/strategies/weights.js';
import { shorten } from '../../domain/text.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { NodeContext } from '../runs/context.js';

export const STRATEGY_FAILED = 'strategy_failed';
/** In trading days. A period's end that was missed by less than `late` is still decided on its own close. */
const DAYS = { late: 20, waiting: 5, delisted: 10 };

/** Undefined for `team`, and for any run but the day's own. */
export const rebalancingOf = ({ kind, config }: RunRecord): StrategySettings | undefined =>
  kind === 'run' ? weightsStrategyOf(config) : undefined;

/** The strategy of these settings, or what is wrong with it. Undefined for `team`. */
export async function loadPrepared(
  ports: Ports,
  { config, plugins = [] }: Pick<Settings, 'config' | 'plugins'>,
): Promise<Prepared | string | undefined> {
  const settings = weightsStrategyOf(config);
  if (settings === undefined) return undefined;
  try {
    const strategy = BUILT_IN[settings.use] ?? (await ports.plugins.load(plugins)).strategy;
    if (strategy === undefined) throw new Error('its file must export by default { name, weights }');
    return prepare(strategy, settings, config.market);
  } catch (error) {
    return failure(settings.use, error);
  }
}

const failure = (name: string, error: unknown): string => `The strategy ${name} failed: ${causeOf(error)}.`;

/** What to load for a decision on `asOf`. Every source gives at least the usual window before `from`. */
export function dataNeeds(
  prepared: Prepared | string | undefined,
  { strategy }: Config,
  asOf: IsoDate,
): { named: string[]; extra: string[]; bars: number; from: IsoDate } {
  const extra = strategy?.rest ? [strategy.rest] : [];
  if (typeof prepared !== 'object') return { named: [], extra, bars: 0, from: asOf };
  const bars = prepared.history + DAYS.late;
  const from = dateOf(dayOf(asOf) - Math.ceil(Math.max(bars - 300, 0) * 1.55));
  return { named: prepared.named, extra, bars, from };
}

const slotOf = ({ trial }: RunRecord): 'stable' | 'canary' => (trial?.role === 'canary' ? 'canary' : 'stable');

/** The close to decide on, or undefined if no rebalance is due. */
function dueDate({ run: { asOf, config }, market: { calendar } }: NodeContext, last: Targets): IsoDate | undefined {
  if (last.date === '') return asOf;
  const since = calendar.between(last.date, asOf).slice(1);
  const end = since.findLastIndex((date) => endsPeriod(calendar, date, periodOf(config.strategy)));
  return end < 0 ? undefined : since.length - end > DAYS.late ? asOf : since[end];
}

/** Excluded for a fault in its data, and neither yet to be listed nor delisted. */
function isFaulty({ excluded, series }: Listing, { run, market }: NodeContext): boolean {
  const last = barAt(series, -1)?.date;
  if (excluded === null) return false;
  if (last === undefined) return !excluded.startsWith('No usable bar up to');
  return market.calendar.between(last, run.asOf).length <= DAYS.delisted;
}

/** New targets if they are due and can be had. Otherwise the last ones, which say why if they are overdue. */
async function decide(
  context: NodeContext,
  snapshot: Snapshot,
  book: RiskView,
  last: Targets,
): Promise<[Targets, code?: string]> {
  const { ports, run, state, market } = context;
  const date = dueDate(context, last);
  if (date === undefined) return [last];
  const since = last.overdue?.since ?? run.asOf;
  const overdue = (message: string, code: string): [Targets, string] => [
    { ...last, open: {}, overdue: { since, message } },
    code,
  ];
  const prepared = (await loadPrepared(ports, run)) ?? failInvariant('team has no weights');
  if (typeof prepared === 'string') return overdue(prepared, STRATEGY_FAILED);

  const [equity, held] = [investable(book), book.holdings.filter(isOurs)];
  const present = held.map((one) => [one.symbol, equity.gt(0) ? fractionOf(worth(one), equity) : 0]);
  const portfolio = { equity: equity.toString(), weights: Object.fromEntries(present) };
  const { named, extra } = dataNeeds(prepared, run.config, run.asOf);
  const faultIn = (symbols: string[]): string | undefined => {
    if (market.calendar.between(since, run.asOf).length > DAYS.waiting) return undefined;
    const faulty = symbols
      .flatMap((symbol) => snapshot.listings.get(symbol) ?? [])
      .find((one) => isFaulty(one, context));
    return (
      faulty &&
      `The rebalance waits up to ${DAYS.waiting} trading days for ${faulty.symbol}. ${shorten(faulty.excluded ?? '', 300)}`
    );
  };
  try {
    const before = faultIn([...named, ...extra, ...held.map(({ symbol }) => symbol)]);
    const weights = before ? {} : weightsOn(prepared, snapshot, { date, universe: state.universe, portfolio });
    const fault = before ?? faultIn(Object.keys(weights));
    return fault ? overdue(fault, 'rebalance_waits') : [{ version: run.strategyVersion, date, weights, open: {} }];
  } catch (error) {
    return overdue(failure(prepared.strategy.name, error), STRATEGY_FAILED);
  }
}

/** The run's proposals, and the targets as they stand after it. It writes nothing. */
export async function rebalance(
  context: NodeContext,
  snapshot: Snapshot,
  book: RiskView,
  leaving: string[],
): Promise<Update> {
  const { run } = context;
  const { config, strategyVersion: version } = run;
  const { newMoney: paidIn = '0', ...stored } = book.targets?.[slotOf(run)] ?? {
    version: '',
    date: '',
    weights: {},
    open: {},
  };
  const last = stored.version === version ? stored : { version, date: '', weights: {}, open: {} };
  const [targets, code] = await decide(context, snapshot, book, last);
  if (targets.overdue && code) return { proposals: [], targets, errors: [{ code, message: targets.overdue.message }] };

  const isNew = targets !== last;
  const newMoney = isNew ? ZERO : greatest(ZERO, dec(paidIn));
  const share = book.canary?.version === version ? book.canary.budget : 1;
  const mayTrade = (symbol: string): boolean =>
    !leaving.includes(symbol) &&
    otherOwner(book, version, { symbol, sector: snapshot.listings.get(symbol)?.sector ?? null }) === null;
  const equity = (config.capital === null ? investable(book).minus(newMoney) : investable(book)).times(share);
  const name = nameOf(config);
  const { proposals, open } = reachTargets({
    name,
    targets,
    isNew,
    equity,
    newMoney,
    book,
    snapshot,
    config,
    mayTrade,
  });
  return { proposals, targets: { ...targets, open } };
}

const nameOf = ({ strategy }: Config): string => strategy?.use.split(/[\\/]/).at(-1) ?? 'team';

/**
 * Puts a run's targets on its account. What the reviewers cut is not finished later, and neither is any of a plan that
 * a person has rejected.
 */
export async function keepTargets(
  ports: Ports,
  run: RunRecord,
  { targets, decision, answer }: PipelineState,
): Promise<void> {
  if (targets === undefined || (run.unproven && answer?.decision !== 'approve')) return;
  const cut = (decision?.decisions ?? []).filter(({ reasons }) => reasons.some(({ rule }) => rule.startsWith('model')));
  const isOpen = ([symbol]: [string, unknown]): boolean =>
    answer?.decision !== 'reject' && !cut.some((one) => one.symbol === symbol);
  const open = Object.fromEntries(Object.entries(targets.open).filter(isOpen));
  const slot = slotOf(run);
  const changed = (account: Account): Account => {
    const was = account.targets?.[slot];
    const paidIn =
      was?.date === targets.date && was.version === targets.version ? was.paidIn : paidInOf(account).toString();
    return { ...account, targets: { ...account.targets, [slot]: { ...targets, open, paidIn } } };
  };
  await ports.store.ledger.transact({ accountId: run.accountId }, ({ account }) => ({
    account: account?.asOf === run.asOf ? changed(account) : undefined,
    result: null,
  }));
}
