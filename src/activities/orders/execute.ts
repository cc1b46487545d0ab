import { failBehind } from '../../domain/errors.js';
import { type Intent, type Order, plannedOrder } from '../../domain/orders/order.js';
import { outcomeOf, unsettledError } from '../../domain/orders/outcome.js';
import { isEnded } from '../../domain/orders/states.js';
import { draftEvent } from '../../domain/run/event.js';
import type { Outcome } from '../../domain/run/state.js';
import type { Ports } from '../../ports/index.js';
import { type Activities, guardId } from '../../workflows/contract.js';
import { commit, loadRun } from '../run/journal.js';
import { stopIfOver } from '../run/stop.js';
import { sessionOf, type Trader, traderFor } from '../trader.js';
import { advanceOrder } from './life.js';
import { enterOrders } from './records.js';

/** Enters the orders, takes each as far as it goes now, and leaves those that go on to a workflow of their own. */
export async function sendOrders(trader: Trader, intents: Intent[], needsApproval: string | null): Promise<Order[]> {
  if (intents.length === 0) return [];
  const { accountId, runId, strategyVersion, build, asOf } = trader.run;
  const watched = !trader.broker.simulated;
  const origin = { accountId, runId, strategyVersion, build, asOf, session: sessionOf(trader), needsApproval, watched };
  const planned = intents.map((intent) => plannedOrder(intent, origin));
  const sent: Order[] = [];
  for (const entered of await enterOrders(trader, planned)) {
    const { order, waitMs } = await advanceOrder(trader, entered);
    if (waitMs !== null) await trader.ports.engine?.startOrder(order);
    sent.push(order);
  }
  return sent;
}

const isSettled = ({ status, needsPerson }: Order): boolean => isEnded(status) || needsPerson;

/** One step in an order's life. Gives the time until the next, or null once it has ended. */
export async function stepOrder(ports: Ports, key: string): Promise<number | null> {
  const [known = failBehind(`order ${key}`)] = await ports.store.ledger.orders({ key });
  const { run } = await loadRun(ports, known.runId);
  const { order, waitMs } = await advanceOrder(traderFor(ports, run), known);
  if (!isSettled(order)) return waitMs;
  await ports.engine?.wake(run.runId);
  // The guard puts the stop back, or starts an exit's next attempt.
  await ports.engine?.wake(guardId(ports.store.id, run.accountId));
  return waitMs;
}

/** The step that a run takes when it has nothing left to do but wait for its orders. */
export const MARKET_STEP = 'market';

export async function awaitOrders(
  ports: Ports,
  runId: string,
  planned: Outcome,
): ReturnType<Activities['await_orders']> {
  const stored = await loadRun(ports, runId);
  await stopIfOver(ports, stored);
  const orders = await ports.store.ledger.orders({ runId });
  if (planned === 'executed' && orders.length === 0) failBehind(`the orders of run ${runId}`);
  if (!orders.every(isSettled)) {
    const events = [draftEvent(stored.run, 'trade_executor', 'ORDERS_AWAITED', { keys: orders.map(({ key }) => key) })];
    return { steps: [await commit(ports, runId, MARKET_STEP, { update: {}, events })], ending: null };
  }
  const errors = orders.filter(({ needsPerson }) => needsPerson).map(unsettledError);
  const byOrders = orders.length > 0 && (planned === 'executed' || planned === 'rejected');
  const outcome = byOrders ? outcomeOf(orders, false) : planned;
  return { steps: [], ending: { outcome: errors.length > 0 ? null : outcome, errors } };
}
