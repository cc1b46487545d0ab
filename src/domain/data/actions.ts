import type { IsoDate } from '../dates.js';
import type { Money } from '../money.js';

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
