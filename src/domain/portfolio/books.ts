import type { Ratio } from '../data/actions.js';
import type { Instrument } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import { type Decimal, dec, exactShares, least, type Money, quotientOf, sum, ZERO } from '../money.js';
import type { Reason } from '../risk/verdict.js';
import type { PriceBasis } from './price-history.js';

/** Shares that were bought together. */
export interface Lot {
  /** The key of the order that bought them. */
  id: string;
  date: IsoDate;
  /** A split can leave a lot with a fraction, although the position is whole. */
  quantity: number;
  /** Fees included. */
  cost: Money;
  /** The owner bought them before `date`, on a day that the broker does not give. */
  adopted?: true;
}

export interface Exiting extends Reason {
  since: IsoDate;
  averageVolume: number | null;
  /** The attempts that ended with shares left, why the last did, and when the next may start. */
  failures: number;
  failure?: string;
  retryAtMs: number;
}

export interface Position extends Pick<Instrument, 'sector' | 'type'> {
  quantity: number;
  /** What the shares still held cost, fees included. */
  cost: Money;
  /** Oldest first. They add up to `quantity` and `cost`. */
  lots: Lot[];
  /** The dividends that these shares have earned. They leave the cost alone, and lower the stop. */
  payout: Money;
  /** The latest price, and its day. */
  price: Money;
  priceDate: IsoDate;
  /** Its own stop-loss, which counts where it is tighter than the settings'. */
  stopLoss?: number;
  /** The highest close since it was opened. */
  high: Money;
  strategyVersion: string;
  /** Corporate actions up to this day are already in its shares. */
  since: IsoDate;
  basis?: PriceBasis;
  /** The part of `quantity` that the broker has yet to deliver; negative while it has yet to take shares away. */
  undelivered?: number;
  /** Nobody has agreed to sell these adopted shares. */
  adopted?: true;
  /** An exit was due when it was adopted, or when trading resumed. None sells it until a person agrees. */
  exitsHeld?: true;
  /** An exit has been decided, and is pursued until no share is left. */
  exiting?: Exiting;
  /** Why the broker did not take its last stop, and when another is tried. */
  stopFault?: { message: string; retryAtMs: number };
}

/** Money that came into the account from its owner, or left it. */
export interface Flow {
  date: IsoDate;
  amount: Money;
}

export interface Income {
  date: IsoDate;
  symbol: string | null;
  kind: 'dividend' | 'interest' | 'tax' | 'fee';
  /** Negative for a tax or a fee. */
  amount: Money;
}

/** What a corporate action owes the account. It counts in equity, and cannot be spent or sold. */
export interface Receivable {
  /** The action's id. */
  id: string;
  symbol: string;
  kind: BookedAction['kind'];
  date: IsoDate;
  payDate: IsoDate | null;
  cash: Money;
  /** By symbol, its part of each position's `undelivered`. Empty once the shares have come. */
  shares: Record<string, number>;
  /** What the fraction of a share cost that the action turned into cash, in case the action is cancelled. */
  fractionCost: Money;
}

export interface BookedAction extends Ratio {
  id: string;
  symbol: string;
  kind: 'split' | 'stock-dividend' | 'dividend' | 'spin-off' | 'rename' | 'merger' | 'delisting';
  date: IsoDate;
}

export interface LotSale {
  /** The order's key, or the action's id. */
  id: string;
  symbol: string;
  lot: Lot;
  sold: IsoDate;
  proceeds: Money;
}

/** A line for a statement. `reversal` takes back the sales with its id, and `correction` adds to their proceeds. */
export type BookRecord =
  | ({ type: 'sale' } & LotSale)
  | ({ type: 'income' } & Income)
  | ({ type: 'flow'; adopted?: string } & Flow)
  | { type: 'reversal'; id: string }
  | { type: 'correction'; id: string; amount: Money };

/** The part of an account that its log entries alone can rebuild. */
export interface Books {
  cash: Money;
  positions: Record<string, Position>;
  receivables: Receivable[];
  /** From sales, after fees. */
  realised: Money;
  /** Dividends and interest, less taxes and fees that belong to no order. */
  income: Money;
  /** Realised profit and dividends, by the strategy version that opened each position. */
  realisedBy: Record<string, Money>;
  /** What adopted shares had gained before they were adopted. It is in their P&L, and not in Bullpen's profit. */
  adoptedGain: Money;
  /** The opening cash, then each deposit and withdrawal. Adopted shares count at their value on the day. */
  flows: Flow[];
  lastExit: Record<string, IsoDate>;
  /** The latest corporate actions, so that none is booked twice. */
  actions: BookedAction[];
  /** Holdings that were closed out at an estimated price, as they were, so that the estimate can be taken back. */
  closedOut: Record<string, { id: string; date: IsoDate; cash: Money; position: Position }>;
  /** Where it is present, each booking appends its lines. No stored account has it. */
  records?: BookRecord[];
}

export const NO_BOOKS: Books = {
  cash: '0',
  positions: {},
  receivables: [],
  realised: '0',
  income: '0',
  realisedBy: {},
  adoptedGain: '0',
  flows: [],
  lastExit: {},
  actions: [],
  closedOut: {},
};

export function without<T>(record: Record<string, T>, key: string): Record<string, T> {
  const { [key]: _dropped, ...others } = record;
  return others;
}

export const withPosition = <T extends Books>(books: T, symbol: string, position: Position): T => ({
  ...books,
  positions: position.quantity === 0 ? without(books.positions, symbol) : { ...books.positions, [symbol]: position },
});

export const withRecords = <T extends Books>(books: T, records: BookRecord[]): T =>
  books.records === undefined ? books : { ...books, records: [...books.records, ...records] };

export const plus = (a: Money, b: Decimal | Money): Money => dec(a).plus(b).toString();

/** `amount * part / whole`, to a millionth. */
export const partOf = (amount: Money, part: number | Decimal, whole: number | Decimal): Decimal =>
  quotientOf(dec(amount).times(part), dec(whole), 6);

export const creditedTo = ({ realisedBy }: Books, version: string, gain: Decimal): Books['realisedBy'] => ({
  ...realisedBy,
  [version]: plus(realisedBy[version] ?? '0', gain),
});

/** The shares that the broker's books should show. */
export const sharesAtBroker = (position: Position | undefined): number =>
  position === undefined ? 0 : exactShares(position.quantity - (position.undelivered ?? 0));

/** The last lot takes what rounding leaves over, so that no later split multiplies it. */
export function withLots(position: Position, lots: Lot[]): Position {
  const shares = sum(lots.map(({ quantity }) => dec(quantity)));
  const [dust, last] = [shares.round(6).minus(shares), lots.at(-1)];
  return {
    ...position,
    lots: dust.eq(0) || !last ? lots : lots.with(-1, { ...last, quantity: dust.plus(last.quantity).toNumber() }),
    quantity: shares.round(6).toNumber(),
    cost: sum(lots.map(({ cost }) => dec(cost))).toString(),
  };
}

/** Takes `shares` from the oldest lots. What is left of a lot that rounding has emptied goes with them. */
export function takeOldest(lots: Lot[], shares: number): { taken: Lot[]; left: Lot[] } {
  const [taken, left]: [Lot[], Lot[]] = [[], []];
  let wanted = dec(shares);
  for (const lot of lots) {
    const part = least(wanted, dec(lot.quantity));
    const rest = dec(lot.quantity).minus(part);
    wanted = wanted.minus(part);
    if (rest.round(6).eq(0)) taken.push(lot);
    else if (part.round(6).eq(0)) left.push(lot);
    else {
      const cost = partOf(lot.cost, part, lot.quantity);
      taken.push({ ...lot, quantity: part.toNumber(), cost: cost.toString() });
      left.push({ ...lot, quantity: rest.toNumber(), cost: dec(lot.cost).minus(cost).toString() });
    }
  }
  return { taken, left };
}

/** Books the proceeds of lots that have left a position: the cash, the gain and a line for each lot. */
export function realise<T extends Books>(books: T, held: Position, lots: Lot[], sale: Omit<LotSale, 'lot'>): T {
  const { quantity, cost } = withLots(held, lots);
  const gain = dec(sale.proceeds).minus(cost);
  const after = {
    ...books,
    cash: plus(books.cash, sale.proceeds),
    realised: plus(books.realised, gain),
    realisedBy: creditedTo(books, held.strategyVersion, gain),
  };
  if (books.records === undefined) return after;
  let shared = ZERO;
  const lines = lots.map((lot, index): BookRecord => {
    const isLast = index === lots.length - 1;
    const proceeds = isLast ? dec(sale.proceeds).minus(shared) : partOf(sale.proceeds, lot.quantity, quantity);
    shared = shared.plus(proceeds);
    return { type: 'sale', ...sale, lot, proceeds: proceeds.toString() };
  });
  return withRecords(after, lines);
}

/** Sells the oldest `shares` of a position. */
export function sellShares<T extends Books>(books: T, held: Position, shares: number, sale: Omit<LotSale, 'lot'>): T {
  const { taken, left } = takeOldest(held.lots, shares);
  const rest = withLots(held, left);
  const payout = partOf(held.payout, rest.quantity, held.quantity).toString();
  const lastExit = rest.quantity === 0 ? { ...books.lastExit, [sale.symbol]: sale.sold } : books.lastExit;
  return withPosition({ ...realise(books, held, taken, sale), lastExit }, sale.symbol, { ...rest, payout });
}

export const bookIncome = <T extends Books>(books: T, { date, symbol, kind, amount }: Income): T =>
  withRecords({ ...books, cash: plus(books.cash, amount), income: plus(books.income, amount) }, [
    { type: 'income', date, symbol, kind, amount },
  ]);

export const bookFlow = <T extends Books>(books: T, { date, amount }: Flow): T =>
  withRecords({ ...books, cash: plus(books.cash, amount), flows: [...books.flows, { date, amount }] }, [
    { type: 'flow', date, amount },
  ]);
