// The guard belongs to the account. It needs only the store and the broker, or on paper the holdings' own bars.

import { type Config, isSimulated } from '../../domain/config.js';
import { type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { failInvariant, messageOf } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { averagePrice, type Order } from '../../domain/orders/order.js';
import { isEnded } from '../../domain/orders/states.js';
import { clockAt } from '../../domain/orders/timing.js';
import { type Account, atLivePrices, equityOf } from '../../domain/portfolio/account.js';
import { withPosition } from '../../domain/portfolio/books.js';
import { barsIn } from '../../domain/portfolio/paper-events.js';
import { adjustedRows } from '../../domain/portfolio/price-history.js';
import type { Statement } from '../../domain/portfolio/reconcile.js';
import { fallToday } from '../../domain/portfolio/returns.js';
import { draftEvent, type EventDraft } from '../../domain/runs/event.js';
import type { RunRecord } from '../../domain/runs/record.js';
import { isShadowProject } from '../../domain/strategies/release.js';
import type { Ports, Settings } from '../../ports/index.js';
import { isKilled } from '../kill-switch/flag.js';
import { reconcileAccount } from '../portfolio/reconcile.js';
import { bareSnapshot, syncAccount } from '../portfolio/sync.js';
import { attentionFor } from './attention.js';
import { guardContext, lastGoodSettings, storeRun } from './context.js';
import { pursueExits, reachesStop, stopReached, watchPrices } from './exits.js';
import { alertsAndExits, sendExits } from './positions.js';
import { tendStops } from './stops.js';

export const PAUSE_MS = { unsettled: 2000, trouble: 15_000, open: 45_000, closed: 30 * MINUTE_MS };
/** How long the guard may fail before a person is told. */
const FAULT_PATIENCE_MS = 3 * MINUTE_MS;
const DIGEST_ORDERS = 1000;

export const needsGuard = (account: Account, orders: Order[]): boolean =>
  !isShadowProject(account.project) &&
  (Object.keys(account.positions).length + account.pending.length > 0 ||
    orders.some(({ accountId, status }) => accountId === account.id && !isEnded(status)));

const guardEvent = ({ id, project, market }: Account, type: string, payload: object, date: IsoDate): EventDraft =>
  draftEvent(
    { runId: 'guard', projectId: project, market },
    'guard',
    type,
    { account: id, ...payload },
    `${id}:${date}`,
  );

function noteGuard(
  { store }: Ports,
  accountId: string,
  change: Partial<Account['guard']>,
  events: EventDraft[] = [],
): Promise<void> {
  return store.ledger.transact({ accountId }, ({ account }) => ({
    account: account === null ? undefined : { ...account, guard: { atMs: 0, ...account.guard, ...change } },
    events,
    result: undefined,
  }));
}

/** Tells of a day that has closed, once. */
export async function sendDigest(
  ports: Ports,
  account: Account,
  date: IsoDate,
  benchmark: [symbol: string, change: number] | null,
): Promise<void> {
  if ((account.guard?.digestOn ?? '') >= date) return;
  const orders = await ports.store.ledger.orders({ accountId: account.id, limit: DIGEST_ORDERS });
  const fills = orders.flatMap((order) =>
    order.session === date && order.filledQuantity > 0
      ? [{ side: order.side, symbol: order.symbol, quantity: order.filledQuantity, price: averagePrice(order) }]
      : [],
  );
  const payload = {
    date,
    equity: equityOf(atLivePrices(account)).toFixed(marketOf({ market: account.market, closures: [] }).cashDecimals),
    change: 0 - fallToday(account, null),
    benchmark: benchmark && { symbol: benchmark[0], change: benchmark[1] },
    fills,
    attention: await attentionFor(ports, account),
  };
  await noteGuard(ports, account.id, { digestOn: date }, [guardEvent(account, 'DAY_DIGEST', payload, date)]);
}

export async function sendPaperDigest(ports: Ports, account: Account, config: Config): Promise<void> {
  const { asOf } = account;
  if ((account.guard?.digestOn ?? '') >= asOf) return;
  const symbol = account.benchmark?.symbol ?? '';
  const history =
    symbol && barsIn((await ports.sourceFor(config).histories([symbol], { from: asOf, to: asOf })).get(symbol));
  const [before, last] = history ? adjustedRows(history, asOf, asOf) : [];
  await sendDigest(ports, account, asOf, before && last ? [symbol, last.close / before.close - 1] : null);
}

/** Values a paper account on a completed day's bars, and sends its exits. */
export async function guardOnPaper(ports: Ports, account: Account, asOf: IsoDate): Promise<Account> {
  const ctx = guardContext(ports, await lastGoodSettings(ports, account), { previous: asOf });
  if (asOf < account.asOf || !ctx.market.calendar.isOpen(asOf) || (await isKilled(ports))) return account;
  await storeRun(ctx);
  const snapshot = bareSnapshot(ctx);
  const sensed = await syncAccount(ctx, snapshot);
  const update = alertsAndExits(ctx, snapshot, sensed);
  await sendExits(ctx, update);
  await ports.store.events.append([draftEvent(ctx.run, 'guard', 'GUARD_DONE', { alerts: update.alerts })]);
  return sensed.account;
}

/** A paper account lives in the present only if its last run did. Any other moves when a run says so. */
async function guardPresentPaper(ports: Ports, account: Account, { config }: Settings): Promise<number> {
  const { latest } = await ports.sourceFor(config).catalog();
  if (latest > account.asOf) await sendPaperDigest(ports, await guardOnPaper(ports, account, latest), config);
  return PAUSE_MS.closed;
}

async function guardAtBroker(ports: Ports, { id }: Account, settings: Settings, atOnce: boolean): Promise<number> {
  const clock = await ports.brokerFor(settings.config, ports.nowMs).clock();
  const ctx = guardContext(ports, settings, clock);
  let statement: Statement | undefined;
  const compare = (isRoutine: boolean): Promise<Account> =>
    reconcileAccount(
      ctx,
      (account, _state, readings) => {
        statement = readings.statement;
        return account;
      },
      isRoutine,
    );
  let account = await compare(true);
  const read = (): Statement => statement ?? failInvariant(`${id} was not compared`);
  // A fall may be an action that the broker announced only today.
  if (clock.isOpen && reachesStop(ctx, account, read(), clock.session)) account = await compare(false);

  const hasJustClosed = !clock.isOpen && ctx.market.calendar.dateAt(clock.nowMs) === clock.previous;
  const isDigestDue = hasJustClosed && (account.guard?.digestOn ?? '') < clock.previous;
  if (clock.isOpen || isDigestDue)
    account = await watchPrices(ctx, account, read(), clock, clock.isOpen ? clock.session : clock.previous);
  const isSelling = clock.isOpen && (await pursueExits(ctx, clock, atOnce));
  const isMoving = await tendStops(ctx, clock);
  await noteGuard(ports, id, { atMs: ports.nowMs(), fault: undefined });
  if (isDigestDue) {
    const symbol = settings.config.benchmark ?? ctx.market.benchmark;
    const quote = await ctx.broker.quote(symbol).catch(() => null);
    const change =
      quote && quote.price !== quote.previousClose ? Number(quote.price) / Number(quote.previousClose) - 1 : null;
    const now = (await ports.store.ledger.read({ accountId: id })).account ?? account;
    await sendDigest(ports, now, clock.previous, change === null ? null : [symbol, change]);
  }
  if (isSelling || isMoving) return PAUSE_MS.unsettled;
  return clock.isOpen ? PAUSE_MS.open : Math.min(PAUSE_MS.closed, Math.max(clock.opensAtMs - clock.nowMs, 0) + 1000);
}

/**
 * One round of the guard's work. Safe to run twice, even at once. Resolves to the time until the next, or to null when
 * there is nothing to guard. `atOnce` tries a failed exit again without its pause.
 */
export async function guardAccount(ports: Ports, accountId: string, atOnce = false): Promise<number | null> {
  const { account, orders } = await ports.store.ledger.read({ accountId });
  if (account === null || !needsGuard(account, orders)) return null;
  try {
    const settings = await lastGoodSettings(ports, account);
    if (!isSimulated(settings.config)) return await guardAtBroker(ports, account, settings, atOnce);
    return settings.isPresent ? await guardPresentPaper(ports, account, settings) : null;
  } catch (error) {
    const fault = messageOf(error);
    ports.log.warn({ account: accountId }, `guard: ${fault}`);
    const { isOpen, session } = clockAt(marketOf({ market: account.market, closures: [] }).calendar, ports.nowMs());
    const isLasting =
      isOpen && account.guard?.fault !== undefined && ports.nowMs() - account.guard.atMs > FAULT_PATIENCE_MS;
    await noteGuard(
      ports,
      accountId,
      { fault },
      isLasting ? [guardEvent(account, 'GUARD_FAILED', { message: fault }, session)] : [],
    );
    return isOpen ? PAUSE_MS.trouble : Math.min(PAUSE_MS.closed, 5 * MINUTE_MS);
  }
}

/** An account that holds nothing has no guard, and a fill may yet have overtaken the cancel of its last order. */
export async function compareIfUnguarded(ports: Ports, accountId: string): Promise<void> {
  const { account, orders } = await ports.store.ledger.read({ accountId });
  if (account === null || needsGuard(account, orders) || !orders.some(({ watched }) => watched)) return;
  const settings = await lastGoodSettings(ports, account);
  const clock = await ports.brokerFor(settings.config, ports.nowMs).clock();
  const compared = await reconcileAccount(guardContext(ports, settings, clock));
  if (needsGuard(compared, [])) await ports.engine?.startGuard(accountId);
}

/** Follows the guard's work until its orders have settled, for a caller that no worker may outlive. */
export async function guardUntilSettled(ports: Ports, accountId: string, atOnce = false): Promise<void> {
  for (let round = 0; round < 15; round++) {
    if ((await guardAccount(ports, accountId, atOnce && round === 0)) !== PAUSE_MS.unsettled) return;
    await ports.sleep(Math.min(250 * 2 ** round, PAUSE_MS.unsettled));
  }
}

/** Brings the resting stops up to date after a run or a command, which may leave no worker behind. It sells nothing. */
export async function placeStops(ports: Ports, accountId: string): Promise<void> {
  const { account } = await ports.store.ledger.read({ accountId });
  if (account === null) return;
  const settings = await lastGoodSettings(ports, account);
  const broker = ports.brokerFor(settings.config, ports.nowMs);
  if (!broker.restsStops) return;
  try {
    const clock = await broker.clock();
    for (let round = 0; round < 5 && (await tendStops(guardContext(ports, settings, clock), clock)); round++)
      await ports.sleep(250 * 2 ** round);
  } catch (error) {
    // The attention list shows each holding that is left without one.
    ports.log.warn({ account: accountId }, `stops: ${messageOf(error)}`);
  }
}

/** What a run leaves to the guard: the stops of what it bought, and on paper the exits that it failed before checking. */
export async function guardAfter(ports: Ports, run: RunRecord, hasFailed: boolean): Promise<void> {
  const { account, orders } = await ports.store.ledger.read({ accountId: run.accountId });
  if (account === null || !needsGuard(account, orders)) return;
  if (!isSimulated(run.config)) await placeStops(ports, account.id);
  if (run.decisionMs !== undefined) await ports.engine?.startGuard(account.id);
  if (!isSimulated(run.config) || !hasFailed || run.kind !== 'run' || account.asOf >= run.asOf) return;
  await guardOnPaper(ports, account, run.asOf).catch((error) =>
    ports.log.warn({ runId: run.runId }, `guard: ${messageOf(error)}`),
  );
}

type Due = { account: string; symbol: string };

/**
 * Before trading resumes at a real broker, finds the holdings that an exit would sell at once. Unless a person agrees,
 * those exits are withheld. Resolves to the ones that are.
 */
export async function holdDueExits(
  ports: Ports,
  accounts: Account[],
  agree: (due: Due[]) => Promise<boolean>,
): Promise<Due[]> {
  const due: Due[] = [];
  for (const { id, positions } of accounts.filter((account) => Object.keys(account.positions).length > 0)) {
    const { account } = await ports.store.ledger.read({ accountId: id });
    const settings = account && (await lastGoodSettings(ports, account));
    if (!account || !settings || isSimulated(settings.config)) continue;
    const ctx = guardContext(ports, settings, { previous: account.asOf });
    // A broker that cannot be asked must not keep the switch on. The last prices then decide.
    const statement = await ctx.broker.statement().catch(() => null);
    for (const [symbol, { exiting }] of Object.entries(positions)) {
      const quoted = statement?.positions.find((one) => one.symbol === symbol)?.price;
      const price = quoted ?? atLivePrices(account).positions[symbol]?.price ?? '0';
      if (exiting || stopReached(ctx, account, symbol, price, account.asOf)) due.push({ account: id, symbol });
    }
  }
  if (due.length === 0 || (await agree(due))) return [];
  for (const { account: accountId, symbol } of due) {
    await ports.store.ledger.transact({ accountId }, ({ account }) => {
      const { exiting: _exiting, ...held } = account?.positions[symbol] ?? { exiting: undefined };
      return {
        account: account && 'lots' in held ? withPosition(account, symbol, { ...held, exitsHeld: true }) : undefined,
        result: null,
      };
    });
  }
  return due;
}
