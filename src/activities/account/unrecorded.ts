import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import type { Order } from '../../domain/orders/order.js';
import { type Listed, lackedBy, type Unrecorded, unrecordedOf } from '../../domain/orders/unrecorded.js';
import type { Broker } from '../../ports/broker.js';
import type { LedgerState } from '../../ports/store.js';
import type { Trader } from '../trader.js';

/** How far back the broker's orders are read, and for how long those that the ledger lacks are kept. */
const LOOKBACK_DAYS = 30;

export const lookbackFrom = (today: IsoDate): IsoDate => dateOf(dayOf(today) - LOOKBACK_DAYS);

export const listedOn = async (broker: Broker, session: IsoDate): Promise<Listed[]> =>
  (await broker.list(session)).map((one) => ({ ...one, session }));

/** An account's id begins with its project, and several projects can trade one account at the broker. */
const withoutProject = (accountId: string): string => accountId.slice(accountId.indexOf('/'));

/** The ledger's orders, of any day and any project, that the suspects could be. */
async function ordersBehind({ broker, ports, run }: Trader, suspects: Listed[]): Promise<Order[]> {
  const { ledger } = ports.store;
  const { accountId } = run;
  if (broker.dedupes) return (await ledger.read({ accountId, keys: suspects.flatMap(({ key }) => key ?? []) })).orders;
  const sharing = (await ledger.accounts()).filter(({ id }) => withoutProject(id) === withoutProject(accountId));
  return (await Promise.all(sharing.map(({ id }) => ledger.orders({ accountId: id })))).flat();
}

/** Those of `listed` that the ledger lacks. It is searched only for those that the orders `atHand` do not explain. */
export async function unrecordedAmong(trader: Trader, listed: Listed[], atHand: Order[]): Promise<Unrecorded[]> {
  const { dedupes } = trader.broker;
  const suspects = lackedBy(atHand, listed, dedupes);
  if (suspects.length === 0) return [];
  return lackedBy(await ordersBehind(trader, suspects), suspects, dedupes).map(unrecordedOf);
}

/** The broker's orders since the last comparison that the ledger lacks. A restored ledger last compared before its backup. */
export async function findUnrecorded(trader: Trader, before: LedgerState, today: IsoDate): Promise<Unrecorded[]> {
  const { broker, market } = trader;
  if (broker.simulated) return [];
  const comparedOn = before.account?.comparedAtMs ? market.calendar.dateAt(before.account.comparedAtMs) : today;
  const listed: Listed[] = [];
  for (const session of market.calendar.between(lookbackFrom(today), today)) {
    if (session >= comparedOn || session === today) listed.push(...(await listedOn(broker, session)));
  }
  return unrecordedAmong(trader, listed, before.orders);
}
