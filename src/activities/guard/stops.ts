// Keeps one stop resting at the broker for each holding. A stop is moved by cancelling it and placing another.
import { type Account, atLivePrices } from '../../domain/account/account.js';
import { sharesAtBroker } from '../../domain/account/books.js';
import { isIntraday, isWithheld, type Stop, stopKey, stopOf } from '../../domain/account/stops.js';
import { DAY_MS } from '../../domain/dates.js';
import { dec } from '../../domain/money.js';
import { type Order, plannedOrder } from '../../domain/orders/order.js';
import { isEnded, isOut } from '../../domain/orders/states.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import type { LedgerState } from '../../ports/store.js';
import { cancelOrders } from '../orders/cancel.js';
import { advanceOrder } from '../orders/life.js';
import { eventsOfChange } from '../orders/records.js';
import { sessionOf, type Trader } from '../trader.js';
import { storeRun } from './trader.js';

/** Alpaca ends a good-till-cancelled order after 90 days. */
const RENEW_AFTER_MS = 80 * DAY_MS;

function wantedFor(trader: Trader, account: Account, symbol: string): (Stop & { quantity: number }) | null {
  const held = account.positions[symbol];
  if (held === undefined || isWithheld(account, symbol) || !isIntraday(account, trader.run.config)) return null;
  const stop = stopOf(held, trader.run.config, trader.market, sessionOf(trader));
  const quantity = Math.min(held.quantity, sharesAtBroker(held));
  return stop && quantity > 0 ? { ...stop, quantity } : null;
}

function isOutdated(trader: Trader, account: Account, order: Order): boolean {
  const wanted = wantedFor(trader, account, order.symbol);
  const isSame = wanted?.level === order.limitPrice && wanted.quantity === order.quantity - order.filledQuantity;
  return !isSame || trader.nowMs() - (order.claimedAtMs ?? trader.nowMs()) > RENEW_AFTER_MS;
}

/** The stops to enter now. A stop that would fire at once is left to an exit, which has a limit. */
function missingStops(trader: Trader, { account, orders, killed }: LedgerState, clock: MarketClock): Order[] {
  if (account === null || killed) return [];
  const { accountId, runId, build, asOf } = trader.run;
  const isBusy = ({ status, purpose }: Order): boolean =>
    isOut(status) || (status === 'planned' && (purpose === 'stop' || clock.isOpen));
  const busy = new Set(orders.filter(isBusy).map(({ symbol }) => symbol));
  return Object.entries(atLivePrices(account).positions).flatMap(([symbol, held]): Order[] => {
    const wanted =
      busy.has(symbol) || (held.stopFault?.retryAtMs ?? 0) > trader.nowMs() ? null : wantedFor(trader, account, symbol);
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
export async function tendStops(trader: Trader, clock: MarketClock): Promise<boolean> {
  if (!trader.broker.restsStops) return false;
  const { ledger } = trader.ports.store;
  const scope = { accountId: trader.run.accountId };
  const openStops = ({ orders }: LedgerState): Order[] =>
    orders.filter(({ purpose, status }) => purpose === 'stop' && !isEnded(status));
  const isSettled = ({ status, cancelAtMs }: Order): boolean => status === 'working' && cancelAtMs === null;

  const found = await ledger.read(scope);
  for (const order of openStops(found).filter((one) => !isSettled(one))) await advanceOrder(trader, order);
  const { account, killed } = found;
  // Under the kill switch no stop could take its place, so one that was kept stays as it is.
  const outdated =
    account === null || killed
      ? []
      : openStops(found).filter((one) => isSettled(one) && isOutdated(trader, account, one));
  await cancelOrders(trader, outdated, {
    rule: 'stop-moved',
    message: 'its level or its size changed, or it was due for renewal',
  });

  if (missingStops(trader, await ledger.read(scope), clock).length > 0) {
    await storeRun(trader);
    const entered = await ledger.transact(scope, (state) => {
      const orders = missingStops(trader, state, clock);
      const counted = state.account && { ...state.account, stopCount: (state.account.stopCount ?? 0) + 1 };
      return {
        account: counted ?? undefined,
        orders,
        events: orders.flatMap((order) => eventsOfChange(trader, null, order)),
        result: orders,
      };
    });
    for (const order of entered) await advanceOrder(trader, order);
  }
  return openStops(await ledger.read(scope)).some((order) => !isSettled(order) && !order.needsPerson);
}
