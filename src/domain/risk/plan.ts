import * as z from 'zod';
import { digestOf } from '../digest.js';
import { formatPercent, moneySchema, priceOf, roundedDown } from '../money.js';
import { decimalsOf, type Intent, intentSchema, isOwnersSale, isProtective } from '../orders/order.js';
import { limitPrice } from '../orders/pricing.js';
import type { RiskView } from '../portfolio/risk-view.js';
import type { ReviewVerdict } from '../team/opinion.js';
import { type Circumstances, escalations } from './escalation.js';
import { haltReasons, reviewOrder } from './review.js';
import type { RiskContext } from './rule.js';
import { SIZE_LIMITS } from './size-limits.js';
import { type Reason, reasonSchema, strictest, VERDICTS, type Verdict } from './verdict.js';

export const decisionSchema = z.strictObject({
  symbol: z.string(),
  action: z.enum(['buy', 'sell', 'hold']),
  /** The shares that the risk rules allow. */
  quantity: z.number().min(0),
  /** The shares that were asked for. */
  proposed: z.number().min(0),
  limitPrice: moneySchema.nullable(),
  verdict: z.enum(VERDICTS),
  /** Why it was proposed, then what the risk rules said. */
  reasons: z.array(reasonSchema),
});
export type Decision = z.infer<typeof decisionSchema>;

export const planSchema = z.strictObject({
  /** Names exactly these orders in exactly this run. An approval must quote it. */
  digest: z.string(),
  decisions: z.array(decisionSchema),
  orders: z.array(intentSchema),
  /** Why a person must approve; empty when nobody need be asked. */
  asks: z.array(reasonSchema),
  /** Why the account may only sell; empty when it may buy. */
  halts: z.array(reasonSchema),
});
export type Plan = z.infer<typeof planSchema>;

/** What the model reviewers make of a buy. It can only take away. */
export interface Advice extends Reason {
  verdict: ReviewVerdict;
}

const KEPT: Record<ReviewVerdict, number> = { pass: 1, halve: 0.5, veto: 0 };

/** A request to trade or to hold, before any rule has seen it. */
export interface TradeRequest extends Omit<Intent, 'side' | 'referencePrice' | 'limitPrice'> {
  action: Decision['action'];
  why: Reason;
  price: string | null;
  /** What is wrong with the symbol's data. It forbids a buy. */
  dataFault: string | null;
  /** Why it may not be bought today, whatever the limits say. */
  forbidden?: Reason;
  /** A buy's limit goes no higher. */
  maxPrice?: number;
  newsCredibility: number | null;
  advice?: Advice;
}

export type PlanContext = Omit<RiskContext, 'quote'> & Omit<Circumstances, 'newsCredibility'> & { runId: string };

/**
 * A buy that a lack of room has cut to under a quarter, and to under half a percent of the account.
 * A size that the user chose, by `maxOrderValue` or a rule of their own, is never one.
 */
function isRemnant({ quantity, referencePrice }: Intent, asked: number, cuts: Reason[], { base }: RiskView): boolean {
  const isChosen = cuts[0]?.rule === 'order-value' || cuts.some(({ rule }) => !(rule in SIZE_LIMITS));
  return !isChosen && quantity < asked / 4 && Number(referencePrice) * quantity < Number(base) * 0.005;
}

function judge(request: TradeRequest, context: PlanContext): { decision: Decision; order?: Intent; asks?: Reason[] } {
  const { symbol, action, why, type, dataFault, newsCredibility, advice } = request;
  const held = isOwnersSale({ side: action === 'sell' ? action : 'buy', purpose: request.purpose })
    ? context.book.holdings.find((holding) => holding.symbol === symbol)
    : undefined;
  const price = request.price ?? held?.price ?? null;
  const decided = (verdict: Verdict, reasons: Reason[], order?: Intent): Decision => ({
    symbol,
    action,
    quantity: order?.quantity ?? 0,
    proposed: request.quantity,
    limitPrice: order?.limitPrice ?? null,
    verdict,
    reasons: [why, ...reasons],
  });
  if (action === 'hold') return { decision: decided('APPROVE', []) };
  if (action === 'buy' && request.forbidden) return { decision: decided('REJECT', [request.forbidden]) };
  if (price === null || (action === 'buy' && dataFault !== null)) {
    const missing = { rule: 'missing-data', message: dataFault ?? 'there is no usable price' };
    return { decision: decided('REJECT', [missing]) };
  }

  const quote = { price, previousClose: price };
  const collared = limitPrice({ side: action, purpose: request.purpose, type }, quote, context);
  const bid = request.maxPrice ? context.market.toTick(priceOf(request.maxPrice), context.session, 'down', type) : null;
  const limit = bid?.lt(collared) ? bid.toString() : collared;
  const advised = advice ? roundedDown(request.quantity * KEPT[advice.verdict], decimalsOf(request)) : request.quantity;
  const { purpose, target, sector, averageVolume } = request;
  const proposed: Intent = {
    purpose,
    quantity: advised,
    target,
    symbol,
    sector,
    averageVolume,
    side: action,
    referencePrice: price,
    limitPrice: limit,
    ...(type && { type }),
    ...(request.rebalance && { rebalance: true }),
    ...(request.stopLoss !== undefined && { stopLoss: request.stopLoss }),
    ...(request.rest && { rest: true }),
    ...(request.fractional && { fractional: true }),
  };
  const review = reviewOrder(proposed, { ...context, quote, countsSales: true });
  const { quantity } = review;
  const cut = advice && advised < request.quantity ? [{ rule: advice.rule, message: advice.message }] : [];
  const terms = [
    ...(limit === collared ? [] : [{ rule: 'trader-price', message: `the trader pays no more than ${limit}` }]),
    ...(request.stopLoss
      ? [{ rule: 'trader-stop', message: `its stop will be ${formatPercent(request.stopLoss)} below cost` }]
      : []),
  ];
  const reasons = [...cut, ...review.reasons, ...terms];
  const verdict = cut.length > 0 ? strictest([review.verdict, 'REDUCE']) : review.verdict;
  if (quantity === 0) return { decision: decided(verdict, reasons) };

  const order = { ...proposed, quantity };
  if (why.rule === 'vote' && action === 'buy' && isRemnant(order, advised, review.reasons, context.book)) {
    const message = `the limits leave ${quantity} of ${advised} shares, which is too little to matter`;
    return { decision: decided('REJECT', [...reasons, { rule: 'too-small', message }]) };
  }
  const asks = [...escalations(order, { ...context, newsCredibility }), ...(review.asks ?? [])];
  const final = asks.length > 0 ? strictest([verdict, 'ESCALATE']) : verdict;
  return { decision: decided(final, [...reasons, ...asks], order), order, asks };
}

/** The book with an order counted as open. */
export function reserve(book: RiskView, order: Intent, { session, strategyVersion }: PlanContext): RiskView {
  const { symbol, side, quantity, sector, type, limitPrice: price } = order;
  return {
    ...book,
    open: [
      ...book.open,
      {
        symbol,
        side,
        quantity,
        price,
        sector,
        strategyVersion,
        protective: isProtective(order),
        ...(type && { type }),
      },
    ],
    claims: [...book.claims, { symbol, side, quantity, session, ageMs: 0 }],
  };
}

/** Judges requests in turn, each against a view of the account that already counts the ones before it. */
export function makePlan(requests: TradeRequest[], context: PlanContext): Plan {
  const decisions: Decision[] = [];
  const orders: Intent[] = [];
  const asks = new Map<string, Reason>();
  let current = context;
  for (const request of requests) {
    const judged = judge(request, current);
    decisions.push(judged.decision);
    if (judged.order === undefined) continue;
    orders.push(judged.order);
    current = { ...context, book: reserve(current.book, judged.order, context) };
    for (const ask of judged.asks ?? []) asks.set(ask.message, ask);
  }
  const digest = digestOf([context.runId, orders]);
  return { digest, decisions, orders, asks: [...asks.values()], halts: haltReasons(context) };
}
