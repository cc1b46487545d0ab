import { sql } from 'kysely';
import { type Account, ownEquityOf, type Position, profitOf } from '../../domain/account/account.js';
import { type Books, NO_BOOKS } from '../../domain/account/books.js';
import { ENTRY_TYPES, replayEntry } from '../../domain/account/entries.js';
import { dayOf } from '../../domain/dates.js';
import { dec, fractionOf, greatest, sum, ZERO } from '../../domain/money.js';
import type { EventEnvelope } from '../../domain/run/event.js';
import { parseDoc, type Sql } from './database.js';

/** The books that the log gives for an account, without the fills that are still ahead of it. */
function replayed({ id, pending }: Account, events: EventEnvelope[]): Books | undefined {
  const isAhead = ({ event_type, payload }: EventEnvelope): boolean =>
    event_type === 'FILL_BOOKED' && pending.some(({ key, atMs }) => key === payload.key && atMs === payload.atMs);
  const books = new Map<string, Books>();
  try {
    for (const event of events) if (event.payload.account === id && !isAhead(event)) replayEntry(books, event);
  } catch {
    // A damaged log must not keep the store shut, or nothing could be stopped. `audit` reports it.
    return undefined;
  }
  return books.get(id);
}

function withLots({ blocked: _frozen, ...old }: Account & { blocked?: unknown }, log: Books | undefined): Account {
  const symbols = Object.keys({ ...old.positions, ...log?.positions });
  const agrees = symbols.every((symbol) => old.positions[symbol]?.quantity === log?.positions[symbol]?.quantity);
  const books = log && agrees ? log : undefined;
  const positions = Object.entries(old.positions).map(([symbol, held]): [string, Position] => {
    const { quantity, price, priceDate: date } = held;
    const { cost, lots } = books?.positions[symbol] ?? {
      ...held,
      lots: [{ id: symbol, date, quantity, cost: held.cost }],
    };
    // On paper the price is a close, so a later change of that close shows a split.
    const close: [number, number] = [dayOf(date), Number(price)];
    const basis = old.id.split('/')[2] === 'paper' && { basis: { date, closes: [close, close] } };
    return [symbol, { ...held, cost, lots, payout: '0', since: date, ...basis }];
  });
  const account: Account = {
    ...NO_BOOKS,
    ...old,
    ...(books && { realised: books.realised, realisedBy: books.realisedBy, actions: books.actions }),
    positions: Object.fromEntries(positions),
    nonTrade: { cash: '0', shares: {} },
    benchmark: null,
    jumps: {},
    closeOnly: true,
  };
  const [equity, profit] = [ownEquityOf(account), profitOf(account)];
  const flows = books?.flows ?? [{ date: old.asOf, amount: equity.minus(profit).toString() }];
  // The equity at each flow was not kept, so the return so far is the profit on all that was paid in.
  const paidIn = sum(flows.map(({ amount }) => greatest(ZERO, dec(amount))));
  return {
    ...account,
    flows,
    growth: { factor: paidIn.eq(0) ? 1 : 1 + fractionOf(profit, paidIn), base: equity.toString() },
  };
}

/** Gives each account its lots and cash flows, which the log has always had. The log itself stays as it is. */
export async function addLots(tx: Sql): Promise<void> {
  const isEntry = sql.join(
    ENTRY_TYPES.map((type) => sql`envelope like ${`%"event_type":"${type}"%`}`),
    sql` or `,
  );
  const { rows } = await sql<{ doc: string }>`select envelope as doc from events where ${isEntry} order by seq`.execute(
    tx,
  );
  const events = rows.map(parseDoc<EventEnvelope>);
  for (const row of await tx.selectFrom('accounts').select('doc').execute()) {
    const old = parseDoc<Account>(row);
    const doc = JSON.stringify(withLots(old, replayed(old, events)));
    await tx.updateTable('accounts').set({ doc }).where('id', '=', old.id).execute();
  }
}
