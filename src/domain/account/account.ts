import { type Config, isInvented, isSimulated } from '../config.js';
import type { IsoDate } from '../dates.js';
import type { MarketId, Side } from '../market/types.js';
import { type Decimal, dec, type Money, sum } from '../money.js';
import type { Unrecorded } from '../orders/unrecorded.js';
import { NO_RELEASE, type Release } from '../release/release.js';
import { rememberedFor } from '../remembered.js';
import type { Reason } from '../risk/verdict.js';

export interface Position {
  quantity: number;
  /** What the shares still held cost, fees included. */
  cost: Money;
  /** The last trusted price, and its day. */
  price: Money;
  priceDate: IsoDate;
  /** The highest close since it was opened. */
  high: Money;
  sector: string | null;
  strategyVersion: string;
}

export interface Fill {
  key: string;
  symbol: string;
  side: Side;
  quantity: number;
  value: Money;
  fees: Money;
  date: IsoDate;
  atMs: number;
  sector: string | null;
  strategyVersion: string;
}

export interface Account {
  id: string;
  project: string;
  market: MarketId;
  invented: boolean;
  /** The latest date traded. It never goes back. */
  asOf: IsoDate;
  cash: Money;
  /** What the owner has bought since the cash was last compared. `cash` still has it, but it is spent. */
  ownerSpent?: Money;
  positions: Record<string, Position>;
  /** Shares at the broker that Bullpen did not buy. They count toward limits and are never sold. */
  foreign: Record<string, { quantity: number; price: Money; sector: string | null }>;
  /** How many such shares are known about: those found at the first look, and not adopted since. */
  leftAlone: Record<string, number>;
  /** The unfilled part of open orders that Bullpen did not place. They count toward limits and are never cancelled. */
  foreignOrders: { symbol: string; side: Side; quantity: number; price: Money; sector: string | null }[];
  /** Fills at an open that is still ahead of the account's market time, so that no decision can see them. */
  pending: Fill[];
  realised: Money;
  /** The same, by the strategy version that opened each position. */
  realisedBy: Record<string, Money>;
  /** Losses are measured in profit, not equity, which leaves deposits and withdrawals out. */
  dayStartProfit: Money;
  peakProfit: Money;
  /** Profit at the close of `asOf`, once a later fill has been booked over it. */
  closeProfit: Money | null;
  halt: Reason | null;
  lastExit: Record<string, IsoDate>;
  /** Symbols that may not trade because their prices changed basis unexplained, each with the reason. */
  blocked: Record<string, string>;
  /** Symbols on which the broker and the ledger differ. An exit can still go while the broker has our shares. */
  differences: Record<string, { message: string; canExit: boolean }>;
  /** Recent orders at the broker that the ledger lacks, as after a backup was restored. */
  unrecorded?: Unrecorded[];
  comparedAtMs: number;
  /** The run whose settings reach the broker when no run is under way. */
  lastRunId: string;
  /** The strategy versions in use whose first live order a person has approved. */
  liveVersions: string[];
  release: Release;
}

/** An account's id without its number, which a config need not give. */
export function accountFamilyOf(config: Config): string {
  const { project, market, broker } = config;
  const sort = isSimulated(config) ? isInvented(config) && 'sample' : broker.live ? 'live' : 'paper';
  return [project, market, broker.kind, ...(sort ? [sort] : [])].join('/');
}

export const accountIdOf = (config: Config): string =>
  isSimulated(config) ? accountFamilyOf(config) : `${accountFamilyOf(config)}/${config.broker.account ?? ''}`;

/** Of the accounts that a config could mean, the first. */
export const accountFor = (config: Config, accounts: Account[]): Account | undefined =>
  accounts.find(({ id }) =>
    isSimulated(config) || config.broker.account !== null
      ? id === accountIdOf(config)
      : id.startsWith(accountIdOf(config)),
  );

export const newAccount = (config: Config, asOf: IsoDate, cash: Money): Account => ({
  id: accountIdOf(config),
  project: config.project,
  market: config.market,
  invented: isSimulated(config) && isInvented(config),
  asOf,
  cash,
  positions: {},
  foreign: {},
  leftAlone: {},
  foreignOrders: [],
  pending: [],
  realised: '0',
  realisedBy: {},
  dayStartProfit: '0',
  peakProfit: '0',
  closeProfit: null,
  halt: null,
  lastExit: {},
  blocked: {},
  differences: {},
  comparedAtMs: 0,
  lastRunId: '',
  liveVersions: [],
  release: NO_RELEASE,
});

export const worth = ({ quantity, price }: { quantity: number; price: Money }): Decimal => dec(price).times(quantity);

export const cashLeft = ({ cash, ownerSpent = '0' }: Account): Decimal => dec(cash).minus(ownerSpent);

// Most changes to an account keep its holdings, so their sums are remembered. Holdings are replaced, never edited.
const worthOfAll = rememberedFor((held: Account['foreign']) => sum(Object.values(held).map(worth)));
const costOfAll = rememberedFor((held: Account['positions']) => sum(Object.values(held).map(({ cost }) => dec(cost))));

export const equityOf = (account: Account): Decimal =>
  worthOfAll(account.positions).plus(worthOfAll(account.foreign)).plus(cashLeft(account));

/** Realised and unrealised, on Bullpen's own trades, after fees. */
export const profitOf = ({ positions, realised }: Account): Decimal =>
  worthOfAll(positions).minus(costOfAll(positions)).plus(realised);

/** Call before a price of `date` enters the books, so that the move since the last close counts toward its own day. */
export const keepingClose = (account: Account, date: IsoDate): Account => ({
  ...account,
  closeProfit: account.closeProfit ?? (date > account.asOf ? profitOf(account).toString() : null),
});

/** The refusal to trade `asOf` once the account has moved past it, or undefined. */
export function tooEarly(account: Account | null, asOf: IsoDate): string | undefined {
  if (account === null || account.asOf <= asOf) return undefined;
  return (
    `The account ${account.id} has already traded ${account.asOf}, so it cannot go back to ${asOf}. ` +
    `Look at that day with "bullpen analyze SYMBOL --as-of ${asOf}", or trade it under another project.`
  );
}
