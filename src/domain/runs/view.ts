import * as z from 'zod';
import { isInvented, marketSchema } from '../config.js';
import { moneySchema } from '../money.js';
import { averagePrice, errorAsOfNow, intentSchema, type Order, shortfallBps, sideSchema } from '../orders/order.js';
import { ORDER_STATUSES } from '../orders/states.js';
import { alertSchema } from '../portfolio/alerts.js';
import { PARTS } from '../retention.js';
import { decisionSchema } from '../risk/plan.js';
import { reasonSchema } from '../risk/verdict.js';
import { signalSchema, symbolNoteSchema } from '../strategies/analysis/types.js';
import { TRIAL_ROLES } from '../strategies/release.js';
import { ADVICE, adviceIn } from '../team/advice.js';
import { type ModelCall, usageOf, usageSchema } from '../team/call.js';
import { type Checkpoint, statusSchema } from './checkpoint.js';
import { isNodeName, NODE_NAMES, RUN_KINDS } from './nodes.js';
import { forkOriginSchema, type RunRecord } from './record.js';
import { answerSchema, approvalSchema, outcomeSchema, runErrorSchema } from './state.js';
import type { Step } from './steps.js';

export const orderViewSchema = z.strictObject({
  key: z.string(),
  runId: z.string(),
  symbol: z.string(),
  side: sideSchema,
  purpose: intentSchema.shape.purpose,
  session: z.string(),
  strategyVersion: z.string(),
  build: z.string(),
  quantity: z.number(),
  limitPrice: moneySchema,
  status: z.enum(ORDER_STATUSES),
  filledQuantity: z.number(),
  averagePrice: moneySchema.nullable(),
  fees: moneySchema,
  shortfallBps: z.number().nullable(),
  brokerId: z.string().nullable(),
  /** What an order that has not ended is waiting for. */
  note: z.string().nullable(),
  needsPerson: z.boolean(),
  reasons: z.array(reasonSchema),
});
export type OrderView = z.infer<typeof orderViewSchema>;

export const runViewSchema = z.strictObject({
  runId: z.string(),
  threadId: z.string(),
  kind: z.enum(RUN_KINDS),
  asOf: z.string(),
  market: marketSchema,
  account: z.string(),
  /** The prices and news are those of the invented sample market. */
  invented: z.boolean(),
  strategyVersion: z.string(),
  build: z.string(),
  /** Null for the stable version. */
  role: z.enum(TRIAL_ROLES).nullable(),
  forkOf: forkOriginSchema.nullable(),
  status: statusSchema,
  /** Set while it waits at a breakpoint. */
  pausedBefore: z.enum(NODE_NAMES).nullable(),
  outcome: outcomeSchema.nullable(),
  nodes: z.array(z.strictObject({ name: z.enum(NODE_NAMES), ms: z.number() })),
  excluded: z.array(symbolNoteSchema),
  /** Defects in the data that did not exclude a symbol. */
  flags: z.array(symbolNoteSchema),
  /** By symbol, where its bars came from, when the source says. */
  origins: z.record(z.string(), z.string()),
  alerts: z.array(alertSchema),
  signals: z.array(signalSchema),
  decisions: z.array(decisionSchema),
  /** By symbol, what a person should do. It tells `hold` from `avoid`, and covers the owner's own shares. */
  advice: z.record(z.string(), z.enum(ADVICE)),
  approval: approvalSchema.nullable(),
  answer: answerSchema.nullable(),
  orders: z.array(orderViewSchema),
  usage: usageSchema,
  errors: z.array(runErrorSchema),
  /** What `prune` has removed, if anything. */
  pruned: z.array(z.enum(PARTS)).optional(),
});
export type RunView = z.infer<typeof runViewSchema>;

export const orderView = (order: Order): OrderView => ({
  key: order.key,
  runId: order.runId,
  symbol: order.symbol,
  side: order.side,
  purpose: order.purpose,
  session: order.session,
  strategyVersion: order.strategyVersion,
  build: order.build,
  quantity: order.quantity,
  limitPrice: order.limitPrice,
  status: order.status,
  filledQuantity: order.filledQuantity,
  averagePrice: averagePrice(order),
  fees: order.fees,
  shortfallBps: shortfallBps(order),
  brokerId: order.brokerId,
  note: order.note,
  needsPerson: order.needsPerson,
  reasons: order.reasons,
});

/** The analysts finish in any order; a view lists them in the pipeline's, so that equal runs look equal. */
const rank = (name: string): number => (isNodeName(name) ? NODE_NAMES.indexOf(name) : NODE_NAMES.length);

export function runView(
  run: RunRecord,
  steps: Step[],
  { status, working }: Checkpoint,
  orders: Order[],
  calls: ModelCall[],
): RunView {
  const nodes = steps.flatMap(({ key, ms }) => (isNodeName(key) ? [{ name: key, ms }] : []));
  return {
    runId: run.runId,
    threadId: run.threadId,
    kind: run.kind,
    asOf: run.asOf,
    market: run.market,
    account: run.accountId,
    invented: isInvented(run.config),
    strategyVersion: run.strategyVersion,
    build: run.build,
    role: run.trial?.role ?? null,
    forkOf: run.forkOf ?? null,
    status,
    pausedBefore: (status === 'awaiting_human' && working.pausedBefore) || null,
    outcome: working.outcome,
    nodes: nodes.sort((a, b) => rank(a.name) - rank(b.name)),
    excluded: working.excluded,
    flags: working.flags,
    origins: working.origins ?? {},
    alerts: working.alerts,
    signals: working.signals.toSorted((a, b) => rank(a.agent) - rank(b.agent)),
    decisions: [...(working.exits?.decisions ?? []), ...(working.decision?.decisions ?? [])],
    advice: adviceIn(working),
    approval: working.approval,
    answer: working.answer,
    orders: orders.map(orderView),
    usage: usageOf(calls),
    errors: working.errors.map((error) => errorAsOfNow(error, orders)),
    ...(run.pruned && { pruned: run.pruned }),
  };
}
