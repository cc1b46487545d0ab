import * as z from 'zod';
import { latest } from '../activities/run/journal.js';
import { NotFoundError } from '../domain/errors.js';
import { marketOf } from '../domain/market/index.js';
import { dec, moneySchema, sum } from '../domain/money.js';
import { intentSchema } from '../domain/orders/order.js';
import { isErrand, RUN_KINDS } from '../domain/run/nodes.js';
import { approvalSchema } from '../domain/run/state.js';
import { runViewSchema } from '../domain/run/view.js';
import { quoted } from '../domain/text.js';
import type { RunFilter, StoredRun } from '../ports/store.js';
import type { Desk } from './desk.js';
import { findRun, type RunLine, runLine, runLineSchema } from './inspect.js';
import { badCursor, firstPage, type Page, type Paging, pageOf } from './page.js';

/** Newest first. */
export async function pageOfRuns(
  { ports }: Desk,
  { limit, cursor, ...filter }: Paging & Pick<RunFilter, 'status' | 'kinds' | 'threadId'>,
): Promise<Page<RunLine>> {
  const { runs } = ports.store;
  const found = await runs.list({ ...filter, limit: limit + 1, before: cursor });
  if (found.length === 0 && cursor !== undefined && (await runs.load(cursor)) === null) throw badCursor();
  return firstPage(found.map(runLine), limit, ({ runId }) => runId);
}

/** A thread is a run and its forks, and is listed as that run. */
export const pageOfThreads = (desk: Desk, paging: Paging): Promise<Page<RunLine>> =>
  pageOfRuns(desk, { ...paging, kinds: RUN_KINDS.filter((kind) => kind !== 'fork') });

export async function pageOfThread(desk: Desk, threadId: string, paging: Paging): Promise<Page<RunLine>> {
  const page = await pageOfRuns(desk, { ...paging, threadId });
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
  orders: z.array(intentSchema.extend({ value: moneySchema })),
  value: moneySchema,
});
export type ApprovalRequest = z.infer<typeof requestSchema>;

function requestIn(stored: StoredRun): ApprovalRequest[] {
  const { approval, answer, decision, pausedBefore } = latest(stored).working;
  if (approval === null || decision === null || answer !== null || pausedBefore) return [];
  const { accountId: account, strategyVersion, config } = stored.run;
  const { runId, kind, asOf, market, invented } = runLine({ ...stored, status: 'awaiting_human', outcome: null });
  const { currency, cashDecimals } = marketOf(config);
  const orders = decision.orders.map((order) => {
    return { ...order, value: dec(order.limitPrice).times(order.quantity).toFixed(cashDecimals) };
  });
  const value = sum(orders.map((order) => dec(order.value))).toFixed(cashDecimals);
  const about = { runId, kind, asOf, market, invented, account, strategyVersion, currency };
  return [{ ...about, realMoney: config.broker.kind !== 'paper' && config.broker.live, ...approval, orders, value }];
}

/** The plans that wait for a person, newest first. */
export async function inbox(desk: Desk, paging: Paging): Promise<Page<ApprovalRequest>> {
  const waiting = await pageOfRuns(desk, { ...paging, status: 'awaiting_human' });
  const stored = await Promise.all(waiting.items.map(({ runId }) => findRun(desk, runId)));
  return { items: stored.flatMap(requestIn), next: waiting.next };
}

export const stepLineSchema = z.strictObject({
  step: z.int(),
  node: z.string(),
  status: runViewSchema.shape.status,
  checkpointId: z.string(),
  ms: z.number(),
});

export async function pageOfSteps(
  desk: Desk,
  runId: string,
  paging: Paging,
): Promise<Page<z.infer<typeof stepLineSchema>>> {
  const lines = (await findRun(desk, runId)).steps.map(({ key, ms, head: { step, status, checkpointId } }) => {
    return { step, node: key, status, checkpointId, ms };
  });
  return pageOf(lines, paging, ({ step }) => String(step));
}

/** Null for a run with no workflow, and where Temporal is not the home's own. */
export async function temporalLink(desk: Desk, runId: string): Promise<string | null> {
  const { kind } = (await findRun(desk, runId)).run;
  const { temporalUi } = (await desk.session()).endpoints;
  if (temporalUi === null || kind === 'fork' || isErrand(kind)) return null;
  return `${temporalUi}/namespaces/default/workflows/${encodeURIComponent(runId)}`;
}
