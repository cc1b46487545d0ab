import * as z from 'zod';
import type { Instrument } from '../data/types.js';
import { type Decimal, dec, exactShares, greatest, least, moneySchema, sum, ZERO } from '../money.js';
import { isProtective, type Order, sideSchema } from '../orders/order.js';
import { isInFlight } from '../orders/states.js';
import { reasonSchema } from '../risk/verdict.js';
import { canaryScopeSchema, inScope, targetsSchema } from '../strategies/release.js';
import { type Account, atLivePrices, cashLeft, equityOf, paidInOf, profitOf, worth } from './account.js';
import { settle } from './bookkeeping.js';
import { questionOf } from './price-history.js';
import { fallSince, fallToday } from './returns.js';

const exposure = {
  symbol: z.string(),
  quantity: z.number(),
  price: moneySchema,
  sector: z.string().nullable(),
  type: z.literal('etf').optional(),
  /** Null for what Bullpen did not buy. */
  strategyVersion: z.string().nullable(),
};

/** An account as the risk rules see it at one moment of market time. */
export const riskViewSchema = z.strictObject({
  cash: moneySchema,
  equity: moneySchema,
  /** What limits are fractions of: equity, or `capital` where that is smaller. */
  base: moneySchema,
  capital: moneySchema.nullable(),
  dayLoss: z.number(),
  drawdown: z.number(),
  /** The account's and the benchmark's since it opened, in the view that a run's valuation gives. */
  returns: z.strictObject({ total: z.number(), benchmark: z.number().nullable() }).optional(),
  halt: reasonSchema.nullable(),
  holdings: z.array(
    z.strictObject({
      ...exposure,
      /** The part of `quantity` that is not at the broker, and so cannot be sold. */
      undelivered: z.number().optional(),
      /** The owner bought these shares, and nobody has agreed to sell them. */
      adopted: z.literal(true).optional(),
    }),
  ),
  /** The unfilled part of each order, at its limit price. */
  open: z.array(z.strictObject({ ...exposure, side: sideSchema, protective: z.boolean() })),
  claims: z.array(
    z.strictObject({
      symbol: z.string(),
      side: sideSchema,
      quantity: z.number(),
      session: z.string(),
      ageMs: z.number(),
    }),
  ),
  lastExit: z.record(z.string(), z.string()),
  blocked: z.record(z.string(), z.string()),
  /** The blocked symbols that an exit or a person may still sell. */
  exitable: z.array(z.string()).default([]),
  /** The holdings whose shares have changed by an action that the day's bars do not show yet. */
  aheadOfBars: z.array(z.string()).optional(),
  /** The account is past this date, so it is shown empty, and what it held then is not known. */
  isStandIn: z.literal(true).optional(),
  liveVersions: z.array(z.string()),
  canary: canaryScopeSchema.nullable(),
  /** `newMoney` has come in since they were decided. */
  targets: z.record(z.string(), targetsSchema.extend({ newMoney: moneySchema })).optional(),
});
export type RiskView = z.infer<typeof riskViewSchema>;
export type Exposure = RiskView['holdings'][number];

function openOrders(account: Account, orders: Order[], nowMs: number): RiskView['open'] {
  // A paper order has its ending as soon as the data has the next bar. Until that open comes, it is still working.
  const open = orders.filter(
    ({ status, endedAtMs }) => isInFlight(status) || (endedAtMs !== null && endedAtMs > nowMs),
  );
  return open.map((order) => {
    const { key, symbol, side, quantity, filledQuantity, limitPrice, sector, type, strategyVersion } = order;
    const unseen = account.pending.reduce((total, fill) => total + (fill.key === key ? fill.quantity : 0), 0);
    const left = exactShares(quantity - filledQuantity + unseen);
    return {
      symbol,
      side,
      quantity: left,
      price: limitPrice,
      sector,
      strategyVersion,
      protective: isProtective(order),
      ...(type && { type }),
    };
  });
}

/** The blocked symbols, each with its reason. */
export function blocksOf({ jumps, differences }: Account, orders: Order[]): Pick<RiskView, 'blocked' | 'exitable'> {
  const unsettled = orders
    .filter(({ needsPerson }) => needsPerson)
    .map(({ symbol, key }) => [
      symbol,
      `nobody knows what became of an order; settle it with "bullpen resolve ${key}"`,
    ]);
  const differing = Object.entries(differences).map(([symbol, { message }]) => [symbol, message]);
  const asked = Object.entries(jumps).flatMap(([symbol, jump]) =>
    jump.split ? [[symbol, questionOf(symbol, jump)]] : [],
  );
  const blocked: RiskView['blocked'] = Object.fromEntries([...asked, ...differing, ...unsettled]);
  return { blocked, exitable: Object.keys(blocked).filter((symbol) => differences[symbol]?.canExit !== false) };
}

/** A gain that may be a fault in the data must not raise the limits. */
const doubtfulGain = ({ jumps, positions }: Account): Decimal =>
  sum(
    Object.entries(jumps).map(([symbol, { before, close }]) =>
      greatest(ZERO, dec(close).minus(before)).times(positions[symbol]?.quantity ?? 0),
    ),
  );

/** A resting stop is left out: it reserves no shares and holds up no order, since it is cancelled to make way. */
export function riskViewOf(stored: Account, all: Order[], nowMs: number, capital: number | null): RiskView {
  const atClose = settle(stored, nowMs);
  const account = atLivePrices(atClose);
  const orders = all.filter(({ purpose }) => purpose !== 'stop');
  const { canary } = account.release;
  const [equity, profit] = [equityOf(account), profitOf(account)];
  const own = Object.entries(account.positions).map(
    ([symbol, { quantity, price, sector, type, strategyVersion, undelivered: owed = 0, adopted }]): Exposure => {
      const undelivered = owed + (account.differences[symbol]?.missing ?? 0);
      const marks = { ...(type && { type }), ...(undelivered > 0 && { undelivered }) };
      return { symbol, quantity, price, sector, strategyVersion, ...marks, ...(adopted && { adopted: true }) };
    },
  );
  const sure = greatest(ZERO, equity.minus(doubtfulGain(account)));
  const foreign = Object.entries(account.foreign).map(([symbol, held]) => ({
    symbol,
    ...held,
    quantity: Math.abs(held.quantity),
    strategyVersion: null,
  }));
  const aheadOfBars = account.actions.flatMap(({ symbol, kind, date }) =>
    kind !== 'dividend' && date > account.asOf ? [symbol] : [],
  );
  const targets = Object.entries(account.targets ?? {}).map(([slot, { paidIn, ...own }]) => [
    slot,
    { ...own, newMoney: paidInOf(account).minus(paidIn).toString() },
  ]);
  const byHand = account.foreignOrders.map((order) => ({ ...order, strategyVersion: null, protective: false }));
  return {
    cash: cashLeft(account).toString(),
    equity: equity.toString(),
    base: (capital === null ? sure : least(sure, dec(capital))).toString(),
    capital: capital === null ? null : dec(capital).toString(),
    dayLoss: Math.max(
      0,
      fallSince(account.dayStartProfit, profitOf(atClose), equityOf(atClose), capital),
      account === atClose ? 0 : fallToday(atClose, capital),
    ),
    drawdown: Math.max(0, fallSince(account.peakProfit, profit, equity, capital)),
    halt: account.halt,
    holdings: [...own, ...foreign],
    open: [...openOrders(account, orders, nowMs), ...byHand],
    claims: orders.flatMap(({ symbol, side, quantity, session, claimedAtMs }) =>
      claimedAtMs === null ? [] : [{ symbol, side, quantity, session, ageMs: nowMs - claimedAtMs }],
    ),
    lastExit: account.lastExit,
    ...blocksOf(account, all),
    ...(aheadOfBars.length > 0 && { aheadOfBars }),
    ...(account.targets && { targets: Object.fromEntries(targets) }),
    liveVersions: account.liveVersions,
    canary: canary && {
      version: canary.version,
      budget: canary.budget,
      symbols: canary.symbols,
      sectors: canary.sectors,
    },
  };
}

export const isOurs = ({ strategyVersion }: Exposure): boolean => strategyVersion !== null;

const sharesIn = (entries: Exposure[], symbol: string): number =>
  entries.reduce((total, entry) => total + (entry.symbol === symbol && isOurs(entry) ? entry.quantity : 0), 0);

const onSide = (book: RiskView, side: 'buy' | 'sell'): Exposure[] => book.open.filter((order) => order.side === side);

/** Our shares that no open order is selling. */
export const sharesFree = (book: RiskView, symbol: string): number =>
  exactShares(sharesIn(book.holdings, symbol) - sharesIn(onSide(book, 'sell'), symbol));

/** Those of them that the broker has delivered. */
export const sharesSellable = (book: RiskView, symbol: string): number =>
  exactShares(
    sharesFree(book, symbol) - (book.holdings.find((held) => held.symbol === symbol && isOurs(held))?.undelivered ?? 0),
  );

/** Our shares once every open order has filled. */
export const sharesExpected = (book: RiskView, symbol: string): number =>
  exactShares(sharesFree(book, symbol) + sharesIn(onSide(book, 'buy'), symbol));

/** The account once our open sales have filled, each at its limit. */
export function afterSales(book: RiskView): RiskView {
  const sales = onSide(book, 'sell').filter(isOurs);
  const holdings = book.holdings.map((held) =>
    isOurs(held) ? { ...held, quantity: exactShares(held.quantity - sharesIn(sales, held.symbol)) } : held,
  );
  const cash = sum(sales.map(worth)).plus(book.cash).toString();
  return { ...book, cash, holdings: holdings.filter(({ quantity }) => quantity > 0) };
}

/** The most that the account could come to hold: every open buy fills, and no open sell does. */
export const worstCase = (book: RiskView): Exposure[] => [...book.holdings, ...onSide(book, 'buy')];

/**
 * While a canary runs, the other version that a stock belongs to; null when `version` may trade it. A stock that is
 * held or being bought stays with the version that opened it, and any other goes by the canary's scope.
 */
export function otherOwner(
  book: RiskView,
  version: string,
  stock: Pick<Instrument, 'symbol' | 'sector'>,
): 'canary' | 'stable version' | null {
  const { canary } = book;
  if (canary === null) return null;
  const opened = worstCase(book).find((entry) => entry.symbol === stock.symbol && isOurs(entry));
  const isCanarys = opened === undefined ? inScope(canary, stock) : opened.strategyVersion === canary.version;
  if (isCanarys === (canary.version === version)) return null;
  return isCanarys ? 'canary' : 'stable version';
}
