import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import type { BrokerOrder } from '../../domain/orders/report.js';
import { lackedBy, type Unrecorded, unrecordedOf } from '../../domain/orders/unrecorded.js';
import type { LedgerState } from '../../ports/store.js';
import type { Trader } from '../trader.js';

/** How far back the broker's orders are read, and for how long those that the ledger lacks are kept. */
const LOOKBACK_DAYS = 30;

export const lookbackFrom = (today: IsoDate): IsoDate => dateOf(dayOf(today) - LOOKBACK_DAYS);

/** The broker's orders since the last comparison that the ledger lacks. A restored ledger last compared before its backup. */
export async function findUnrecorded(trader: Trader, before: LedgerState, today: IsoDate): Promise<Unrecorded[]> {
  const { broker, market, ports, run } = trader;
  if (broker.simulated) return [];
  const comparedOn = before.account?.comparedAtMs ? market.calendar.dateAt(before.account.comparedAtMs) : today;
  const listed: (BrokerOrder & { session: IsoDate })[] = [];
  for (const session of market.calendar.between(lookbackFrom(today), today)) {
    if (session < comparedOn && session < today) continue;
    listed.push(...(await broker.list(session)).map((one) => ({ ...one, session })));
  }
  const suspects = lackedBy(before.orders, listed, broker.dedupes);
  if (suspects.length === 0) return [];
  // `before` has neither the orders of days that the account has moved past, nor those claimed since it was read.
  const { ledger } = ports.store;
  const { accountId } = run;
  const orders = broker.dedupes
    ? (await ledger.read({ accountId, keys: suspects.flatMap(({ key }) => key ?? []) })).orders
    : await ledger.orders({ accountId });
  return lackedBy(orders, suspects, broker.dedupes).map((one) => unrecordedOf(one, one.session));
}
