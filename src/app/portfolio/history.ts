// An account's past as its events tell it: what it was worth, what was decided, and what was booked.
import * as z from 'zod';
import { marketOf } from '../../domain/markets/index.js';
import { moneySchema } from '../../domain/money.js';
import type { Account } from '../../domain/portfolio/account.js';
import { atLivePrices } from '../../domain/portfolio/account.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import type { BookRecord } from '../../domain/portfolio/books.js';
import { ENTRY_TYPES } from '../../domain/portfolio/entries.js';
import { profitsBySymbol, type SymbolProfit } from '../../domain/portfolio/profits.js';
import { recordsIn } from '../../domain/portfolio/statement.js';
import { decisionSchema } from '../../domain/risk/plan.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { RUN_KINDS } from '../../domain/runs/nodes.js';
import type { Update } from '../../domain/runs/state.js';
import { compareText } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';

const originSchema = z.strictObject({ runId: z.string(), kind: z.enum(RUN_KINDS), date: z.string() });
type Origin = z.infer<typeof originSchema>;

const RUN_EVENTS = ['RUN_STARTED', 'POSITIONS_DONE', 'RISK_DONE'];

/** What the account's runs recorded of it and decided for it, oldest first. A fork's does not count. */
async function updatesOf({ store }: Ports, account: Account): Promise<[Origin, Update, type: string][]> {
  const origins = new Map<string, Origin>();
  const updates: [Origin, Update, type: string][] = [];
  for (const { event_type, correlation_id: runId, payload } of await store.events.ofTypes(RUN_EVENTS)) {
    const origin = origins.get(runId);
    if (origin !== undefined) updates.push([origin, payload, event_type]);
    else if (event_type === 'RUN_STARTED' && payload.account === account.id && payload.kind !== 'fork')
      origins.set(runId, { runId, kind: payload.kind as Origin['kind'], date: String(payload.asOf) });
  }
  return updates;
}

export const valuationSchema = z.strictObject({
  date: z.string(),
  equity: moneySchema,
  runId: z.string(),
  /** Both are since the account opened, and null on days that a run of store version 6 valued. */
  totalReturn: z.number().nullable(),
  benchmarkReturn: z.number().nullable(),
});
export type Valuation = z.infer<typeof valuationSchema>;

/** As the last run of each day saw the account, oldest first. */
export async function valuationsOf(ports: Ports, account: Account): Promise<Valuation[]> {
  const days = new Map<string, Valuation>();
  for (const [{ runId, kind, date }, { book }, type] of await updatesOf(ports, account)) {
    if (!book || type !== 'POSITIONS_DONE' || kind === 'analyze') continue;
    const { total = null, benchmark = null } = book.returns ?? {};
    days.set(date, { date, equity: book.equity, runId, totalReturn: total, benchmarkReturn: benchmark });
  }
  return [...days.values()].sort((a, b) => compareText(a.date, b.date));
}

export const pastDecisionSchema = decisionSchema.extend(originSchema.shape);
export type PastDecision = z.infer<typeof pastDecisionSchema>;

/** Those on one symbol, or else all that were to trade, oldest first. An exit stands for the vote's hold in its run. */
export async function decisionsOf(ports: Ports, account: Account, symbol?: string): Promise<PastDecision[]> {
  const found = new Map<string, PastDecision>();
  for (const [origin, { exits, decision }] of await updatesOf(ports, account)) {
    for (const one of [...(exits?.decisions ?? []), ...(decision?.decisions ?? [])]) {
      if (symbol === undefined ? one.action === 'hold' : one.symbol !== symbol) continue;
      const key = `${origin.runId} ${one.symbol}`;
      if (!found.has(key) || one.action !== 'hold') found.set(key, { ...one, ...origin });
    }
  }
  return [...found.values()];
}

export interface Bookings {
  events: EventEnvelope[];
  records: BookRecord[];
  profits: SymbolProfit[];
}

export const entriesOf = async ({ store }: Ports, accountId: string): Promise<EventEnvelope[]> =>
  (await store.events.ofTypes(ENTRY_TYPES)).filter(({ payload }) => payload.account === accountId);

/** By an account's latest entry, which stays one object for as long as the store remembers it. */
const replayed = new WeakMap<object, BookRecord[]>();

/** Holdings are valued as `portfolio` values them, so the profits add up to its totals. */
export async function bookingsOf(ports: Ports, account: Account): Promise<Bookings> {
  const events = await entriesOf(ports, account.id);
  const known = replayed.get(events.at(-1) ?? account);
  const records = known ?? recordsIn(account.id, events).records;
  replayed.set(events.at(-1) ?? account, records);
  const { positions } = settle(atLivePrices(account), Number.POSITIVE_INFINITY);
  const { cashDecimals } = marketOf({ market: account.market, closures: [] });
  return { events, records, profits: profitsBySymbol(records, positions, cashDecimals) };
}
