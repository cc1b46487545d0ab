import type { IsoDate } from '../dates.js';
import type { Money } from '../money.js';

/** One row of a broker's record of what happened to an account, other than trades. */
export interface Activity {
  /** A row that is corrected keeps its id. One that is cancelled keeps it too, and has no cash and no shares. */
  id: string;
  /** The day on which the broker posted it. */
  date: IsoDate;
  kind: 'dividend' | 'tax' | 'fee' | 'interest' | 'transfer' | 'split' | 'spin-off' | 'rename' | 'merger' | 'delisting';
  symbol: string | null;
  /** The cash and the shares that came in, negative for what went out. */
  amount: Money;
  shares: number;
  /** The rows of one corporate action have the same group. */
  group: string;
}
