import { InputError, messageOf } from '../../domain/errors.js';
import { dec, type Money } from '../../domain/money.js';
import { deliveryOf, hasTermsOf } from '../../domain/orders/delivery.js';
import type { Order } from '../../domain/orders/order.js';
import { fillTotals } from '../../domain/orders/order.js';
import { type OrderReport, unfilled } from '../../domain/orders/report.js';
import { isUnacknowledged } from '../../domain/orders/states.js';
import { type OrderView, orderView } from '../../domain/runs/view.js';
import { quoted } from '../../domain/text.js';
import type { AppContext } from '../context.js';
import { contextFor, type RunContext } from '../runs/context.js';
import { loadRun } from '../runs/journal.js';
import { signatureOf } from '../signature.js';
import { followOrder } from './follow.js';
import { booking, changeOrder, orderEvent } from './records.js';

/** What a person has found at the broker: no such order, this one, or one that ended with so many shares filled. */
export type Finding = { notSent: true } | { brokerId: string } | { filled: number; price: Money };

const isUnsettled = ({ status, needsPerson }: Order): boolean => needsPerson || isUnacknowledged(status);

/** KIS's ids begin with the day, which a person reading its screens will not type, nor the leading zeros. */
const sameId = (id: string, typed: string): boolean =>
  id === typed || id.split(':').at(-1) === typed.replace(/^0+/, '');

async function lookAlikes({ broker, ports }: RunContext, order: Order): Promise<OrderReport[]> {
  const taken = (await ports.store.ledger.orders({ accountId: order.accountId })).map(({ brokerId }) => brokerId);
  const listed = (await broker.list(order.session)).filter((one) => hasTermsOf(order, one));
  return listed.map(({ report }) => report).filter(({ brokerId }) => !taken.includes(brokerId));
}

const described = (reports: OrderReport[]): string =>
  reports.length === 0
    ? 'The broker lists no order with its terms'
    : `With its terms the broker lists ${reports.map((one) => `${one.brokerId} (${one.status}, ${one.filledQuantity} filled)`).join(', ')}`;

async function reportFor(ctx: RunContext, order: Order, finding: Finding, by: string): Promise<OrderReport> {
  const { side, quantity, limitPrice, session } = order;
  const ended = unfilled(isUnacknowledged(order.status) ? 'rejected' : 'cancelled', ctx.nowMs(), `settled by ${by}`);
  if ('notSent' in finding) {
    if (order.filledQuantity === 0) return ended;
    throw new InputError(
      `${order.filledQuantity} shares of ${order.key} have filled. Settle it with --filled and --price.`,
    );
  }
  if ('brokerId' in finding) {
    const alike = await lookAlikes(ctx, order);
    const named = alike.find(({ brokerId }) => sameId(brokerId ?? '', finding.brokerId));
    if (named !== undefined) return named;
    throw new InputError(`${quoted(finding.brokerId)} cannot be this order. ${described(alike)}.`);
  }
  const { filled, price } = finding;
  if (filled < order.filledQuantity || filled > quantity) {
    throw new InputError(`--filled is ${filled}. Give the order's total, from ${order.filledQuantity} to ${quantity}.`);
  }
  if (side === 'buy' ? dec(price).gt(limitPrice) : dec(price).lt(limitPrice)) {
    throw new InputError(`An order to ${side} at ${limitPrice} cannot have filled at ${price}. Check --price.`);
  }
  if (filled > order.filledQuantity && dec(price).times(filled).lte(order.filledValue)) {
    throw new InputError(`${order.filledQuantity} shares have filled for ${order.filledValue} already. Check --price.`);
  }
  const totals = fillTotals(ctx.run.config, {
    side,
    quantity: filled,
    value: dec(price).times(filled),
    date: session,
    type: order.type,
  });
  return { ...ended, ...totals, status: filled === quantity ? 'filled' : 'cancelled' };
}

/** Settles an unknown order in a person's name, unless one more look at the broker settles it first. */
export async function resolveOrder(
  app: AppContext,
  key: string,
  finding: Finding | null,
  signature: { by: string; reason?: string },
): Promise<{ order: OrderView; settledBy: string | null }> {
  const { ports } = app;
  const { by, reason } = signatureOf(signature.by, signature.reason);
  const [stored] = await ports.store.ledger.orders({ key });
  if (stored === undefined)
    throw new InputError(`There is no order ${quoted(key)}. "bullpen orders --open" gives the keys.`);
  if (!isUnsettled(stored)) throw new InputError(`Order ${key} is ${stored.status}, so there is nothing to settle.`);

  await app.joinRedis();
  const ctx = contextFor(ports, (await loadRun(ports, stored.runId)).run);
  const looked = await followOrder(ctx, stored).catch(() => stored);
  if (!isUnsettled(looked)) return { order: orderView(looked), settledBy: null };
  if (finding === null) {
    const seen = await lookAlikes(ctx, looked).then(
      described,
      (error: unknown) => `The broker was not reached (${messageOf(error)})`,
    );
    const terms = `${looked.side} ${looked.quantity} ${looked.symbol} at ${looked.limitPrice} on ${looked.session}`;
    throw new InputError(
      `${key} is to ${terms}. ${seen}. Check there, then pass --not-sent, --broker-id, or --filled and --price.`,
    );
  }

  const report = await reportFor(ctx, looked, finding, by);
  const { order, changed } = await changeOrder(ctx, looked, (current, { account }) => {
    if (!isUnsettled(current)) return null;
    const seconds = Math.ceil((deliveryOf(current).quietFromMs - ctx.nowMs()) / 1000);
    if (current.watched && seconds > 0)
      throw new InputError(`A send of ${key} may be under way. Try again in ${seconds} s.`);
    const change = booking(ctx, current, report, account);
    return (
      change && {
        ...change,
        events: [orderEvent(ctx, change.order, 'ORDER_RESOLVED', { by, reason, finding }), ...(change.events ?? [])],
      }
    );
  });
  return { order: orderView(order), settledBy: changed ? by : null };
}
