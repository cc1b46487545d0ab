import type { Config } from '../config.js';
import type { CorporateAction } from '../data/actions.js';
import { factorBetween } from '../data/jumps.js';
import type { History, Rate, Snapshot } from '../data/types.js';
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import type { Market } from '../markets/types.js';
import { dec, greatest, type Money, priceOf, sum } from '../money.js';
import type { SymbolNote } from '../strategies/analysis/types.js';
import { type Account, equityOf, type Position, profitOf } from './account.js';
import type { Entry } from './entries.js';
import { actionsDue, barsIn, bookPaperEvents, type Stopped } from './paper-events.js';
import { adjustedRows, basisOn, type PriceJump, questionOf, walkPrices } from './price-history.js';
import { benchmarkAt } from './returns.js';
import { hasStops, isIntraday } from './stops.js';

export interface Prices {
  snapshot: Snapshot;
  /** The source's own bars for each holding. No row after the snapshot's day is read. */
  histories: ReadonlyMap<string, History>;
  /** The last day that the source has. */
  latest: IsoDate;
  /** The bars come from a vendor, not from files. */
  isLive: boolean;
  /** A real broker's prices, by symbol; null for a paper account. */
  atBroker: Record<string, Money> | null;
  /** What a paper account's cash earns; empty when it earns nothing. */
  rates: Rate[];
  /** The symbols that have an order out. */
  ordered: string[];
  market: Market;
  /** The settings that guard the holdings. */
  config: Config;
  nowMs: number;
}

export interface Valuation {
  account: Account;
  entries: Entry[];
  /** What a paper account's stops have sold. */
  stopped: Stopped[];
  /** Holdings for which no stop can be checked today. */
  unprotected: SymbolNote[];
}

/** A bar further than this factor from a real broker's price is out of date, faulty or on another basis. */
const BROKER_AGREEMENT = 1.25;

interface Watermark {
  position: Position;
  /** The close before the snapshot's day. */
  previous?: number;
  jump?: PriceJump;
  /** What stands in for the price that the holding had, if the next open has undone that. */
  mended?: number;
  unprotected?: string;
}

/** A holding at its latest close, or at a real broker's price where the bars lack one or contradict it. */
function watermarkOf(symbol: string, held: Position, open: PriceJump | undefined, prices: Prices): Watermark {
  const { snapshot, atBroker } = prices;
  const { asOf } = snapshot;
  const listing = snapshot.listings.get(symbol);
  const history = barsIn(prices.histories.get(symbol));
  const known: Position = {
    ...held,
    sector: held.sector ?? listing?.sector ?? null,
    ...(listing?.type && { type: listing.type }),
    ...(history && { basis: basisOn(history, asOf) }),
  };
  if (held.priceDate > asOf) return { position: known }; // A real broker's fill is newer than any bar.
  const at = (price: Money, priceDate: IsoDate, high: number): Position => ({
    ...known,
    price,
    priceDate,
    high: greatest(dec(held.high), priceOf(high)).toString(),
  });

  const from = open?.date ?? held.priceDate;
  const rows = history ? adjustedRows(history, from, asOf) : [];
  const last = rows.at(-1);
  const isToday = last?.day === dayOf(asOf);
  const quoted = atBroker?.[symbol];
  if (quoted !== undefined && !(isToday && factorBetween(last.close, Number(quoted)) <= BROKER_AGREEMENT)) {
    // Until it has delivered a split, a broker may still price the old shares.
    const isUsable =
      Number(quoted) > 0 &&
      (!held.undelivered || factorBetween(Number(held.price), Number(quoted)) <= BROKER_AGREEMENT);
    if (isUsable) return { position: at(quoted, asOf, 0) };
  }
  const noPrice = listing?.excluded ?? `the data has no price for ${asOf}`;
  if (last === undefined || last.day < dayOf(from)) return { position: known, jump: open, unprotected: noPrice };

  // Days on which no run looked still move a trailing stop.
  const walked = rows.filter(({ day }) => day >= dayOf(from));
  const start =
    open !== undefined && walked[0] !== rows[0] ? (rows[0]?.close ?? 0) : Number(open?.before ?? held.price);
  const mayBeSplit = (date: IsoDate): boolean =>
    atBroker === null && !history?.knowsSplits && !history?.splits.some((split) => split.date === date);
  const { jump, high, mended } = walkPrices(start, walked, mayBeSplit);
  const before = isToday ? rows.at(-2) : last;
  const halted = last.halted ? `Trading is halted on ${asOf}.` : undefined;
  return {
    position: at(priceOf(last.close).toString(), dateOf(last.day), high),
    previous: before && (mended.get(before.day) ?? before.close),
    jump,
    mended: open && mended.get(dayOf(open.date)),
    unprotected: jump?.split ? questionOf(symbol, jump) : isToday ? halted : noPrice,
  };
}

/** Profit at the previous close, for an account that no run valued then, or valued wrongly. */
function profitAtPreviousClose(account: Account, marks: Map<string, Watermark>): Money {
  const positions = Object.entries(account.positions).map(([symbol, position]): [string, Position] => {
    const previous = marks.get(symbol)?.previous;
    return [symbol, previous === undefined ? position : { ...position, price: priceOf(previous).toString() }];
  });
  return profitOf({ ...account, positions: Object.fromEntries(positions) }).toString();
}

/** Takes back what a jump did, once it has turned out to be a fault in the data or a split. */
function withoutFalseJumps(before: Account, account: Account, marks: Map<string, Watermark>): Account {
  const isFalse = ([symbol, { date, close }]: [string, PriceJump]): boolean => {
    const mark = marks.get(symbol);
    const wasSplit = account.actions.some((action) => action.symbol === symbol && action.date === date);
    const wasCorrected = mark?.position.priceDate === date && mark.position.price !== close;
    return mark !== undefined && mark.jump?.date !== date && (mark.mended !== undefined || wasSplit || wasCorrected);
  };
  const dismissed = Object.entries(before.jumps).filter(isFalse);
  if (dismissed.length === 0) return account;
  const corrections = dismissed.flatMap(([symbol]) => {
    const [held, mended] = [before.positions[symbol], marks.get(symbol)?.mended];
    return held && mended ? [{ symbol, by: priceOf(mended).minus(held.price).times(held.quantity) }] : [];
  });
  const equity = sum(corrections.map(({ by }) => by))
    .plus(equityOf(before))
    .toString();
  return {
    ...account,
    dayStartProfit: profitAtPreviousClose(account, marks),
    halt: dismissed.some(([, { date }]) => date <= (account.haltedOn ?? '')) ? null : account.halt,
    ...(corrections.length > 0 && {
      undone: { date: before.asOf, symbols: corrections.map(({ symbol }) => symbol), equity },
    }),
  };
}

function valueOnDay(before: Account, prices: Prices): Valuation {
  const { snapshot, market } = prices;
  const { asOf } = snapshot;
  const booked =
    prices.atBroker === null
      ? bookPaperEvents(before, prices)
      : { account: before, entries: [], waiting: [], stopped: [] };
  const marks = new Map<string, Watermark>();
  for (const [symbol, position] of Object.entries(booked.account.positions)) {
    const jump = before.jumps[symbol];
    const waits = (booked.waiting as string[]).includes(symbol);
    const waiting = { position, jump, unprotected: 'a corporate action is booked once its open order has ended' };
    marks.set(symbol, waits ? waiting : watermarkOf(symbol, position, jump, prices));
  }
  const each = [...marks];
  let account: Account = {
    ...booked.account,
    asOf,
    flows:
      before.asOf === '' ? booked.account.flows.map(({ amount }) => ({ date: asOf, amount })) : booked.account.flows,
    positions: Object.fromEntries(each.map(([symbol, { position }]) => [symbol, position])),
    jumps: Object.fromEntries(each.flatMap(([symbol, { jump }]) => (jump ? [[symbol, jump]] : []))),
  };
  if (before.asOf !== asOf) {
    const consecutive = before.asOf !== '' && market.calendar.next(before.asOf) === asOf;
    const dayStartProfit = consecutive
      ? (before.closeProfit ?? profitOf(before).toString())
      : profitAtPreviousClose(account, marks);
    account = { ...account, dayStartProfit, closeProfit: null };
  }
  account = withoutFalseJumps(before, account, marks);

  // A gain that may be a fault in the data sets no peak.
  const isDoubtful = Object.values(account.jumps).some((jump) => dec(jump.close).gt(jump.before));
  const peakProfit = isDoubtful ? account.peakProfit : greatest(dec(account.peakProfit), profitOf(account)).toString();
  return {
    account: { ...account, peakProfit, benchmark: benchmarkAt(account, snapshot) },
    entries: booked.entries,
    stopped: booked.stopped,
    unprotected: each.flatMap(([symbol, { unprotected: reason }]) => (reason ? [{ symbol, reason }] : [])),
  };
}

/** Moves an account to the snapshot's day: books what is due on paper, and values each holding. Safe to repeat. */
export function valueAccount(before: Account, prices: Prices): Valuation {
  const { snapshot, market, config } = prices;
  const holds = Object.keys(before.positions).length + before.pending.length > 0;
  // On paper the stops stood on the days that no run valued, and each close moved them.
  const isGuarded =
    holds && prices.atBroker === null && hasStops(config) && isIntraday(before, config) && !before.stopsCancelled;
  const skipped = isGuarded ? market.calendar.between(before.asOf, snapshot.asOf).slice(1, -1) : [];
  const days = skipped.map((asOf) => ({
    ...prices,
    snapshot: { ...snapshot, asOf, benchmark: null },
    nowMs: market.calendar.closeMs(asOf),
  }));
  let valued: Valuation = { account: before, entries: [], stopped: [], unprotected: [] };
  for (const day of [...days, prices]) {
    const next = valueOnDay(valued.account, day);
    valued = { ...next, entries: [...valued.entries, ...next.entries], stopped: [...valued.stopped, ...next.stopped] };
  }
  const { stopsCancelled, ...account } = valued.account;
  return stopsCancelled && before.asOf < snapshot.asOf ? { ...valued, account } : valued;
}

/** What the data or a person says has happened to the holdings, oldest first. A real broker has yet to confirm it. */
export const actionsInData = (account: Account, prices: Prices): CorporateAction[] =>
  Object.entries(account.positions).flatMap(([symbol, held]) => {
    const { restated, listed } = actionsDue(account, symbol, held, prices);
    return [...(restated ? [restated.action] : []), ...listed];
  });
