// A broker pays for all the shares of an account. Bullpen's part is what its own shares earned on the ex-date, which the
// log tells however late the payment, its tax or a correction comes.
import { dayOf, type IsoDate } from '../dates.js';
import { exactShares } from '../money.js';
import type { EventEnvelope } from '../runs/event.js';
import type { Account } from './account.js';
import type { Books } from './books.js';
import { ACTION_LOOKBACK_DAYS, type ActionEntry, isSplit } from './corporate-actions.js';
import { type Activity, replayEntry } from './entries.js';

interface Change {
  date: IsoDate;
  more: number;
  bySplit: boolean;
}

/** By symbol, each change in the shares that Bullpen holds. */
export type ShareChanges = Map<string, Change[]>;

/** While the owner holds a symbol, a row that names no day is not for shares that we sold longer ago than this. */
const USUAL_LAG_DAYS = 60;

const totalOf = (changes: Change[]): number => exactShares(changes.reduce((total, { more }) => total + more, 0));

/** What the lots tell without the log: the purchases, and no sale. */
export const purchasesIn = ({ positions }: Books): ShareChanges =>
  new Map(
    Object.entries(positions).map(([symbol, { lots }]) => [
      symbol,
      lots.map(({ date, quantity }) => ({ date, more: quantity, bySplit: false })),
    ]),
  );

/** `events` are the entries of one account. A new name takes over the past of the old one. */
export function shareChangesIn(events: readonly EventEnvelope[]): ShareChanges {
  const [accounts, changes] = [new Map<string, Books>(), new Map<string, Change[]>()];
  for (const event of events) {
    const held = (): Books['positions'] => accounts.get(String(event.payload.account))?.positions ?? {};
    const before = held();
    replayEntry(accounts, event);
    const after = held();
    const { symbol, kind, into, date = event.ts.slice(0, 10) } = event.payload as Partial<ActionEntry>;
    if (kind === 'rename' && symbol && into) changes.set(into.symbol, [...(changes.get(symbol) ?? [])]);
    for (const name of before === after ? [] : Object.keys({ ...before, ...after })) {
      if (before[name] === after[name]) continue;
      const past = changes.get(name) ?? [];
      const more = exactShares((after[name]?.quantity ?? 0) - totalOf(past));
      if (more !== 0) changes.set(name, [...past, { date, more, bySplit: kind !== undefined && isSplit({ kind }) }]);
    }
  }
  return changes;
}

/** What is known of the shares that a payment is for. */
export type PaidFor = Pick<Activity, 'date' | 'exDate' | 'held'> & { symbol: string };

/** With no ex-date: the latest count of ours that fits the broker's, or else that of the row's day. */
function likelyShares(all: Change[], { date, held }: PaidFor, owners: number): number {
  const changes = all.filter((change) => change.date <= date);
  const then = totalOf(changes);
  const within = owners > 0 ? USUAL_LAG_DAYS : ACTION_LOOKBACK_DAYS;
  const recent = changes.filter((change) => dayOf(date) - dayOf(change.date) <= within);
  const earlier = recent.map((change) => totalOf(changes.slice(0, changes.indexOf(change)))).reverse();
  const fits = (ours: number): boolean => (held === undefined ? ours > 0 : exactShares(ours + owners) === held);
  return [then, ...earlier].find(fits) ?? then;
}

/** Of `all` the shares that a payment is for, those that are `ours`. */
export function sharesPaidFor(account: Account, log: ShareChanges, paid: PaidFor): { ours: number; all: number } {
  const { symbol, exDate, held } = paid;
  const changes = log.get(symbol) ?? [];
  const owners = Math.max(account.foreign[symbol]?.quantity ?? 0, 0);
  const ours =
    exDate === undefined ? likelyShares(changes, paid, owners) : totalOf(changes.filter(({ date }) => date < exDate));
  // The broker may count in the shares of a split that the books date on or after the ex-date.
  const afterSplit = totalOf(changes.filter(({ date, bySplit }) => bySplit || date < (exDate ?? '')));
  if (ours > 0 && owners === 0 && afterSplit === held) return { ours, all: ours };
  return { ours, all: Math.max(held ?? ours + owners, ours) };
}
