import { sql } from 'kysely';
import type { Order } from '../../domain/orders/order.js';
import { isEnded } from '../../domain/orders/states.js';
import type { Account } from '../../domain/portfolio/account.js';
import { isFinal, type RunStatus } from '../../domain/runs/checkpoint.js';
import type { Kill, KillFlag, Ledger, LedgerScope, LedgerState } from '../../ports/store.js';
import { type Database, parseDoc, readMeta, type Sql, writeMeta } from './database.js';
import { appendEvents } from './events.js';

const NOT_ENDED = '9999-12-31';
/** Room to keep the orders of one write in their sequence. */
const ORDERS_PER_WRITE = 10_000;

const readKill = async (tx: Sql): Promise<Kill | null> =>
  JSON.parse((await readMeta(tx, 'kill')) ?? 'null') as Kill | null;

type Part = 'account' | 'order' | 'kill' | 'status' | 'approved';

/** One statement, and so one moment with no transaction. Of ended orders, it takes the sessions after `asOf`. */
async function stateSince(
  tx: Sql,
  { accountId, runId = '', keys = [] }: LedgerScope,
  asOf: string,
): Promise<LedgerState> {
  const { rows } = await sql<{ part: Part; doc: string | null }>`
    select 'order' as part, seq, doc from orders
      where (account_id = ${accountId} and current_until > ${asOf}) or run_id = ${runId}
      or key in (${sql.join(keys.length > 0 ? keys : [''])})
    union all select 'account', 0, doc from accounts where id = ${accountId}
    union all select 'kill', 0, value from meta where name = 'kill'
    union all select 'status', 0, status from runs where run_id = ${runId}
    union all select 'approved', 0, approved_digest from runs where run_id = ${runId}
    order by seq`.execute(tx);
  const one = (wanted: Part): string | null => rows.find(({ part }) => part === wanted)?.doc ?? null;
  const status = one('status') as RunStatus | null;
  return {
    account: JSON.parse(one('account') ?? 'null') as Account | null,
    orders: rows.flatMap(({ part, doc }) => (part === 'order' && doc ? parseDoc<Order>({ doc }) : [])),
    killed: JSON.parse(one('kill') ?? 'null') !== null,
    run: { ended: status === null || isFinal(status), approvedDigest: one('approved') },
  };
}

/** Which orders count depends on the account's date. That is guessed to be as last seen, and a wrong guess reads again. */
function stateReader(): (tx: Sql, scope: LedgerScope) => Promise<LedgerState> {
  const lastSeen = new Map<string, string>();
  return async (tx, scope) => {
    for (let guess = lastSeen.get(scope.accountId) ?? NOT_ENDED; ; ) {
      const state = await stateSince(tx, scope, guess);
      const asOf = state.account?.asOf ?? '';
      if (state.account !== null) lastSeen.set(scope.accountId, asOf);
      if (asOf === guess) return state;
      guess = asOf;
    }
  };
}

async function saveOrder(tx: Sql, order: Order, seq: number): Promise<void> {
  const changing = { current_until: isEnded(order.status) ? order.session : NOT_ENDED, doc: JSON.stringify(order) };
  await tx
    .insertInto('orders')
    .values({ key: order.key, seq, account_id: order.accountId, run_id: order.runId, ...changing })
    .onConflict((conflict) => conflict.column('key').doUpdateSet(changing))
    .execute();
}

export const sqlLedger = (db: Database, readState = stateReader()): Ledger => ({
  read: (scope) => readState(db.sql, scope),

  transact: (scope, change) =>
    db.write(async (tx, seq) => {
      const { account, orders = [], events = [], result } = change(await readState(tx, scope));
      if (account !== undefined) {
        const changing = { seq, doc: JSON.stringify(account) };
        await tx
          .insertInto('accounts')
          .values({ id: account.id, ...changing })
          .onConflict((conflict) => conflict.column('id').doUpdateSet(changing))
          .execute();
      }
      for (const [index, order] of orders.entries()) await saveOrder(tx, order, seq * ORDERS_PER_WRITE + index);
      await appendEvents(tx, events);
      return result;
    }),

  async orders({ key, accountId, runId, unended, limit }): Promise<Order[]> {
    let query = db.sql.selectFrom('orders').select('doc').orderBy('seq', 'desc');
    if (key !== undefined) query = query.where('key', '=', key);
    if (accountId !== undefined) query = query.where('account_id', '=', accountId);
    if (runId !== undefined) query = query.where('run_id', '=', runId);
    if (unended) query = query.where('current_until', '=', NOT_ENDED);
    if (limit !== undefined) query = query.limit(limit);
    return (await query.execute()).map(parseDoc<Order>).reverse();
  },

  accounts: async () =>
    (await db.sql.selectFrom('accounts').select('doc').orderBy('seq', 'desc').execute()).map(parseDoc<Account>),
});

export const sqlKillFlag = (db: Database): KillFlag => ({
  get: () => readKill(db.sql),
  set: (kill, event) =>
    db.write(async (tx) => {
      const before = await readKill(tx);
      if ((before === null) === (kill === null)) return before;
      await writeMeta(tx, 'kill', JSON.stringify(kill));
      await appendEvents(tx, [event]);
      return before;
    }),
});
