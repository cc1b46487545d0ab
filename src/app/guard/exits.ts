// Watches the holdings on a real broker's prices, and pursues each exit until nothing is left.

import { factorBetween } from '../../domain/data/jumps.js';
import { type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { dec, greatest, least, type Money } from '../../domain/money.js';
import { isProtective, type Order, orderKey, plannedOrder } from '../../domain/orders/order.js';
import { limitPrice, type Quote } from '../../domain/orders/pricing.js';
import { isEnded } from '../../domain/orders/states.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import { type Account, atLivePrices, equityOf, type LivePrices, profitOf } from '../../domain/portfolio/account.js';
import { exitDue } from '../../domain/portfolio/alerts.js';
import { sharesAtBroker, withPosition } from '../../domain/portfolio/books.js';
import type { Statement } from '../../domain/portfolio/reconcile.js';
import { fallToday } from '../../domain/portfolio/returns.js';
import { riskViewOf, sharesSellable } from '../../domain/portfolio/risk-view.js';
import { isIntraday, isWithheld, stopOf, withExit } from '../../domain/portfolio/stops.js';
import { breaches } from '../../domain/risk/checks.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { LedgerState } from '../../ports/store.js';
import { cancelBuys, cancelOrders } from '../orders/cancel.js';
import { advanceOrder } from '../orders/lifecycle.js';
import { eventsOfChange } from '../orders/records.js';
import type { RunContext } from '../runs/context.js';
import { storeRun } from './context.js';

/** A price that has moved by this factor since the last look is checked against a second quote. */
const NOTABLE_MOVE = 1.02;
/** How long an exit may rest above the market before it is cancelled, to be sent again at a lower limit. */
const CHASE_AFTER_MS = MINUTE_MS;

export function stopReached(
  { run, market }: RunContext,
  account: Account,
  symbol: string,
  price: Money,
  date: IsoDate,
): ReturnType<typeof stopOf> {
  const held = account.positions[symbol];
  if (held === undefined || held.exiting || isWithheld(account, symbol) || !isIntraday(account, run.config))
    return null;
  const stop = stopOf(symbol, held, run.config, market, date);
  return stop && dec(price).lte(stop.level) ? stop : null;
}

/** The statement's price of each holding, unless it may be for other shares than ours. */
function firstQuotes(account: Account, statement: Statement): [string, Money][] {
  return statement.positions.flatMap(({ symbol, price, quantity }): [string, Money][] => {
    const held = account.positions[symbol];
    const isOld = held?.undelivered && factorBetween(Number(held.price), Number(price)) > 1.25;
    // More shares, which an open order has kept from being compared, may be a split.
    const isUncompared =
      !(symbol in account.differences) && quantity - sharesAtBroker(held) - (account.leftAlone[symbol] ?? 0) >= 1;
    return held && Number(price) > 0 && !isOld && !isUncompared && !account.differences[symbol]?.missing
      ? [[symbol, price]]
      : [];
  });
}

export const reachesStop = (ctx: RunContext, account: Account, statement: Statement, date: IsoDate): boolean =>
  firstQuotes(account, statement).some(([symbol, price]) => stopReached(ctx, account, symbol, price, date));

/** The exits and the highs of the last close, which no run has valued. */
function afterMissedClose(ctx: RunContext, before: Account, quotes: Map<string, Quote | null>, date: IsoDate): Account {
  let account = before;
  for (const [symbol, held] of Object.entries(before.positions)) {
    const price = quotes.get(symbol)?.previousClose;
    const isAdjusted = before.actions.some((action) => action.symbol === symbol && action.date >= date);
    if (price === undefined || isAdjusted || isWithheld(before, symbol) || (held.lots[0]?.date ?? date) >= date)
      continue;
    const high = greatest(dec(held.high), dec(price)).toString();
    account = withPosition(account, symbol, { ...held, high });
    const [rule, message, target] =
      exitDue({ ...held, high, price }, equityOf(before).toString(), ctx.run.config) ?? [];
    if (rule && message && target === 0) account = withExit(account, symbol, { rule, message }, date, null);
  }
  return account;
}

/** Takes the broker's prices for `date`. While the market is open, it also decides the exits and the halt that they call for. */
export async function watchPrices(
  ctx: RunContext,
  seen: Account,
  statement: Statement,
  clock: MarketClock,
  date: IsoDate,
): Promise<Account> {
  const { run, broker, ports } = ctx;
  const missedClose = clock.isOpen && seen.asOf < clock.previous && seen.live?.date !== date;
  const known = atLivePrices(seen).positions;
  const quotes = new Map<string, Quote | null>();
  const marks: LivePrices['marks'] = {};
  for (const [symbol, first] of firstQuotes(seen, statement)) {
    const { price: last = first, quantity = 0 } = known[symbol] ?? {};
    const isNotable =
      factorBetween(Number(first), Number(last)) >= NOTABLE_MOVE || stopReached(ctx, seen, symbol, first, date);
    if (isNotable || missedClose) quotes.set(symbol, await broker.quote(symbol).catch(() => null));
    // With no quote, the statement before this one is the second opinion. Of the two, the smaller move counts.
    const second =
      quotes.get(symbol)?.price ?? (seen.live?.date === date ? seen.live.marks[symbol]?.seen : undefined) ?? last;
    const agreed = (dec(first).lte(last) ? greatest : least)(dec(first), dec(second)).toString();
    marks[symbol] = { price: isNotable ? agreed : first, seen: first, quantity };
  }

  const account = await ports.store.ledger.transact({ accountId: run.accountId }, (state) => {
    const stored = state.account ?? seen;
    const isValued = stored.live === undefined || stored.live.date <= stored.asOf;
    const lastClose = isValued
      ? (stored.closeProfit ?? profitOf(stored).toString())
      : profitOf(atLivePrices(stored)).toString();
    const startProfit = stored.live?.date === date ? stored.live.startProfit : lastClose;
    let account: Account = { ...stored, live: { date, startProfit, marks } };
    if (!clock.isOpen || state.killed) return { account, result: account };

    if (missedClose) account = afterMissedClose(ctx, account, quotes, date);
    for (const [symbol, { price, quantity }] of Object.entries(marks)) {
      const stop = quantity === account.positions[symbol]?.quantity && stopReached(ctx, account, symbol, price, date);
      if (stop) account = withExit(account, symbol, stop, date, null);
    }
    const { capital, risk } = run.config;
    const book = { ...riskViewOf(account, state.orders, ctx.nowMs(), capital), dayLoss: fallToday(account, capital) };
    const [halt] = account.halt === null ? breaches(book, risk) : [];
    if (halt === undefined) return { account, result: account };
    const event = draftEvent(run, 'guard', 'ACCOUNT_HALTED', { ...halt, account: account.id }, String(ctx.nowMs()));
    return { account: { ...account, halt }, events: [event], result: { ...account, halt } };
  });
  if (account.halt !== null) await cancelBuys(ctx, account.halt);
  return account;
}

/** The next attempt of each exit. It has a key of its own, and starts only once the last is known to have ended. */
function nextAttempts(
  ctx: RunContext,
  { account, orders, killed }: LedgerState,
  session: IsoDate,
  atOnce: boolean,
): Order[] {
  if (account === null || killed) return [];
  const { accountId, runId, build, asOf, config } = ctx.run;
  const book = riskViewOf(account, orders, ctx.nowMs(), config.capital);
  return Object.entries(atLivePrices(account).positions).flatMap(([symbol, held]): Order[] => {
    const { exiting, price, sector, type, strategyVersion } = held;
    const own = orders.filter((order) => order.symbol === symbol && order.purpose !== 'stop');
    const quantity = sharesSellable(book, symbol);
    const isDue = exiting !== undefined && (atOnce || exiting.retryAtMs <= ctx.nowMs()) && !isWithheld(account, symbol);
    if (!isDue || quantity <= 0 || own.some((order) => isProtective(order) && !isEnded(order.status))) return [];
    const terms = { symbol, side: 'sell', purpose: 'exit', ...(type && { type }) } as const;
    const limit = limitPrice(
      terms,
      { price, previousClose: price },
      { market: ctx.market, session, limits: config.risk },
    );
    const order = plannedOrder(
      {
        ...terms,
        quantity,
        sector,
        target: 0,
        referencePrice: price,
        limitPrice: limit,
        averageVolume: exiting.averageVolume,
      },
      { accountId, runId, build, asOf, strategyVersion, session, needsApproval: null, watched: true },
    );
    const attempt = own.filter((earlier) => earlier.runId === runId).length + 1;
    const why = { rule: exiting.rule, message: exiting.message };
    return [{ ...order, key: orderKey(accountId, runId, `${symbol}:${attempt}`), reasons: [why] }];
  });
}

/** Starts the attempts that are due. Resolves to whether an exit is under way that no workflow follows. */
export async function pursueExits(ctx: RunContext, { session }: MarketClock, atOnce: boolean): Promise<boolean> {
  const { ports, run } = ctx;
  const { ledger } = ports.store;
  const scope = { accountId: run.accountId, runId: run.runId };
  const openExits = ({ orders }: LedgerState): Order[] =>
    orders.filter(({ purpose, status }) => purpose === 'exit' && !isEnded(status));

  const found = await ledger.read(scope);
  const isAboveMarket = ({ symbol, status, limitPrice: limit, claimedAtMs }: Order): boolean =>
    status === 'working' &&
    dec(found.account?.live?.marks[symbol]?.price ?? limit).lt(limit) &&
    ctx.nowMs() - (claimedAtMs ?? 0) > CHASE_AFTER_MS;
  await cancelOrders(ctx, openExits(found).filter(isAboveMarket), {
    rule: 'price-fell',
    message: 'the price fell below its limit',
  });
  if (ports.engine === null) for (const order of openExits(found)) await advanceOrder(ctx, order);

  if (nextAttempts(ctx, await ledger.read(scope), session, atOnce).length > 0) {
    await storeRun(ctx);
    const entered = await ledger.transact(scope, (state) => {
      const orders = nextAttempts(ctx, state, session, atOnce);
      return { orders, events: orders.flatMap((order) => eventsOfChange(ctx, null, order)), result: orders };
    });
    for (const order of entered) {
      if ((await advanceOrder(ctx, order)).waitMs !== null) await ports.engine?.startOrder(order);
    }
  }
  return ports.engine === null && openExits(await ledger.read(scope)).some(({ needsPerson }) => !needsPerson);
}
