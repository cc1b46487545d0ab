import type { Account } from '../../domain/account/account.js';
import { commissionBps, type Limits } from '../../domain/config.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { BullpenError } from '../../domain/errors.js';
import { claimOrder, denied, inTheWay } from '../../domain/orders/claim.js';
import { hasTermsOf, withSend } from '../../domain/orders/delivery.js';
import { isProtective, type Order } from '../../domain/orders/order.js';
import type { Quote } from '../../domain/orders/pricing.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import { type Listed, repeats, type Unrecorded, withFound } from '../../domain/orders/unrecorded.js';
import { tighterLimits } from '../../domain/risk/review.js';
import { refuseFork } from '../../domain/run/record.js';
import { listedOn, unrecordedAmong } from '../account/unrecorded.js';
import { isKilled, NO_REDIS } from '../kill/flag.js';
import { pluginRules } from '../plugins.js';
import type { Trader } from '../trader.js';
import { type Changed, changeOrder } from './records.js';

async function limitsNow({ ports, run }: Trader, order: Order): Promise<Limits> {
  try {
    const limits = tighterLimits(run.config.risk, ports.currentLimits(run));
    return ports.copies ? tighterLimits(limits, await ports.copies.limitsOf(run)) : limits;
  } catch (error) {
    // A broken config file may hide a tighter limit, so it stops new orders. It must not stop an exit.
    if (isProtective(order)) return run.config.risk;
    throw error;
  }
}

/** The switch as a sender must know it. A protective order goes by the store alone when Redis is away. */
export async function killFlagFor({ ports }: Trader, order: Order): Promise<boolean> {
  if (isProtective(order)) return isKilled(ports);
  if (!order.watched || ports.beacon !== null) return isKilled(ports, 'must-know');
  throw new BullpenError('no_redis', NO_REDIS);
}

/** A version that has gone out of use asks a person again when it comes back. */
function withLiveVersion(account: Account, version: string): Account {
  const { stable, canary } = account.release;
  const inUse = account.liveVersions.filter((known) => known === stable || known === canary?.version);
  return { ...account, liveVersions: [...new Set([...inUse, version])] };
}

/** An exit rests until the close: giving it up would leave the holding with no guard at all. */
function deadlineOf({ run }: Trader, order: Order, nowMs: number, clock: MarketClock): number {
  const untilCloseMs = clock.closesAtMs - clock.nowMs;
  return nowMs + Math.min(untilCloseMs, isProtective(order) ? untilCloseMs : run.config.broker.fillMinutes * MINUTE_MS);
}

/** A broker without client ids would take an order twice, so its list is read afresh before each claim. */
async function lookBefore(
  trader: Trader,
  { accountId, session }: Order,
): Promise<{ listed: Listed[]; lacked: Unrecorded[] }> {
  const listed = trader.broker.dedupes ? [] : await listedOn(trader.broker, session);
  if (listed.length === 0) return { listed, lacked: [] };
  const { orders } = await trader.ports.store.ledger.read({ accountId });
  return { listed, lacked: await unrecordedAmong(trader, listed, orders) };
}

/**
 * One atomic write decides. Of any number of attempts, at once or in turn, just one sees `changed`, and only that one
 * may send. `clock` is null for a simulated broker.
 */
export async function claim(
  trader: Trader,
  planned: Order,
  quote: Quote | null,
  clock: MarketClock | null,
): Promise<Changed> {
  const { run, market, broker } = trader;
  refuseFork(run);
  const { listed, lacked } = await lookBefore(trader, planned);
  const rules = isProtective(planned) ? [] : await pluginRules(trader);
  const limits = await limitsNow(trader, planned);
  const flagged = await killFlagFor(trader, planned);
  const terms = {
    market,
    role: run.trial?.role,
    rules,
    quote,
    limits,
    commissionBps: commissionBps(run.config),
    capital: run.config.capital,
  };

  return changeOrder(trader, planned, (current, state) => {
    const nowMs = trader.nowMs();
    if (current.status !== 'planned' || (current.watched && inTheWay(current, state.orders, nowMs))) return null;
    const order = claimOrder(current, { ...state, killed: state.killed || flagged }, { ...terms, nowMs });
    if (order.status !== 'sent') return { order };
    const repeat = repeats(order, withFound(state.account.unrecorded ?? [], lacked));
    if (repeat !== undefined) return { order: denied(current, repeat) };
    const lookAlikes = listed.filter((one) => hasTermsOf(order, one)).map(({ report }) => report.brokerId);
    const unsent = { sends: 0, turnedAway: 0, brokerMs: clock?.nowMs ?? nowMs, lookAlikes };
    const approvedLive = broker.live && order.needsApproval !== null;
    return {
      order: {
        ...order,
        delivery: withSend(unsent, nowMs, run.config.broker),
        deadlineMs: clock && order.purpose !== 'stop' ? deadlineOf(trader, order, nowMs, clock) : null,
      },
      account: approvedLive ? withLiveVersion(state.account, order.strategyVersion) : undefined,
    };
  });
}
