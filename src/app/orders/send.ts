import { commissionBps, type Limits, tighterLimits } from '../../domain/config.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { BullpenError, messageOf, UnavailableError } from '../../domain/errors.js';
import { claimOrder, denied, inTheWay, KILLED, stoppedBySwitch, whyWait } from '../../domain/orders/claim.js';
import { afterSilence, deliveryOf, hasTermsOf, sendsOut, withSend } from '../../domain/orders/delivery.js';
import { isProtective, type Order, withReason } from '../../domain/orders/order.js';
import type { Quote } from '../../domain/orders/pricing.js';
import { unfilled } from '../../domain/orders/report.js';
import { isInFlight, isUnacknowledged } from '../../domain/orders/states.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import { type Listed, repeats, type Unrecorded, withFound } from '../../domain/orders/unrecorded.js';
import type { Account } from '../../domain/portfolio/account.js';
import { refuseFork } from '../../domain/runs/record.js';
import type { Broker } from '../../ports/broker.js';
import { isKilled, NO_REDIS } from '../kill-switch/flag.js';
import { listedOn, unrecordedAmong } from '../portfolio/reconcile.js';
import type { RunContext } from '../runs/context.js';
import { pluginRules } from '../strategies/plugins.js';
import { cancelOrder } from './cancel.js';
import { followOrder } from './follow.js';
import { booking, type Changed, changeOrder, type OpenLedger, type OrderChange } from './records.js';

async function limitsNow({ ports, run }: RunContext, order: Order): Promise<Limits> {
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
async function killFlagFor({ ports }: RunContext, order: Order): Promise<boolean> {
  if (isProtective(order)) return isKilled(ports);
  if (!order.watched || ports.bus !== null) return isKilled(ports, 'must-know');
  throw new BullpenError('no_redis', NO_REDIS);
}

/** A version that has gone out of use asks a person again when it comes back. */
function withLiveVersion(account: Account, version: string): Account {
  const { stable, canary } = account.release;
  const inUse = account.liveVersions.filter((known) => known === stable || known === canary?.version);
  return { ...account, liveVersions: [...new Set([...inUse, version])] };
}

/** An exit rests until the close: giving it up would leave the holding with no guard at all. */
function deadlineOf({ run }: RunContext, order: Order, nowMs: number, clock: MarketClock): number {
  const untilCloseMs = clock.closesAtMs - clock.nowMs;
  return nowMs + Math.min(untilCloseMs, isProtective(order) ? untilCloseMs : run.config.broker.fillMinutes * MINUTE_MS);
}

/** A broker without client ids would take an order twice, so its list is read afresh before each claim. */
async function lookBefore(
  ctx: RunContext,
  { accountId, session }: Order,
): Promise<{ listed: Listed[]; lacked: Unrecorded[] }> {
  const listed = ctx.broker.dedupes ? [] : await listedOn(ctx.broker, session);
  if (listed.length === 0) return { listed, lacked: [] };
  const { orders } = await ctx.ports.store.ledger.read({ accountId });
  return { listed, lacked: await unrecordedAmong(ctx, listed, orders) };
}

/**
 * One atomic write decides. Of any number of attempts, at once or in turn, just one sees `changed`, and only that one
 * may send. `clock` is null for a simulated broker.
 */
export async function claim(
  ctx: RunContext,
  planned: Order,
  quote: Quote | null,
  clock: MarketClock | null,
): Promise<Changed> {
  const { run, market, broker } = ctx;
  refuseFork(run);
  const { listed, lacked } = await lookBefore(ctx, planned);
  const rules = isProtective(planned) ? [] : await pluginRules(ctx);
  const limits = await limitsNow(ctx, planned);
  const flagged = await killFlagFor(ctx, planned);
  const terms = {
    market,
    role: run.trial?.role,
    rules,
    quote,
    limits,
    commissionBps: commissionBps(run.config),
    capital: run.config.capital,
  };

  return changeOrder(ctx, planned, (current, state) => {
    const nowMs = ctx.nowMs();
    if (current.status !== 'planned' || (current.watched && inTheWay(current, state.orders, nowMs))) return null;
    if (current.watched && whyWait(current, state.orders, limits.maxOrdersPerMinute, nowMs)) return null;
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
        deadlineMs: clock && order.purpose !== 'stop' ? deadlineOf(ctx, order, nowMs, clock) : null,
      },
      account: approvedLive ? withLiveVersion(state.account, order.strategyVersion) : undefined,
    };
  });
}

type Answer = Awaited<ReturnType<Broker['submit']>> | { silence: string };

/** What the answer to send number `send` does to the order as it now is. */
function hear(
  ctx: RunContext,
  order: Order,
  send: number,
  answer: Answer,
  { account }: OpenLedger,
): OrderChange | null {
  const before = deliveryOf(order);
  const delivery = before.sends === send ? { ...before, quietFromMs: ctx.nowMs() } : before;
  const turnedAway = (note: string | null): OrderChange => ({
    order: { ...order, note, delivery: { ...delivery, turnedAway: delivery.turnedAway + 1 } },
  });
  if (!('status' in answer) && !isUnacknowledged(order.status)) return null;
  if ('silence' in answer) return { order: { ...order, status: 'unknown', delivery, note: answer.silence } };
  if ('turnedAway' in answer) return turnedAway(answer.turnedAway);
  if (answer.brokerId === null) {
    if (!isUnacknowledged(order.status)) return null;
    // An earlier send may have made the order, and be the very reason for this refusal.
    if (sendsOut(delivery) > 1) return turnedAway(answer.note);
  } else if (!ctx.broker.dedupes && (order.brokerId ?? answer.brokerId) !== answer.brokerId) {
    return { order: withReason(order, { rule: 'look-alike', message: `the broker also has ${answer.brokerId}` }) };
  }
  return booking(ctx, order, answer, account);
}

/** Makes the send that the ledger has just counted. */
export async function submit(ctx: RunContext, counted: Order): Promise<Order> {
  const { broker, ports, run } = ctx;
  const { sends, lastSendMs } = deliveryOf(counted);
  const answer: Answer = await broker
    .submit(counted, lastSendMs + run.config.broker.timeoutSeconds * 1000)
    .catch((error: unknown) => ({ silence: `The broker did not answer for ${counted.key}: ${messageOf(error)}` }));
  const { order } = await changeOrder(ctx, counted, (now, state) => hear(ctx, now, sends, answer, state));
  // Nothing watches a paper order, so its activity must fail and be tried again.
  if ('silence' in answer && !order.watched) throw new UnavailableError('order_unknown', answer.silence);
  // A kill that came between the claim and the send found nothing at the broker to cancel.
  const overtaken = isInFlight(order.status) && order.purpose !== 'flatten' && (await isKilled(ports));
  return overtaken ? cancelOrder(ctx, order, KILLED) : order;
}

function decideOn(
  ctx: RunContext,
  order: Order,
  state: OpenLedger,
  flagged: boolean,
  lookedAtMs: number,
): OrderChange | null {
  const { broker, run } = ctx;
  const [delivery, nowMs] = [deliveryOf(order), ctx.nowMs()];
  const wanted =
    order.cancelAtMs === null &&
    nowMs < (order.deadlineMs ?? Number.POSITIVE_INFINITY) &&
    stoppedBySwitch(order, state.killed || flagged) === undefined;
  // A simulated broker's time stands still, so no wait would ever end.
  const onPaper = wanted ? 'send' : 'wait';
  const facts = { dedupes: broker.dedupes, wanted, nowMs: lookedAtMs };
  switch (order.watched ? afterSilence(delivery, facts, run.config.broker) : onPaper) {
    case 'send':
      return { order: { ...order, delivery: withSend(delivery, nowMs, run.config.broker) } };
    case 'give-up': {
      const report = unfilled('rejected', nowMs, `the broker never took it: ${order.note}`);
      return booking(ctx, order, report, state.account);
    }
    case 'ask': {
      const note = `the broker shows no order that is surely this one; settle it with "bullpen resolve ${order.key}"`;
      return { order: { ...order, status: 'unknown', needsPerson: true, note } };
    }
    case 'wait':
      return null;
  }
}

/** Carries on with a claimed order that the broker has not owned to. Safe to run twice, even at once. */
export async function recover(ctx: RunContext, claimed: Order): Promise<Order> {
  const lookedAtMs = ctx.nowMs();
  const looked = await followOrder(ctx, claimed);
  if (!isUnacknowledged(looked.status) || looked.needsPerson) return looked;
  const flagged = looked.cancelAtMs === null && (await killFlagFor(ctx, looked));
  const { sends, turnedAway } = deliveryOf(looked);
  const { order, changed } = await changeOrder(ctx, looked, (current, state) => {
    const delivery = deliveryOf(current);
    // The look says nothing of a send that began or ended after it, nor of what the broker has shown since.
    const outdated = delivery.sends !== sends || delivery.turnedAway !== turnedAway;
    if (outdated || !isUnacknowledged(current.status) || current.needsPerson) return null;
    return decideOn(ctx, current, state, flagged, lookedAtMs);
  });
  return changed && deliveryOf(order).sends > sends ? submit(ctx, order) : order;
}
