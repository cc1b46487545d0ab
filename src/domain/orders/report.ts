import type { IsoDate } from '../dates.js';
import { dec, exactShares, type Money } from '../money.js';
import type { Fill } from '../portfolio/account.js';
import type { Order } from './order.js';
import { type BrokerStatus, canBecome, isEnded } from './states.js';

/** What a broker says of an order. Totals rather than increments, so that hearing it twice is harmless. */
export interface OrderReport {
  brokerId: string | null;
  status: BrokerStatus;
  filledQuantity: number;
  filledValue: Money;
  fees: Money;
  /** The market time of the latest change. */
  atMs: number;
  /** The broker's reason for leaving it unfilled. */
  note: string | null;
  basis?: Fill['basis'];
  /** The trading day of the latest change, where an order can outlast its first. */
  date?: IsoDate;
}

export const unfilled = (status: BrokerStatus, atMs: number, note: string | null): OrderReport => ({
  brokerId: null,
  status,
  filledQuantity: 0,
  filledValue: '0',
  fees: '0',
  atMs,
  note,
});

/** An order in the broker's books, ours or not. */
export interface BrokerOrder extends Pick<Order, 'symbol' | 'side' | 'quantity'> {
  /** The client order id, at a broker that keeps one. */
  key: string | null;
  /** Null for an order at the market. */
  limitPrice: Money | null;
  /** The broker's id of the order that it took the place of. */
  replaces?: string;
  /** On the broker's clock. */
  placedAtMs: number;
  report: OrderReport & { brokerId: string };
}

/** The order after a report, and the shares newly filled. Null when the report is old or says nothing new. */
export function applyReport(order: Order, report: OrderReport): { order: Order; fill: Fill | null } | null {
  const quantity = exactShares(report.filledQuantity - order.filledQuantity);
  const status = canBecome(order.status, report.status) ? report.status : order.status;
  if (order.claimedAtMs === null || quantity < 0 || (quantity === 0 && status === order.status)) return null;

  const { key, symbol, side, sector, type, strategyVersion, stopLoss } = order;
  const session = (order.purpose === 'stop' && report.date) || order.session;
  const known = { ...(type && { type }), ...(stopLoss && { stopLoss }), ...(report.basis && { basis: report.basis }) };
  const value = dec(report.filledValue).minus(order.filledValue).toString();
  const fees = dec(report.fees).minus(order.fees).toString();
  const totals = { filledQuantity: report.filledQuantity, filledValue: report.filledValue, fees: report.fees };
  const noted = report.note !== null && status !== order.status;
  return {
    order: {
      ...order,
      ...(quantity > 0 ? totals : {}),
      status,
      session: isEnded(status) ? session : order.session,
      note: null,
      needsPerson: false,
      brokerId: order.brokerId ?? report.brokerId,
      endedAtMs: isEnded(status) ? (order.endedAtMs ?? report.atMs) : null,
      reasons: noted ? [...order.reasons, { rule: 'broker', message: String(report.note) }] : order.reasons,
    },
    fill:
      quantity === 0
        ? null
        : {
            key,
            symbol,
            side,
            quantity,
            value,
            fees,
            date: session,
            atMs: report.atMs,
            sector,
            strategyVersion,
            ...known,
          },
  };
}
