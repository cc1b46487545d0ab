import { isLiveData, isSimulated, openingCash } from '../../domain/config.js';
import { arrivingIn } from '../../domain/data/actions.js';
import type { Snapshot } from '../../domain/data/types.js';
import { InputError } from '../../domain/errors.js';
import { dec, priceOf } from '../../domain/money.js';
import { type Order, plannedOrder } from '../../domain/orders/order.js';
import { isEnded, isInFlight } from '../../domain/orders/states.js';
import { type Account, newAccount, tooEarly } from '../../domain/portfolio/account.js';
import type { Stopped } from '../../domain/portfolio/paper-events.js';
import type { Statement } from '../../domain/portfolio/reconcile.js';
import { totalReturnOf } from '../../domain/portfolio/returns.js';
import { riskViewOf } from '../../domain/portfolio/risk-view.js';
import { actionsInData, type Prices, valueAccount } from '../../domain/portfolio/valuation.js';
import { haltedIfDue } from '../../domain/risk/checks.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { LedgerChange, LedgerState } from '../../ports/store.js';
import { cancelBuys, cancelOrder } from '../orders/cancel.js';
import { stalePlan } from '../orders/lifecycle.js';
import { orderEvent } from '../orders/records.js';
import type { RunContext, Sensed } from '../runs/context.js';
import { underStable } from '../strategies/versions.js';
import { catchUp, compare, type Readings, readBroker } from './reconcile.js';

/** What values the holdings. A real broker's `statement` stands in where the bars lack a price or contradict it. */
export async function pricesFor(
  ctx: RunContext,
  { account, orders }: Pick<LedgerState, 'account' | 'orders'>,
  snapshot: Snapshot,
  statement?: Statement,
): Promise<Prices> {
  const { ports, run, broker, market } = ctx;
  const source = ports.sourceFor(run.config);
  const range = { from: account?.asOf || snapshot.asOf, to: snapshot.asOf };
  const pending = (account?.pending ?? []).map(({ symbol }) => symbol);
  const held = [...Object.keys({ ...account?.positions, ...account?.closedOut }), ...pending];
  const own = held.length === 0 ? [] : [...(await source.histories([...new Set(held)], range))];
  const arriving = arrivingIn(own.map(([, history]) => history));
  const quoted = (statement?.positions ?? []).map(({ symbol, price }) => [symbol, price]);
  return {
    snapshot,
    histories: new Map(arriving.length === 0 ? own : [...(await source.histories(arriving, range)), ...own]),
    // A fault elsewhere in the data must not keep the holdings from being valued.
    latest:
      held.length === 0
        ? snapshot.asOf
        : await source.catalog().then(
            ({ latest }) => latest,
            () => range.from,
          ),
    isLive: isLiveData(run.config),
    atBroker: broker.simulated && isSimulated(run.config) ? null : Object.fromEntries(quoted),
    rates: broker.simulated && run.config.broker.interest ? ((await source.rates?.(range)) ?? []) : [],
    ordered: orders.filter(({ status }) => isInFlight(status)).map(({ symbol }) => symbol),
    market,
    config:
      run.trial?.role === 'canary' ? (await underStable(ports, { ...run, path: run.configPath })).config : run.config,
    nowMs: ctx.nowMs(),
  };
}

/** A review of a list of holdings has no books. */
export const ledgerFor = async ({ ports, run }: RunContext): Promise<Pick<LedgerState, 'account' | 'orders'>> =>
  run.holdings ? { account: null, orders: [] } : ports.store.ledger.read({ accountId: run.accountId });

/** An account that holds nothing but a person's own shares, at the snapshot's closes. */
function holdingOnly({ run }: RunContext, snapshot: Snapshot): Account {
  const foreign = (run.holdings ?? []).flatMap(({ symbol, quantity }) => {
    const { series, sector = null, type } = snapshot.listings.get(symbol) ?? {};
    const close = series?.close.at(-1);
    return close ? [[symbol, { quantity, price: priceOf(close).toString(), sector, ...(type && { type }) }]] : [];
  });
  return { ...newAccount(run.config, run.asOf, '0'), foreign: Object.fromEntries(foreign) };
}

/** The account as it would stand on the run's date, written nowhere. One that is past that date knows too much. */
export async function projectAccount(ctx: RunContext, snapshot: Snapshot): Promise<Sensed> {
  const { config, asOf, holdings } = ctx.run;
  const stored = await ledgerFor(ctx);
  const usable = tooEarly(stored.account, asOf) === undefined ? stored.account : null;
  const empty = holdings ? holdingOnly(ctx, snapshot) : newAccount(config, asOf, dec(openingCash(config)).toString());
  const [start, orders] = usable ? [usable, stored.orders] : [empty, []];
  const { account, unprotected } = valueAccount(start, await pricesFor(ctx, { account: start, orders }, snapshot));
  const book = riskViewOf(account, orders, ctx.nowMs(), config.capital);
  return { account, unprotected, book: usable === stored.account ? book : { ...book, isStandIn: true } };
}

function refuseIfEarly({ run }: RunContext, account: Account | null): void {
  const refusal = tooEarly(account, run.asOf);
  if (refusal !== undefined) throw new InputError(refusal);
}

/** The ledger once orders have been followed, and those whose day passed without the broker having them are ended. */
async function caughtUp(ctx: RunContext): Promise<LedgerState> {
  const { asOf, accountId } = ctx.run;
  const read = (): Promise<LedgerState> => ctx.ports.store.ledger.read({ accountId });
  const found = await read();
  refuseIfEarly(ctx, found.account);
  if (found.orders.length === 0) return found;
  await catchUp(ctx, found);
  const followed = await read();
  const stale = followed.orders.filter(
    ({ session, status, purpose }) => purpose !== 'stop' && session <= asOf && status !== 'working' && !isEnded(status),
  );
  for (const order of stale) await cancelOrder(ctx, order, stalePlan(order));
  return stale.length === 0 ? followed : read();
}

/** A paper stop becomes an order only once it has filled. It is filed under the run that finds that out. */
export function filledStop({ run }: RunContext, { fill, stop: { level, ...why } }: Stopped): Order {
  const { key, symbol, side, quantity, sector, strategyVersion, atMs } = fill;
  const { accountId, runId, build, asOf } = run;
  const terms = {
    symbol,
    side,
    quantity,
    sector,
    referencePrice: level,
    limitPrice: level,
    target: 0,
    averageVolume: null,
  };
  const origin = {
    accountId,
    runId,
    build,
    asOf,
    strategyVersion,
    session: fill.date,
    needsApproval: null,
    watched: false,
  };
  const filled = {
    filledQuantity: quantity,
    filledValue: fill.value,
    fees: fill.fees,
    claimedAtMs: atMs,
    endedAtMs: atMs,
  };
  return { ...plannedOrder({ ...terms, purpose: 'stop' }, origin), ...filled, key, status: 'filled', reasons: [why] };
}

function advance(ctx: RunContext, state: LedgerState, prices: Prices, readings: Readings): LedgerChange<Sensed> {
  const { run } = ctx;
  refuseIfEarly(ctx, state.account);
  let unprotected: Sensed['unprotected'] = [];
  let orders: Order[] = [];
  const { account: agreed, events } = compare(ctx, state, readings, {
    sectorOf: (symbol) => prices.snapshot.listings.get(symbol)?.sector ?? null,
    actionsOf: (account) => actionsInData(account, prices),
    value(account, enter): Account {
      const valued = valueAccount(account, prices);
      unprotected = valued.unprotected;
      orders = valued.stopped.map((stopped) => filledStop(ctx, stopped));
      for (const { type, payload } of valued.entries) enter(type, payload);
      return valued.account;
    },
  });

  const book = riskViewOf(agreed, state.orders, prices.nowMs, run.config.capital);
  // A canary's loss limits stop its own buys, not the whole account's.
  const halted = run.trial?.role === 'canary' ? agreed : haltedIfDue(agreed, book, run.config.risk);
  const { halt } = halted;
  if (halt !== agreed.halt)
    events.push(draftEvent(run, 'risk_sentinel', 'ACCOUNT_HALTED', { ...halt, account: agreed.id }));
  if (state.account?.halt && agreed.halt === null)
    events.push(draftEvent(run, 'risk_sentinel', 'HALT_LIFTED', { ...state.account.halt, account: agreed.id }));
  const account = {
    ...halted,
    unprotected,
    lastRunId: run.trial?.role === 'canary' || run.kind === 'guard' ? agreed.lastRunId : run.runId,
  };
  events.push(...orders.map((order) => orderEvent(ctx, order, 'ORDER_FILLED')));
  const returns = { total: totalReturnOf(account), benchmark: account.benchmark && account.benchmark.latest - 1 };
  return { account, orders, events, result: { account, unprotected, book: { ...book, halt, returns } } };
}

/** Brings the account to the run's date and into line with the broker. Safe to repeat, and beside other runs. */
export async function syncAccount(ctx: RunContext, snapshot: Snapshot): Promise<Sensed> {
  const { ports, run } = ctx;
  if (ctx.simulation) return ctx.simulation.value(ctx, snapshot);
  const before = await caughtUp(ctx);
  const readings = await readBroker(ctx, before);
  const prices = await pricesFor(ctx, before, snapshot, readings.statement);
  const sensed = await ports.store.ledger.transact({ accountId: run.accountId }, (state) =>
    advance(ctx, state, prices, readings),
  );
  if (sensed.account.halt !== null) await cancelBuys(ctx, sensed.account.halt);
  return sensed;
}

/** A day with no analysis, on which only the holdings are valued. */
export const bareSnapshot = (ctx: RunContext): Snapshot => ({
  asOf: ctx.run.asOf,
  decisionMs: ctx.decisionMs(),
  listings: new Map(),
  benchmark: null,
  volatilityIndex: null,
  sectorFunds: [],
});
