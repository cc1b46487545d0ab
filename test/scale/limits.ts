// The limits, worked out again from the log's orders and fills. It imports nothing of the product's rules.
import type { EventEnvelope } from '../../src/domain/runs/event.js';

export interface Terms {
  capital: number;
  maxOrdersPerDay: number;
  maxPositions: number;
  maxOrderValue: number;
  maxPosition: number;
  maxSector: number;
  /** On paper the log has a fill at once, though it happens only when its session opens. */
  fillsAtNextOpen: boolean;
  sectors: Record<string, string | null>;
  closeOf(symbol: string, date: string): number;
}

interface Sent {
  key: string;
  symbol: string;
  side: 'buy' | 'sell';
  purpose: string;
  session: string;
  quantity: number;
  limitPrice: string;
  filled: number;
  ended: boolean;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
/** The sums here are floats. */
const CENT = 0.01;

/** What is held and on order of each symbol, just before `order`. */
function stakes(earlier: Sent[], order: Sent, { fillsAtNextOpen }: Terms) {
  const bySymbol = new Map<string, { held: number; selling: number; buying: number }>();
  for (const one of earlier) {
    const ahead = fillsAtNextOpen && one.session >= order.session && one.filled > 0;
    const { filled, ended } = ahead ? { filled: 0, ended: false } : one;
    const stake = bySymbol.get(one.symbol) ?? { held: 0, selling: 0, buying: 0 };
    const open = ended ? 0 : one.quantity - filled;
    stake.held += one.side === 'buy' ? filled : -filled;
    if (one.side === 'buy') stake.buying += open * Number(one.limitPrice);
    else stake.selling += open;
    bySymbol.set(one.symbol, stake);
  }
  return [...bySymbol].map(([symbol, stake]) => ({ symbol, ...stake })).filter(({ held, buying }) => held + buying > 0);
}

/** By rule: what the account reaches with this order, and the most that it may. */
function reached(earlier: Sent[], order: Sent, asOf: string, terms: Terms): Record<string, [number, number]> {
  const { capital, sectors, closeOf } = terms;
  const all = stakes(earlier, order, terms);
  const own = all.find(({ symbol }) => symbol === order.symbol);
  const value = order.quantity * Number(order.limitPrice);
  const exposure = (counts: (symbol: string) => boolean) =>
    value + sum(all.map(({ symbol, held, buying }) => (counts(symbol) ? held * closeOf(symbol, asOf) + buying : 0)));
  const today = earlier.filter(({ session, purpose }) => session === order.session && purpose !== 'stop').length + 1;
  return {
    ...(order.purpose !== 'stop' && { 'order-value': [value, capital * terms.maxOrderValue] }),
    ...(order.purpose !== 'exit' && order.purpose !== 'stop' && { 'orders-per-day': [today, terms.maxOrdersPerDay] }),
    ...(order.side === 'sell'
      ? { 'no-short-sale': [order.quantity, own ? own.held - own.selling : 0] }
      : {
          'position-count': [all.length + (own ? 0 : 1), terms.maxPositions],
          'position-cap': [exposure((symbol) => symbol === order.symbol), capital * terms.maxPosition],
          'sector-cap': [exposure((symbol) => sectors[symbol] === sectors[order.symbol]), capital * terms.maxSector],
          capital: [exposure(() => true), capital],
        }),
  };
}

/** Walks one account's events in the log's order. `asOfs` has the date of each run. */
export function limitsPassed(events: EventEnvelope[], asOfs: Map<string, string>, terms: Terms) {
  const sent: Sent[] = [];
  const faults: string[] = [];
  for (const { event_type: type, correlation_id: runId, payload } of events) {
    const known = sent.find(({ key }) => key === payload.key);
    if (type === 'ORDER_SENT') {
      const order = { ...payload, filled: 0, ended: false } as unknown as Sent;
      for (const [rule, [got, most]] of Object.entries(reached(sent, order, asOfs.get(runId) ?? '', terms))) {
        if (!(got <= most + CENT)) faults.push(`${rule}: ${order.symbol} of ${runId} reached ${got}, over ${most}`);
      }
      sent.push(order);
    } else if (type === 'FILL_BOOKED') {
      if (known) known.filled += Number(payload.quantity);
      if (!known || known.filled > known.quantity) faults.push(`${payload.key} filled more than was sent`);
    } else if (known && /^ORDER_(FILLED|CANCELLED|EXPIRED|REJECTED)$/.test(type)) known.ended = true;
  }
  return faults;
}
