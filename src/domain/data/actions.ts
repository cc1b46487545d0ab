import type { IsoDate } from '../dates.js';
import type { MarketId } from '../markets/types.js';
import type { Money } from '../money.js';
import { compareText } from '../text.js';
import { seriesOf } from './series.js';
import type { History } from './types.js';

/** `from` shares give `to` shares. */
export interface Ratio {
  from: number;
  to: number;
}

/** Shares of another symbol that a holder receives. */
export interface NewShares extends Ratio {
  symbol: string;
}

/** Something other than a trade that happens to every share of a symbol. Amounts are for one share. */
export type CorporateAction = {
  symbol: string;
  /** The ex-date: the first day whose prices reflect it. */
  date: IsoDate;
  /** When its cash or shares arrive, if that is known and later. */
  payDate?: IsoDate;
} & (
  | ({ kind: 'split' | 'stock-dividend' } & Ratio)
  | { kind: 'dividend'; amount: Money }
  | { kind: 'spin-off' | 'rename'; into: NewShares }
  | { kind: 'merger'; amount: Money; into: NewShares | null }
  | { kind: 'delisting'; amount: Money; estimated?: boolean }
);

/** What people have said of a market's symbols. A 1-for-1 split says that a jump was a real move. */
export interface Declared {
  actions: CorporateAction[];
}

export const declaredKey = (market: MarketId): string => `declared:${market}`;

/** A symbol's history with the actions declared for it, which replace what the source lists for the same day. */
export function withDeclared(history: History, actions: CorporateAction[]): History {
  const others = actions.filter((action) => action.kind !== 'dividend' && !('from' in action));
  // A vendor drops a symbol that has ended, and its holders still need to hear how.
  if ('error' in history) return others.length === 0 ? history : { series: seriesOf([]), splits: [], actions: others };
  const splits = actions.flatMap((one) => ('from' in one ? [{ date: one.date, from: one.from, to: one.to }] : []));
  const dividends = actions.flatMap((one) =>
    one.kind === 'dividend' ? [{ date: one.date, amount: Number(one.amount), payDate: one.payDate }] : [],
  );
  // A spin-off explains its day's fall, so that is no split, whatever the source lists.
  const falls = others.flatMap(({ kind, date }) => (kind === 'spin-off' ? [{ date, from: 1, to: 1 }] : []));
  const merged = <T extends { date: string }>(listed: T[], declared: T[]): T[] =>
    [...listed.filter(({ date }) => !declared.some((one) => one.date === date)), ...declared].sort((a, b) =>
      compareText(a.date, b.date),
    );
  return {
    ...history,
    splits: merged(history.splits, [...splits, ...falls]),
    dividends: merged(history.dividends ?? [], dividends),
    actions: [...(history.actions ?? []), ...others],
  };
}

/** The other symbols whose shares these histories' actions give. */
export const arrivingIn = (histories: Iterable<History>): string[] =>
  [...histories]
    .flatMap((history) => ('series' in history && history.actions) || [])
    .flatMap((action) => ('into' in action && action.into ? [action.into.symbol] : []));
