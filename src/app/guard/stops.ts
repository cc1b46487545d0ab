// Keeps one stop resting at the broker for each holding. A stop is moved by cancelling it and placing another.

import { DAY_MS } from '../../domain/dates.js';
import { dec } from '../../domain/money.js';
import { type Order, plannedOrder } from '../../domain/orders/order.js';
import { isEnded, isInFlight } from '../../domain/orders/states.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import { type Account, atLivePrices } from '../../domain/portfolio/account.js';
import { sharesAtBroker } from '../../domain/portfolio/books.js';
import { isIntraday, isWithheld, type Stop, stopKey, stopOf } from '../../domain/portfolio/stops.js';
import type { LedgerState } from '../../ports/store.js';
import { cancelOrders } from '../orders/cancel.js';
import { advanceOrder } from '../orders/lifecycle.js';
import { eventsOfChange } from '../orders/records.js';
import { type RunContext, sessionOf } from '../runs/context.js';
import { storeRun } from './context.js';

/** Alpaca ends a good-till-cancelled order after 90 days. */
const RENEW_AFTER_MS = 80 * DAY_MS;

function wantedFor(ctx: RunContext, account: Account, symbol: string): (Stop & { quantity: number }) | null {
  const held = account.positions[symbol];
  if (held === undefined || isWithheld(account, symbol) || !isIntraday(account, ctx.run.config)) return null;
  const stop = stopOf(symbol, held, ctx.run.config, ctx.market, sessionOf(ctx));
  // No order for a fraction outlasts the day, so the guard's own check stands in for that part.
  const quantity = Math.floor(Math.min(held.quantity, sharesAtBroker(held)));
  return stop && quantity > 0 ? { ...stop, quantity } : null;
}

function isOutdated(ctx: RunContext, account: Account, order: Order): boolean {
  const wanted = wantedFor(ctx, account, order.symbol);
  const isSame = wanted?.level === order.limitPrice && wanted.quantity === order.quantity - order.filledQuantity;
  return !isSame || ctx.nowMs() - (order.claimedAtMs ?? ctx.nowMs()) > RENEW_AFTER_MS;
}

/** The stops to enter now. A stop that would fire at once is left to an exit, which has a limit. */
function missingStops(ctx: RunContext, { account, orders, killed }: LedgerState, clock: MarketClock): Order[] {
  if (account === null || killed) return [];
  const { accountId, runId, build, asOf } = ctx.run;
  const isBusy = ({ status, purpose }: Order): boolean =>
    isInFlight(status) || (status === 'planned' && (purpose === 'stop' || clock.isOpen));
  const busy = new Set(orders.filter(isBusy).map(({ symbol }) => symbol));
  return Object.entries(atLivePrices(account).positions).flatMap(([symbol, held]): Order[] => {
    const wanted =
      busy.has(symbol) || (held.stopFault?.retryAtMs ?? 0) > ctx.nowMs() ? null : wantedFor(ctx, account, symbol);
    if (wanted === null || dec(held.price).lte(wanted.level)) return [];
    const { level, quantity, ...why } = wanted;
    const { sector, type, strategyVersion } = held;
    const terms = { symbol, quantity, sector, ...(type && { type }), referencePrice: level, limitPrice: level };
    const order = plannedOrder(
      { ...terms, side: 'sell', purpose: 'stop', target: 0, averageVolume: null },
      { accountId, runId, build, asOf, strategyVersion, session: clock.session, needsApproval: null, watched: true },
    );
    return [{ ...order, key: stopKey(accountId, symbol, [account.stopCount ?? 0, level, quantity]), reasons: [why] }];
  });
}

/** Moves, renews and places the account's stops. Resolves to whether one of them needs another look soon. */
export async function tendStops(ctx: RunContext, clock: MarketClock): Promise<boolean> {
  if (!ctx.broker.restsStops) return false;
  const { ledger } = ctx.ports.store;
  const scope = { accountId: ctx.run.accountId };
  const openStops = ({ orders }: LedgerState): Order[] =>
    orders.filter(({ purpose, status }) => purpose === 'stop' && !isEnded(status));
  const isSettled = ({ status, cancelAtMs }: Order): boolean => status === 'working' && cancelAtMs === null;

  const found = await ledger.read(scope);
  for (const order of openStops(found).filter((one) => !isSettled(one))) await advanceOrder(ctx, order);
  const { account, killed } = found;
  // Under the kill switch no stop could take its place, so one that was kept stays as it is.
  const outdated =
    account === null || killed ? [] : openStops(found).filter((one) => isSettled(one) && isOutdated(ctx, account, one));
  await cancelOrders(ctx, outdated, {
    rule: 'stop-moved',
    message: 'its level or its size changed, or it was due for renewal',
  });

  if (missingStops(ctx, await ledger.read(scope), clock).length > 0) {
    await storeRun(ctx);
    const entered = await ledger.transact(scope, (state) => {
      const orders = missingStops(ctx, state, clock);
      const counted = state.account && { ...state.account, stopCount: (state.account.stopCount ?? 0) + 1 };
      return {
        account: counted ?? undefined,
        orders,
        events: orders.flatMap((order) => eventsOfChange(ctx, null, order)),
        result: orders,
      };
    });
    for (const order of entered) await advanceOrder(ctx, order);
  }
  return openStops(await ledger.read(scope)).some((order) => !isSettled(order) && !order.needsPerson);
}
