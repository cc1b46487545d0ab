import { MINUTE_MS } from '../../domain/dates.js';
import { BullpenError, messageOf, UnavailableError } from '../../domain/errors.js';
import { inTheWay, KILLED, refusal, whyWait } from '../../domain/orders/claim.js';
import { isOwnersSale, isProtective, type Order } from '../../domain/orders/order.js';
import { isEnded, isInFlight, isUnacknowledged } from '../../domain/orders/states.js';
import type { Reason } from '../../domain/risk/verdict.js';
import { isKilled } from '../kill-switch/flag.js';
import { reconcileAccount } from '../portfolio/reconcile.js';
import type { RunContext } from '../runs/context.js';
import { cancelBuys, cancelOrder, cancelStop } from './cancel.js';
import { followOrder } from './follow.js';
import { changeOrder, noteOrder } from './records.js';
import { claim, recover, submit } from './send.js';

/** An order after one step, and how long until the next is worth taking; null once it has ended. */
export interface Progress {
  order: Order;
  waitMs: number | null;
}

const PAUSE_MS = {
  shortest: 250,
  inTheWay: 1000,
  trouble: 3000,
  working: 15_000,
  closed: 30_000,
  person: 15 * MINUTE_MS,
};
/** A thin stock has no trade in the first minutes. */
const FIRST_QUOTE_MS = 5 * MINUTE_MS;
/** An order that has waited for the open is judged against the account as it is then. */
const BOOKS_FRESH_MS = MINUTE_MS;
/** How long the broker gets to confirm a cancel before a person is called. */
const CANCEL_PATIENCE_MS = 10 * MINUTE_MS;

export const stalePlan = ({ session }: Order): Reason => ({
  rule: 'stale-plan',
  message: `it was not sent in time for ${session}`,
});

/** Polls often just after a send or a cancel, and less and less after that. */
function progressOf(ctx: RunContext, order: Order): Progress {
  if (isEnded(order.status)) return { order, waitMs: null };
  const nowMs = ctx.nowMs();
  const ageMs = nowMs - Math.max(order.delivery?.lastSendMs ?? nowMs, order.cancelAtMs ?? 0);
  const untilDeadlineMs = order.cancelAtMs === null ? (order.deadlineMs ?? nowMs) - nowMs : ageMs;
  const waitMs = Math.min(ageMs / 2, untilDeadlineMs, order.needsPerson ? PAUSE_MS.person : PAUSE_MS.working);
  return { order, waitMs: Math.ceil(Math.max(waitMs, PAUSE_MS.shortest)) };
}

async function waiting(ctx: RunContext, known: Order, note: string, waitMs: number): Promise<Progress> {
  const order = await noteOrder(ctx, known, note);
  return { order, waitMs: isEnded(order.status) ? null : Math.ceil(Math.max(waitMs, PAUSE_MS.shortest)) };
}

const makeWay = async (ctx: RunContext, { purpose, symbol }: Order): Promise<void> =>
  purpose === 'exit'
    ? cancelBuys(ctx, { rule: 'exit', message: 'a protective exit took its place' }, symbol)
    : undefined;

const NO_PRICE: Reason = { rule: 'missing-data', message: 'there is no usable price' };

/** A stop needs no price and no open market. It gives way to any other order, and the guard then enters another. */
async function placeStop(ctx: RunContext, planned: Order): Promise<Progress> {
  const { order, changed } = await claim(ctx, planned, null, null);
  if (changed) return progressOf(ctx, order.status === 'sent' ? await submit(ctx, order) : order);
  if (order.status !== 'planned') return progressOf(ctx, order);
  return progressOf(ctx, await cancelOrder(ctx, order, { rule: 'make-way', message: 'another order is open' }));
}

/** From `planned` to the broker, once the market is open and nothing is in the way. */
async function place(ctx: RunContext, planned: Order): Promise<Progress> {
  const { broker, market, ports } = ctx;
  const { accountId, runId, session } = planned;
  const { account, ...facts } = await ports.store.ledger.read({ accountId, runId });
  const refused = account === null ? undefined : refusal(planned, { ...facts, account });
  if (refused !== undefined) return progressOf(ctx, await cancelOrder(ctx, planned, refused));

  const wait = whyWait(planned, facts.orders, ctx.run.config.risk.maxOrdersPerMinute, ctx.nowMs());
  if (wait !== undefined) {
    const hasBegun = facts.orders.some((order) => order.session === session && order.claimedAtMs !== null);
    return waiting(ctx, planned, wait, hasBegun ? PAUSE_MS.trouble : PAUSE_MS.working);
  }

  await makeWay(ctx, planned);
  const clock = await broker.clock();
  if (clock.session > session) return progressOf(ctx, await cancelOrder(ctx, planned, stalePlan(planned)));
  if (!clock.isOpen || clock.session < session) {
    const note = `waiting for the open at ${market.calendar.timestamp(clock.opensAtMs)}`;
    const waitMs = clock.isOpen ? PAUSE_MS.closed : Math.min(clock.opensAtMs - clock.nowMs, PAUSE_MS.closed);
    return waiting(ctx, planned, note, waitMs);
  }
  if (ctx.nowMs() - (account?.comparedAtMs ?? 0) > BOOKS_FRESH_MS) {
    await reconcileAccount(ctx).catch((error: unknown) => (isProtective(planned) ? undefined : Promise.reject(error)));
  }
  const quote = await broker.quote(planned.symbol);
  if (quote === null && clock.nowMs - clock.opensAtMs < FIRST_QUOTE_MS) {
    return waiting(ctx, planned, 'waiting for a first price', PAUSE_MS.trouble);
  }
  // With no price the order will be denied, so the stop stays.
  if (quote !== null || isOwnersSale(planned)) await cancelStop(ctx, planned.symbol);
  else if (broker.restsStops) return progressOf(ctx, await cancelOrder(ctx, planned, NO_PRICE));
  const other = inTheWay(planned, (await ports.store.ledger.read({ accountId })).orders, ctx.nowMs());
  if (other?.needsPerson && !isProtective(planned)) {
    const message = `the order ${other.key} in this symbol waits for a person to settle it`;
    return progressOf(ctx, await cancelOrder(ctx, planned, { rule: 'blocked', message }));
  }
  if (other !== undefined) {
    // Each poll takes four requests, so a long wait must not use up the broker's rate limit.
    const ageMs = ctx.nowMs() - (other.cancelAtMs ?? other.claimedAtMs ?? ctx.nowMs());
    const waitMs = Math.min(Math.max(ageMs / 4, PAUSE_MS.inTheWay), PAUSE_MS.working);
    return waiting(ctx, planned, `waiting for ${other.key} to end`, waitMs);
  }
  const { order, changed } = await claim(ctx, planned, quote, clock);
  if (order.status === 'planned' && order.rebalance) return { order, waitMs: PAUSE_MS.working };
  return progressOf(ctx, changed && order.status === 'sent' ? await submit(ctx, order) : order);
}

async function whyCancel(ctx: RunContext, { purpose, cancelAtMs, deadlineMs }: Order): Promise<Reason | undefined> {
  const isSpared = purpose === 'flatten' || (purpose === 'stop' && (await ctx.ports.store.kill.get())?.keepStops);
  if (!isSpared && (await isKilled(ctx.ports))) return KILLED;
  const due = cancelAtMs !== null || ctx.nowMs() >= (deadlineMs ?? Number.POSITIVE_INFINITY);
  return due ? { rule: 'deadline', message: 'it had not filled by its deadline' } : undefined;
}

/** From the send to the end. */
async function watch(ctx: RunContext, known: Order): Promise<Order> {
  const why = await whyCancel(ctx, known);
  const order = why === undefined ? known : await cancelOrder(ctx, known, why);
  if (isUnacknowledged(order.status)) return recover(ctx, order);
  if (why === undefined) return noteOrder(ctx, await followOrder(ctx, order), null);

  const isOverdue = ({ status, needsPerson, cancelAtMs }: Order): boolean =>
    isInFlight(status) && !needsPerson && ctx.nowMs() - (cancelAtMs ?? ctx.nowMs()) > CANCEL_PATIENCE_MS;
  if (!isOverdue(order)) return noteOrder(ctx, order, 'waiting for the broker to confirm the cancel');
  const note = `the broker has not confirmed its cancel; see to it there, then "bullpen resolve ${order.key}"`;
  const called = await changeOrder(ctx, order, (now) =>
    isOverdue(now) ? { order: { ...now, needsPerson: true, note } } : null,
  );
  return called.order;
}

/** An order that may be out is never given up. One that is not is denied once trying again is of no use. */
async function afterFailure(ctx: RunContext, known: Order, error: unknown): Promise<Progress> {
  const message = messageOf(error);
  const final = error instanceof BullpenError && !(error instanceof UnavailableError);
  const late = ctx.nowMs() >= (ctx.run.session?.endMs ?? 0);
  const [order = known] = await ctx.ports.store.ledger.orders({ key: known.key });
  ctx.ports.log.warn({ runId: order.runId, order: order.key }, message);
  if (order.status !== 'planned' || !(final || late)) {
    return waiting(ctx, order, message, Math.max(progressOf(ctx, order).waitMs ?? 0, PAUSE_MS.trouble));
  }
  return progressOf(ctx, await cancelOrder(ctx, order, final ? { rule: error.code, message } : stalePlan(order)));
}

/** A paper order needs no clock and nobody to watch it: the next run books what became of it. */
async function sendOnPaper(ctx: RunContext, known: Order): Promise<Order> {
  if (known.status !== 'planned') return isInFlight(known.status) ? recover(ctx, known) : known;
  await makeWay(ctx, known);
  const { order, changed } = await claim(ctx, known, await ctx.broker.quote(known.symbol), null);
  return changed && order.status === 'sent' ? submit(ctx, order) : sendOnPaper(ctx, order);
}

/** Takes an order as far as it can go now. Safe to run twice, even at once, and to break off anywhere. */
export async function advanceOrder(ctx: RunContext, order: Order): Promise<Progress> {
  if (!order.watched) return { order: await sendOnPaper(ctx, order), waitMs: null };
  try {
    if (order.status === 'planned') return await (order.purpose === 'stop' ? placeStop : place)(ctx, order);
    return progressOf(ctx, isInFlight(order.status) ? await watch(ctx, order) : order);
  } catch (error) {
    return afterFailure(ctx, order, error);
  }
}
