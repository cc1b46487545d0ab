import type { MarketId } from '../market/types.js';
import { compareText } from '../text.js';
import type { CorporateAction } from './actions.js';
import { seriesOf } from './series.js';
import type { History } from './types.js';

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
