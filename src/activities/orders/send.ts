import { messageOf, UnavailableError } from '../../domain/errors.js';
import { KILLED, stoppedBySwitch } from '../../domain/orders/claim.js';
import { afterSilence, deliveryOf, sendsOut, withSend } from '../../domain/orders/delivery.js';
import { type Order, withReason } from '../../domain/orders/order.js';
import { unfilled } from '../../domain/orders/report.js';
import { isOut, isUnheard } from '../../domain/orders/states.js';
import type { Broker } from '../../ports/broker.js';
import { isKilled } from '../kill/flag.js';
import type { Trader } from '../trader.js';
import { cancelOrder } from './cancel.js';
import { killFlagFor } from './claim.js';
import { followOrder } from './follow.js';
import { booking, changeOrder, type OpenLedger, type OrderChange } from './records.js';

type Answer = Awaited<ReturnType<Broker['submit']>> | { silence: string };

/** What the answer to send number `send` does to the order as it now is. */
function hear(trader: Trader, order: Order, send: number, answer: Answer, { account }: OpenLedger): OrderChange | null {
  const before = deliveryOf(order);
  const delivery = before.sends === send ? { ...before, quietFromMs: trader.nowMs() } : before;
  const turnedAway = (note: string | null): OrderChange => ({
    order: { ...order, note, delivery: { ...delivery, turnedAway: delivery.turnedAway + 1 } },
  });
  if (!('status' in answer) && !isUnheard(order.status)) return null;
  if ('silence' in answer) return { order: { ...order, status: 'unknown', delivery, note: answer.silence } };
  if ('turnedAway' in answer) return turnedAway(answer.turnedAway);
  if (answer.brokerId === null) {
    if (!isUnheard(order.status)) return null;
    // An earlier send may have made the order, and be the very reason for this refusal.
    if (sendsOut(delivery) > 1) return turnedAway(answer.note);
  } else if (!trader.broker.dedupes && (order.brokerId ?? answer.brokerId) !== answer.brokerId) {
    return { order: withReason(order, { rule: 'look-alike', message: `the broker also has ${answer.brokerId}` }) };
  }
  return booking(trader, order, answer, account);
}

/** Makes the send that the ledger has just counted. */
export async function submit(trader: Trader, counted: Order): Promise<Order> {
  const { broker, ports, run } = trader;
  const { sends, lastSendMs } = deliveryOf(counted);
  const answer: Answer = await broker
    .submit(counted, lastSendMs + run.config.broker.timeoutSeconds * 1000)
    .catch((error: unknown) => ({ silence: `The broker did not answer for ${counted.key}: ${messageOf(error)}` }));
  const { order } = await changeOrder(trader, counted, (now, state) => hear(trader, now, sends, answer, state));
  // Nothing watches a paper order, so its activity must fail and be tried again.
  if ('silence' in answer && !order.watched) throw new UnavailableError('order_unknown', answer.silence);
  // A kill that came between the claim and the send found nothing at the broker to cancel.
  const overtaken = isOut(order.status) && order.purpose !== 'flatten' && (await isKilled(ports));
  return overtaken ? cancelOrder(trader, order, KILLED) : order;
}

function decideOn(
  trader: Trader,
  order: Order,
  state: OpenLedger,
  flagged: boolean,
  lookedAtMs: number,
): OrderChange | null {
  const { broker, run } = trader;
  const [delivery, nowMs] = [deliveryOf(order), trader.nowMs()];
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
      return booking(trader, order, report, state.account);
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
export async function recover(trader: Trader, claimed: Order): Promise<Order> {
  const lookedAtMs = trader.nowMs();
  const looked = await followOrder(trader, claimed);
  if (!isUnheard(looked.status) || looked.needsPerson) return looked;
  const flagged = looked.cancelAtMs === null && (await killFlagFor(trader, looked));
  const { sends, turnedAway } = deliveryOf(looked);
  const { order, changed } = await changeOrder(trader, looked, (current, state) => {
    const delivery = deliveryOf(current);
    // The look says nothing of a send that began or ended after it, nor of what the broker has shown since.
    const outdated = delivery.sends !== sends || delivery.turnedAway !== turnedAway;
    if (outdated || !isUnheard(current.status) || current.needsPerson) return null;
    return decideOn(trader, current, state, flagged, lookedAtMs);
  });
  return changed && deliveryOf(order).sends > sends ? submit(trader, order) : order;
}
