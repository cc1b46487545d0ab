import { failBehind } from '../../domain/errors.js';
import { type Intent, type Order, outcomeOf, plannedOrder, unsettledError } from '../../domain/orders/order.js';
import { isEnded } from '../../domain/orders/states.js';
import type { Plan } from '../../domain/risk/plan.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { Outcome } from '../../domain/runs/state.js';
import { type Activities, guardId } from '../../domain/runs/workflow-contract.js';
import type { Ports } from '../../ports/index.js';
import { contextFor, type RunContext, sessionOf } from '../runs/context.js';
import { stopIfOver } from '../runs/ending.js';
import { commit, loadRun } from '../runs/journal.js';
import { pluginRules } from '../strategies/plugins.js';
import { advanceOrder } from './lifecycle.js';
import { enterOrders } from './records.js';

/** Enters the orders, takes each as far as it goes now, and leaves those that go on to a workflow of their own. */
export async function sendOrders(ctx: RunContext, intents: Intent[], needsApproval: string | null): Promise<Order[]> {
  if (intents.length === 0) return [];
  const { accountId, runId, strategyVersion, build, asOf } = ctx.run;
  const watched = !ctx.broker.simulated;
  const origin = { accountId, runId, strategyVersion, build, asOf, session: sessionOf(ctx), needsApproval, watched };
  const planned = intents.map((intent) => plannedOrder(intent, origin));
  if (ctx.simulation) return ctx.simulation.send(ctx, planned, await pluginRules(ctx));
  const sent: Order[] = [];
  for (const entered of await enterOrders(ctx, planned)) {
    const { order, waitMs } = await advanceOrder(ctx, entered);
    if (waitMs !== null) await ctx.ports.engine?.startOrder(order);
    sent.push(order);
  }
  return sent;
}

const isSettled = ({ status, needsPerson }: Order): boolean => isEnded(status) || needsPerson;

/** One step in an order's life. Gives the time until the next, or null once it has ended. */
export async function stepOrder(ports: Ports, key: string): Promise<number | null> {
  const [known = failBehind(`order ${key}`)] = await ports.store.ledger.orders({ key });
  const { run } = await loadRun(ports, known.runId);
  const { order, waitMs } = await advanceOrder(contextFor(ports, run), known);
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

export async function sendAll(ctx: RunContext, plan: Plan | null): Promise<{ orders: Order[]; claimed: string[] }> {
  const orders = await sendOrders(ctx, plan?.orders ?? [], plan?.asks.length ? plan.digest : null);
  return { orders, claimed: orders.filter(({ claimedAtMs }) => claimedAtMs !== null).map(({ key }) => key) };
}
