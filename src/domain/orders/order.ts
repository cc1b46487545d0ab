import * as z from 'zod';
import { type Config, commissionBps } from '../config.js';
import type { IsoDate } from '../dates.js';
import { digestOf } from '../digest.js';
import { marketOf } from '../markets/index.js';
import type { Trade } from '../markets/types.js';
import { type Decimal, dec, type Money, moneySchema, quotientOf, SHARE_DECIMALS } from '../money.js';
import type { Reason } from '../risk/verdict.js';
import type { Outcome, RunError } from '../runs/state.js';
import type { OrderReport } from './report.js';
import type { OrderStatus } from './states.js';

export const sideSchema = z.enum(['buy', 'sell']);

/** An order as it was decided. From here on it can only shrink. */
export const intentSchema = z.strictObject({
  symbol: z.string(),
  side: sideSchema,
  /** A `stop` rests at the broker until the price falls to its `limitPrice`, and then sells at the market. */
  purpose: z.enum(['plan', 'manual', 'exit', 'flatten', 'stop']),
  quantity: z.number().min(0),
  /** The shares to hold afterwards, which no order may overshoot. Null for a manual order. */
  target: z.number().min(0).nullable(),
  /** The price that the decision saw, from which shortfall is measured. */
  referencePrice: moneySchema,
  limitPrice: moneySchema,
  sector: z.string().nullable(),
  type: z.literal('etf').optional(),
  averageVolume: z.number().nullable(),
  /** It moves toward a strategy's target weight, so sales go first and pay for the buys. */
  rebalance: z.literal(true).optional(),
  /** It is for the fund that holds `team`'s idle cash. */
  rest: z.literal(true).optional(),
  /** The holding's own stop-loss, where the trader has asked for a tighter one. */
  stopLoss: z.number().optional(),
  /** A rule that shrinks it may leave a fraction of a share. */
  fractional: z.literal(true).optional(),
});
export type Intent = z.infer<typeof intentSchema>;

/** The attempts to put an order to the broker. Each is counted in the ledger before it is made. */
export interface Delivery {
  sends: number;
  /** Those of them that are known to have made no order. */
  turnedAway: number;
  lastSendMs: number;
  /** From when the latest send can no longer be under way. */
  quietFromMs: number;
  /** The broker's time just before the claim, and the look-alikes that it had by then. */
  brokerMs: number;
  lookAlikes: string[];
}

export interface Order extends Intent {
  key: string;
  accountId: string;
  runId: string;
  strategyVersion: string;
  build: string;
  asOf: IsoDate;
  /** The trading day on which it may fill. For a stop, its first day until it has ended, and then its last. */
  session: IsoDate;
  approvedQuantity: number;
  /** The digest that a person must have approved, or null when nobody had to be asked. */
  needsApproval: string | null;
  status: OrderStatus;
  /** Why it was shrunk, denied or left unfilled. */
  reasons: Reason[];
  brokerId: string | null;
  filledQuantity: number;
  filledValue: Money;
  fees: Money;
  /** Market time, which for a past date is not the wall clock. */
  claimedAtMs: number | null;
  endedAtMs: number | null;
  /** Its broker is not `simulated`, so a workflow of its own sees it through. Stored for readers with no broker at hand. */
  watched: boolean;
  delivery: Delivery | null;
  /** When what is unfilled is cancelled. */
  deadlineMs: number | null;
  /** When a cancel was first wanted. From then on it is not sent again. */
  cancelAtMs: number | null;
  /** What it is waiting for, or what is in its way. */
  note: string | null;
  /** Only a person can say what became of it. */
  needsPerson: boolean;
}

/** Made from nothing that a retry, a reset or a model can change. Short enough for any broker's client id. */
export const orderKey = (accountId: string, runId: string, symbol: string): string =>
  `bp-${digestOf([accountId, runId, symbol], 24)}`;

export const isOurKey = (key: string | null): boolean => /^bp-[0-9a-f]{24}$/.test(key ?? '');

export type OrderOrigin = Pick<
  Order,
  'watched' | 'accountId' | 'runId' | 'strategyVersion' | 'build' | 'asOf' | 'session' | 'needsApproval'
>;

export const plannedOrder = (intent: Intent, origin: OrderOrigin): Order => ({
  key: orderKey(origin.accountId, origin.runId, intent.symbol),
  approvedQuantity: intent.quantity,
  status: 'planned',
  reasons: [],
  brokerId: null,
  filledQuantity: 0,
  filledValue: '0',
  fees: '0',
  claimedAtMs: null,
  endedAtMs: null,
  delivery: null,
  deadlineMs: null,
  cancelAtMs: null,
  note: null,
  needsPerson: false,
  // Last, since V8 makes a new hidden class for each field that follows a leading spread.
  ...intent,
  ...origin,
});

export const decimalsOf = ({ fractional }: Pick<Intent, 'fractional'>): number => (fractional ? SHARE_DECIMALS : 0);

/** Protective orders wait for no person, and only a few rules can stop them. */
export const isProtective = ({ purpose }: Pick<Intent, 'purpose'>): boolean =>
  purpose === 'exit' || purpose === 'flatten' || purpose === 'stop';

/** A sale that a person has asked for. Neither a missing price nor a doubt about the data holds it back. */
export const isOwnersSale = ({ side, purpose }: Pick<Intent, 'side' | 'purpose'>): boolean =>
  side === 'sell' && (purpose === 'manual' || purpose === 'flatten');

/** The order with one more reason, unless it has had that one. */
export const withReason = (order: Order, why: Reason): Order =>
  order.reasons.some(({ rule }) => rule === why.rule) ? order : { ...order, reasons: [...order.reasons, why] };

export const averagePrice = ({ filledQuantity, filledValue }: Order): Money | null =>
  filledQuantity === 0 ? null : quotientOf(dec(filledValue), dec(filledQuantity), 6).toString();

/** What the filled shares cost against the decision's price, fees included. Positive is worse. */
export function shortfallBps(order: Order): number | null {
  if (order.filledQuantity === 0) return null;
  const ideal = dec(order.referencePrice).times(order.filledQuantity);
  const slip = order.side === 'buy' ? dec(order.filledValue).minus(ideal) : ideal.minus(order.filledValue);
  return slip.plus(order.fees).times(10_000).div(ideal).round(2).toNumber() + 0;
}

/** Neither broker gives an order's fees with its fills, so they come from the market's tables. Cash is reconciled. */
export function fillTotals(
  config: Config,
  trade: Omit<Trade, 'price'> & { value: Decimal },
): Pick<OrderReport, 'filledQuantity' | 'filledValue' | 'fees'> {
  if (trade.quantity === 0) return { filledQuantity: 0, filledValue: '0', fees: '0' };
  const fees = marketOf(config).charges({ ...trade, price: trade.value.div(trade.quantity) }, commissionBps(config));
  return { filledQuantity: trade.quantity, filledValue: trade.value.toString(), fees: fees.toString() };
}

/** What a run's orders, its exits among them, make of it. `halted`: its plan found the account halted. */
export function outcomeOf(orders: Order[], halted: boolean): Outcome {
  const stoppedFor = (...rules: string[]): boolean =>
    orders.some(({ reasons }) => reasons.some(({ rule }) => rules.includes(rule)));
  if (halted || stoppedFor('kill-switch', 'daily-loss', 'drawdown')) return 'halted';
  if (stoppedFor('stale-plan')) return 'expired';
  return orders.some(({ status }) => status !== 'denied' && status !== 'rejected') ? 'executed' : 'rejected';
}

/** A stored error has only a code and a message, so these words are what ties it to its order. They must not change. */
const naming = ({ side, symbol }: Order): string => `The order to ${side} ${symbol} `;

export const unsettledError = (order: Order): RunError => ({
  code: 'order_unknown',
  message: `${naming(order)}is unsettled: ${order.note}.`,
});

export const STOPPED_BY_KILL: RunError = {
  code: 'kill_switch',
  message: 'The kill switch stopped this run. If it has not been cleared since, "bullpen resume" clears it.',
};

/** A run's ending is stored once, but the order that it failed on can be settled afterwards. */
export function errorAsOfNow(error: RunError, orders: Order[]): RunError {
  if (error.code === STOPPED_BY_KILL.code) return STOPPED_BY_KILL;
  const named = orders.find((order) => error.message.startsWith(naming(order)));
  if (error.code !== 'order_unknown' || named === undefined || named.needsPerson) return error;
  const { side, symbol, status } = named;
  const message = `The run failed on its order to ${side} ${symbol}, which has since been settled: it is ${status}.`;
  return { code: 'order_settled', message };
}
