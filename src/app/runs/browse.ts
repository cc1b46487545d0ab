import * as z from 'zod';
import { NotFoundError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec, moneySchema, sum } from '../../domain/money.js';
import { intentSchema } from '../../domain/orders/order.js';
import { isMaintenanceRun, RUN_KINDS } from '../../domain/runs/nodes.js';
import { answerSchema, approvalSchema } from '../../domain/runs/state.js';
import { runViewSchema } from '../../domain/runs/view.js';
import { quoted } from '../../domain/text.js';
import type { RunFilter, StoredRun } from '../../ports/store.js';
import type { AppContext } from '../context.js';
import { sentAnswer } from './answer.js';
import {
  badCursor,
  findRun,
  firstPage,
  type Page,
  type Paging,
  pageOf,
  type RunLine,
  runLine,
  runLineSchema,
} from './inspect.js';
import { latest } from './journal.js';

/** Newest first. */
export async function pageOfRuns(
  { ports }: AppContext,
  { limit, cursor, ...filter }: Paging & Pick<RunFilter, 'status' | 'kinds' | 'threadId'>,
): Promise<Page<RunLine>> {
  const { runs } = ports.store;
  const found = await runs.list({ ...filter, limit: limit + 1, before: cursor });
  if (found.length === 0 && cursor !== undefined && (await runs.load(cursor)) === null) throw badCursor();
  return firstPage(found.map(runLine), limit, ({ runId }) => runId);
}

/** A thread is a run and its forks, and is listed as that run. */
export const pageOfThreads = (app: AppContext, paging: Paging): Promise<Page<RunLine>> =>
  pageOfRuns(app, { ...paging, kinds: RUN_KINDS.filter((kind) => kind !== 'fork') });

export async function pageOfThread(app: AppContext, threadId: string, paging: Paging): Promise<Page<RunLine>> {
  const page = await pageOfRuns(app, { ...paging, threadId });
  if (page.items.length > 0 || paging.cursor !== undefined) return page;
  throw new NotFoundError(`There is no thread ${quoted(threadId)}. Use the threadId of a run.`);
}

export const requestSchema = z.strictObject({
  ...runLineSchema.pick({ runId: true, kind: true, asOf: true, market: true, invented: true }).shape,
  ...runViewSchema.pick({ account: true, strategyVersion: true }).shape,
  ...approvalSchema.shape,
  currency: z.string(),
  realMoney: z.boolean(),
  /** What the digest names. Each `value` is at the limit price. A limit that is tightened meanwhile still holds. */
  orders: z.array(intentSchema.extend({ value: moneySchema, why: z.string() })),
  /** Of all the orders, and then of each side. */
  value: moneySchema,
  buys: moneySchema,
  sales: moneySchema,
  /** An answer that has been sent, and that no worker has taken yet. */
  sent: answerSchema.nullable(),
});
export type ApprovalRequest = z.infer<typeof requestSchema>;

async function requestIn({ ports }: AppContext, stored: StoredRun): Promise<ApprovalRequest[]> {
  const { approval, answer, decision, pausedBefore } = latest(stored).working;
  if (approval === null || decision === null || answer !== null || pausedBefore) return [];
  const { accountId: account, strategyVersion, config } = stored.run;
  const { runId, kind, asOf, market, invented } = runLine({ ...stored, status: 'awaiting_human', outcome: null });
  const { currency, cashDecimals } = marketOf(config);
  const orders = decision.orders.map((order) => {
    const why = decision.decisions.find(({ symbol }) => symbol === order.symbol)?.reasons[0]?.message ?? '';
    return { ...order, why, value: dec(order.limitPrice).times(order.quantity).toFixed(cashDecimals) };
  });
  const total = (...sides: string[]): string =>
    sum(orders.filter(({ side }) => sides.includes(side)).map(({ value }) => dec(value))).toFixed(cashDecimals);
  const sums = { value: total('buy', 'sell'), buys: total('buy'), sales: total('sell') };
  const about = { runId, kind, asOf, market, invented, account, strategyVersion, currency };
  return [
    { ...about, realMoney: config.broker.live, ...approval, orders, ...sums, sent: await sentAnswer(ports, runId) },
  ];
}

/** The plans that wait for a person, newest first. */
export async function inbox(app: AppContext, paging: Paging): Promise<Page<ApprovalRequest>> {
  const waiting = await pageOfRuns(app, { ...paging, status: 'awaiting_human' });
  const requests = await Promise.all(waiting.items.map(async ({ runId }) => requestIn(app, await findRun(app, runId))));
  return { items: requests.flat(), next: waiting.next };
}

export const stepLineSchema = z.strictObject({
  step: z.int(),
  node: z.string(),
  status: runViewSchema.shape.status,
  checkpointId: z.string(),
  ms: z.number(),
});

export async function pageOfSteps(
  app: AppContext,
  runId: string,
  paging: Paging,
): Promise<Page<z.infer<typeof stepLineSchema>>> {
  const lines = (await findRun(app, runId)).steps.map(({ key, ms, head: { step, status, checkpointId } }) => {
    return { step, node: key, status, checkpointId, ms };
  });
  return pageOf(lines, paging, ({ step }) => String(step));
}

/** Null for a run with no workflow, and where Temporal is not the home's own. */
export async function temporalLink(app: AppContext, runId: string): Promise<string | null> {
  const { kind } = (await findRun(app, runId)).run;
  const { temporalUi } = (await app.session()).endpoints;
  if (temporalUi === null || kind === 'fork' || isMaintenanceRun(kind)) return null;
  return `${temporalUi}/namespaces/default/workflows/${encodeURIComponent(runId)}`;
}
