import { isSimulated } from '../../domain/config.js';
import { digestOf } from '../../domain/digest.js';
import { exactShares } from '../../domain/money.js';
import type { Intent, Order } from '../../domain/orders/order.js';
import { isEnded } from '../../domain/orders/states.js';
import type { Account } from '../../domain/portfolio/account.js';
import { isOurs, riskViewOf, sharesFree, worstCase } from '../../domain/portfolio/risk-view.js';
import type { Ports } from '../../ports/index.js';
import { sendOrders } from '../orders/execute.js';
import { advanceOrder } from '../orders/lifecycle.js';
import { reconcileAccount } from '../portfolio/reconcile.js';
import { contextFor, type RunContext } from '../runs/context.js';
import { loadRun } from '../runs/journal.js';
import { openMaintenanceRun } from '../runs/maintenance-run.js';
import { meetBroker } from '../runs/opening.js';

/** How long the command follows its sells. A worker takes over what is open after that. */
const PATIENCE_MS = 30_000;

/** For each symbol, the most that could be ours once its cancels are final. The claim shrinks it to what is. */
async function sellsFor(ctx: RunContext): Promise<Intent[]> {
  const { account, orders } = await ctx.ports.store.ledger.read({ accountId: ctx.run.accountId });
  if (account === null) return [];
  const book = riskViewOf(account, orders, ctx.nowMs(), null);
  const sells = new Map<string, Intent>();
  for (const { symbol, quantity, price, sector, type } of worstCase(book).filter(isOurs)) {
    const terms = { symbol, sector, referencePrice: price, limitPrice: price, averageVolume: null, target: 0 };
    sells.set(symbol, {
      ...terms,
      ...(type && { type }),
      side: 'sell',
      purpose: 'flatten',
      quantity: exactShares(quantity + (sells.get(symbol)?.quantity ?? 0)),
    });
  }
  // A paper sale that has its ending already cannot be cancelled, and need not be repeated.
  return [...sells.values()].filter(({ symbol }) => !ctx.broker.simulated || sharesFree(book, symbol) > 0);
}

/** The first attempt that has no orders yet. Its id, and so each key, comes from the kill's. */
async function attemptId({ store }: Ports, killId: string, accountId: string): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    const runId = `${killId}-flatten-${digestOf(accountId, 6)}-${attempt}`;
    if ((await store.ledger.orders({ runId })).length === 0) return runId;
  }
}

const contextOf = async (ports: Ports, { runId }: Order): Promise<RunContext> =>
  contextFor(ports, (await loadRun(ports, runId)).run);

async function follow(ports: Ports, sent: Order): Promise<Order> {
  const ctx = await contextOf(ports, sent);
  const untilMs = ports.nowMs() + PATIENCE_MS;
  for (let known = sent; ; ) {
    const { order, waitMs } = await advanceOrder(ctx, known);
    if (waitMs === null || order.needsPerson || ports.nowMs() + waitMs >= untilMs) return order;
    await ports.sleep(waitMs);
    [known = order] = await ports.store.ledger.orders({ key: order.key });
  }
}

/** A new attempt, for each symbol that `underWay` does not cover. Of two at once, the claim lets only one sell. */
async function sellTheRest(ports: Ports, killId: string, account: Account, underWay: Order[]): Promise<Order[]> {
  const { run: last } = await loadRun(ports, account.lastRunId);
  // A paper account sells at the open after its last purchase.
  const bought = account.pending.filter(({ side }) => side === 'buy').map(({ date }) => date);
  const day = isSimulated(last.config)
    ? { asOf: [account.asOf, ...bought].sort().at(-1) ?? account.asOf }
    : await meetBroker(ports, last.config);
  const runId = await attemptId(ports, killId, account.id);
  const draft = contextFor(ports, { ...last, ...day, runId });
  if (!draft.broker.simulated) await reconcileAccount(draft).catch(() => undefined);
  const sells = (await sellsFor(draft)).filter(({ symbol }) => !underWay.some((order) => order.symbol === symbol));
  if (sells.length === 0) return [];

  const ctx = await openMaintenanceRun(ports, { ...last, ...day, runId, kind: 'flatten', path: last.configPath });
  return sendOrders(ctx, sells, null);
}

/** Sells what Bullpen holds in one account, through ordinary keyed orders. Safe to repeat. */
export async function flattenAccount(ports: Ports, killId: string, account: Account): Promise<Order[]> {
  const open = await ports.store.ledger.orders({ accountId: account.id, unended: true });
  if (open.length === 0 && account.pending.length === 0 && Object.keys(account.positions).length === 0) return [];

  // An earlier attempt's sale goes on. One that is stuck must not hold up the other symbols.
  const earlier: Order[] = [];
  for (const order of open.filter(({ purpose }) => purpose === 'flatten')) {
    earlier.push((await advanceOrder(await contextOf(ports, order), order)).order);
  }
  const underWay = earlier.filter(({ status }) => !isEnded(status));
  const fresh = await sellTheRest(ports, killId, account, underWay);
  return Promise.all([...earlier, ...fresh].map((order) => follow(ports, order)));
}
