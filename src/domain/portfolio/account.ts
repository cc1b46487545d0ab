import { type Config, isInvented, isSimulated } from '../config.js';
import type { IsoDate } from '../dates.js';
import type { MarketId, Side } from '../markets/types.js';
import { memoizeFor } from '../memoize.js';
import { type Decimal, dec, type Money, sum } from '../money.js';
import type { Unrecorded } from '../orders/unrecorded.js';
import type { Reason } from '../risk/verdict.js';
import type { SymbolNote } from '../strategies/analysis/types.js';
import { NO_RELEASE, type Release, type Targets } from '../strategies/release.js';
import { type Books, type Flow, NO_BOOKS, type Position } from './books.js';
import type { PriceBasis, PriceJump } from './price-history.js';

export type { Position };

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
  type?: Position['type'];
  stopLoss?: number;
  strategyVersion: string;
  /** On paper: the prices that the order was placed on. It fills in those shares, whatever splits meanwhile. */
  basis?: PriceBasis;
}

/** Cash and shares, by symbol. */
export interface Balances {
  cash: Money;
  shares: Record<string, number>;
}

/** A real broker's prices during a day that no run has valued yet. */
export interface LivePrices {
  date: IsoDate;
  /** The profit at the close before. */
  startProfit: Money;
  /** By symbol: the price that two quotes agree on, the first of them, and the shares that were held. */
  marks: Record<string, { price: Money; seen: Money; quantity: number }>;
}

/** Cash that nothing explained, and what it was booked as. While it is `inDoubt`, the owner is asked. */
export interface Guess extends Flow {
  kind: 'fee' | 'interest' | 'transfer';
  inDoubt?: true;
  /** It offsets a row that was booked before its cash came. */
  awaited?: true;
}

export interface Account extends Books {
  id: string;
  project: string;
  market: MarketId;
  invented: boolean;
  /** The latest date traded. It never goes back. Empty if a deposit opened the account and nothing has run. */
  asOf: IsoDate;
  /** What the owner has bought since the cash was last compared. `cash` still has it, but it is spent. */
  ownerSpent?: Money;
  /** Shares at the broker that Bullpen did not buy. They count toward limits and are never sold. */
  foreign: Record<string, Pick<Position, 'quantity' | 'price' | 'sector' | 'type'>>;
  /** How many such shares are known about: those found at the first look, and not adopted since. */
  leftAlone: Record<string, number>;
  /** The unfilled part of open orders that Bullpen did not place. They count toward limits and are never cancelled. */
  foreignOrders: { symbol: string; side: Side; quantity: number; price: Money; sector: string | null }[];
  /** Fills at an open that is still ahead of the account's market time, so that no decision can see them. */
  pending: Fill[];
  /** On paper: what all but trades has added. The paper broker books the trades, and takes the rest from here. */
  nonTrade: Balances;
  /** The time-weighted growth up to the last cash flow, and Bullpen's own equity just after it. */
  growth: { factor: number; base: Money };
  /** The benchmark's growth from the opening to `date`, a close that is final, and to the latest close. */
  benchmark: { symbol: string; date: IsoDate; growth: number; latest: number } | null;
  /** Losses are measured in profit from these levels, which a cash flow moves so that the fraction lost stays. */
  dayStartProfit: Money;
  peakProfit: Money;
  /** Profit at the close of `asOf`, once a later fill has been booked over it. */
  closeProfit: Money | null;
  halt: Reason | null;
  /** The day whose prices brought the halt about. */
  haltedOn?: IsoDate;
  /** By symbol, a holding's price jump that the next open has yet to confirm, or that a person must explain. */
  jumps: Record<string, PriceJump>;
  /** The latest close that the next open undid, with the equity of that day as it should have been. */
  undone?: { date: IsoDate; symbols: string[]; equity: Money };
  /** Symbols on which the broker and the ledger differ. An exit can still go unless some of our shares are `missing`. */
  differences: Record<string, { message: string; canExit: boolean; missing?: number }>;
  /** The cash of the broker's recent activities as it was booked, by their id. Absent until they have been read. */
  postings?: Record<string, { date: IsoDate; amount: Money }>;
  /** By symbol, a payment that was found in the broker's cash before an activity listed it. */
  unlisted?: Record<string, { date: IsoDate; amount: Money }>;
  guesses?: Guess[];
  /** At a real broker: the fees that fills were booked with since the cash was last compared. */
  estimatedFees?: Money;
  /** Recent orders at the broker that the ledger lacks, as after a backup was restored. */
  unrecorded?: Unrecorded[];
  comparedAtMs: number;
  /** The day on which the broker's announcements were last read, and the spin-offs among them that have no price yet. */
  announced?: { on: IsoDate; unpriced: string[] };
  /** The holdings whose stops the last valuation could not check. */
  unprotected?: SymbolNote[];
  /** It was opened before stops could rest, so they are checked at the close until the owner chooses. */
  closeOnly?: true;
  /** On paper: the kill switch cancelled the stops, so none fills before the next valuation. */
  stopsCancelled?: true;
  /** How many stops have been entered, which makes each key new. */
  stopCount?: number;
  live?: LivePrices;
  /** When the guard last did its work, and why it has failed since. */
  guard?: { atMs: number; fault?: string; digestOn?: IsoDate };
  /** The run whose settings reach the broker when no run is under way. */
  lastRunId: string;
  /** The strategy versions in use whose first live order a person has approved. */
  liveVersions: string[];
  release: Release;
  /** By symbol, the day after which a buy that `team` has put off is looked at again. */
  putOff?: Record<string, IsoDate>;
  /** Of a strategy that gives weights. `paidIn` is what had come in from outside trading when they were decided. */
  targets?: Partial<Record<'stable' | 'canary', Targets & { paidIn: Money }>>;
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
  ...NO_BOOKS,
  id: accountIdOf(config),
  project: config.project,
  market: config.market,
  invented: isSimulated(config) && isInvented(config),
  asOf,
  cash,
  flows: [{ date: asOf, amount: cash }],
  foreign: {},
  leftAlone: {},
  foreignOrders: [],
  pending: [],
  nonTrade: { cash: '0', shares: {} },
  growth: { factor: 1, base: cash },
  benchmark: null,
  dayStartProfit: '0',
  peakProfit: '0',
  closeProfit: null,
  halt: null,
  jumps: {},
  differences: {},
  comparedAtMs: 0,
  lastRunId: '',
  liveVersions: [],
  release: NO_RELEASE,
});

export const worth = ({ quantity, price }: { quantity: number; price: Money }): Decimal => dec(price).times(quantity);

export const cashLeft = ({ cash, ownerSpent = '0' }: Account): Decimal => dec(cash).minus(ownerSpent);

// Most changes to an account keep its holdings, so their sums are remembered. Holdings are replaced, never edited.
const worthOfAll = memoizeFor((held: Account['foreign']) => sum(Object.values(held).map(worth)));
const costOfAll = memoizeFor((held: Account['positions']) => sum(Object.values(held).map(({ cost }) => dec(cost))));

export const receivableCash = ({ receivables }: Books): Decimal => sum(receivables.map(({ cash }) => dec(cash)));

/** The cash and what is in Bullpen's care, without the shares that the owner keeps. */
export const ownEquityOf = (books: Books): Decimal =>
  worthOfAll(books.positions).plus(receivableCash(books)).plus(books.cash);

/** Shares that the ledger has and the broker has not. If the owner sold them, the cash has their value. */
const missingWorth = ({ differences, positions }: Account): Decimal =>
  sum(
    Object.entries(differences).map(([symbol, { missing = 0 }]) => dec(positions[symbol]?.price ?? 0).times(missing)),
  );

export const equityOf = (account: Account): Decimal =>
  ownEquityOf(account)
    .minus(missingWorth(account))
    .plus(worthOfAll(account.foreign))
    .minus(account.ownerSpent ?? 0);

/** Deposits less withdrawals, and income. */
export const paidInOf = ({ flows, income }: Books): Decimal => sum(flows.map(({ amount }) => dec(amount))).plus(income);

export const unrealisedOf = ({ positions }: Books): Decimal => worthOfAll(positions).minus(costOfAll(positions));

/** Bullpen's total return in money, after fees. It equals its own equity less the net deposits. */
export const profitOf = (books: Books): Decimal =>
  unrealisedOf(books).plus(books.realised).plus(books.income).minus(books.adoptedGain);

/** The account at the guard's latest prices. A holding that has traded or split since keeps its own. */
export function atLivePrices(account: Account): Account {
  const { live, asOf } = account;
  if (live === undefined || live.date <= asOf) return account;
  const positions = Object.entries(account.positions).map(([symbol, held]): [string, Position] => {
    const mark = live.marks[symbol];
    const isNewer = mark?.quantity === held.quantity && held.priceDate <= live.date;
    return [symbol, isNewer ? { ...held, price: mark.price, priceDate: live.date } : held];
  });
  return { ...account, positions: Object.fromEntries(positions) };
}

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
