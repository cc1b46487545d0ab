// A paper account has no broker to tell it of dividends, splits and interest, so it books them from the data.
import type { CorporateAction } from '../data/actions.js';
import { isCutShort } from '../data/gate.js';
import type { History, PriceHistory } from '../data/types.js';
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import { dec, greatest, type Money, priceOf, ZERO } from '../money.js';
import type { Account, Fill, Position } from './account.js';
import { settle } from './bookkeeping.js';
import { ACTION_LOOKBACK_DAYS, type ActionTerms, entryFor, isBooked } from './corporate-actions.js';
import { bookEntry, type Entry, withNonTrade } from './entries.js';
import { listedActions, pricedRows, restatementOf } from './price-history.js';
import { hasStops, isIntraday, isWithheld, paperStopFill, type Stop, withExit } from './stops.js';
import type { Prices } from './valuation.js';

/** A holding whose last priced row is this many trading days old is closed out at that price. */
export const CLOSE_OUT_DAYS = 10;

export const barsIn = (history: History | undefined): PriceHistory | undefined =>
  history && 'series' in history ? history : undefined;

export interface Stopped {
  fill: Fill;
  stop: Stop;
}

interface Due {
  restated: ReturnType<typeof restatementOf>;
  listed: CorporateAction[];
}

/** What the data says has happened to a holding, and the books lack. */
export function actionsDue(account: Account, symbol: string, held: Position, prices: Prices): Due {
  const history = barsIn(prices.histories.get(symbol));
  if (history === undefined) return { restated: null, listed: [] };
  const { asOf: date } = prices.snapshot;
  const restated = restatementOf(history, held.basis, { symbol, date, cashDecimals: prices.market.cashDecimals });
  const since = dateOf(Math.max(dayOf(held.since), dayOf(held.priceDate) - ACTION_LOOKBACK_DAYS));
  // A spin-off that is declared after its worth was paid in cash is not given again.
  const wasPaid = (action: CorporateAction): boolean =>
    prices.atBroker === null &&
    action.kind === 'spin-off' &&
    account.actions.some((one) => one.symbol === symbol && one.kind === 'dividend' && one.date === action.date);
  return {
    restated: restated && !isBooked(account, restated.action) ? restated : null,
    listed: listedActions(history, symbol, since, date).filter((one) => !isBooked(account, one) && !wasPaid(one)),
  };
}

/** The price of the shares that arrive. Without bars for them, a spin-off is worth what its parent lost overnight. */
function intoPriceOf(action: CorporateAction, { histories }: Prices): Money | undefined {
  if (!('into' in action) || action.into === null) return undefined;
  const rowsOf = (symbol: string, earlier: number): ReturnType<typeof pricedRows> => {
    const series = barsIn(histories.get(symbol))?.series;
    return series ? pricedRows(series, action.date, action.date, earlier) : [];
  };
  const [first] = rowsOf(action.into.symbol, 0);
  if (first !== undefined || action.kind !== 'spin-off') return first && priceOf(first.open).toString();
  const [before, after] = rowsOf(action.symbol, 1);
  const fall = before && after ? Math.max(before.close - after.open, 0) : 0;
  return priceOf((fall * action.into.from) / action.into.to).toString();
}

/** The close-out of a holding whose rows have ended while the rest of the data goes on. */
function endingOf(symbol: string, held: Position, prices: Prices): CorporateAction | null {
  const { snapshot, market, histories, isLive, latest } = prices;
  const history = histories.get(symbol);
  // A vendor drops a symbol that is delisted. A file that is missing or unreadable says nothing.
  if (history === undefined || isCutShort(history, snapshot.asOf) || ('error' in history && !isLive)) return null;
  const last = 'series' in history ? pricedRows(history.series, snapshot.asOf, snapshot.asOf, 1).at(-1) : undefined;
  const lastDate = last === undefined ? held.priceDate : dateOf(last.day);
  if (lastDate >= snapshot.asOf) return null;
  const date = market.calendar.between(lastDate, snapshot.asOf).filter((day) => day > lastDate)[CLOSE_OUT_DAYS - 1];
  if (date === undefined || date > latest) return null;
  const amount = last === undefined || lastDate <= held.priceDate ? held.price : priceOf(last.close).toString();
  return { symbol, kind: 'delisting', date, amount, estimated: true };
}

/** Each day's cash earns the rate of the day before, never below zero, by calendar days over 365. */
function interestOn(cashOn: (day: number) => Money, from: IsoDate, { snapshot, market, rates }: Prices): Money {
  const days = market.calendar.between(from, snapshot.asOf);
  let earned = ZERO;
  for (const [index, date] of days.slice(0, -1).entries()) {
    const rate = Math.max(rates.findLast((known) => known.date <= date)?.rate ?? 0, 0);
    const years = (dayOf(days[index + 1] ?? date) - dayOf(date)) / 365;
    earned = earned.plus(greatest(earned.plus(cashOn(index)), ZERO).times(rate * years)).round(6);
  }
  return earned.round(market.cashDecimals).toString();
}

/** Books a paper account's fills, corporate actions and interest up to the snapshot's day. Safe to repeat. */
export function bookPaperEvents(
  before: Account,
  prices: Prices,
): { account: Account; entries: Entry[]; waiting: string[]; stopped: Stopped[] } {
  const { asOf } = prices.snapshot;
  const entries: Entry[] = [];
  let account = before;
  const book = (entry: Entry): void => {
    entries.push(entry);
    account = withNonTrade(account, bookEntry(account, entry));
  };
  const act = (action: CorporateAction, terms: Partial<ActionTerms> = {}): void => {
    const deferred = action.kind === 'dividend' && (action.payDate ?? asOf) > asOf;
    const all = {
      cashDecimals: prices.market.cashDecimals,
      deferred,
      intoPrice: intoPriceOf(action, prices),
      ...terms,
    };
    const payload = entryFor(account, action, all);
    if (payload !== null) book({ type: 'ACTION_BOOKED', payload });
  };
  // The data gives a dividend for a share of its ex-date, and the books still count the shares of their last day.
  const payDividends = ({ restated, listed }: Due, through: IsoDate): void => {
    let factor = restated?.action.kind === 'dividend' ? 1 : (restated?.factor ?? 1);
    for (const action of listed.filter(({ date }) => date <= through)) {
      if ('from' in action) factor *= action.to / action.from;
      if (action.kind === 'dividend') act({ ...action, amount: dec(action.amount).times(factor).toString() });
    }
  };

  // Shares that are sold at the open of an ex-date have earned its dividend.
  for (const { symbol, date } of before.pending.filter(({ atMs }) => atMs <= prices.nowMs)) {
    const held = account.positions[symbol];
    if (held !== undefined) payDividends(actionsDue(account, symbol, held, prices), date);
  }
  account = settle(account, prices.nowMs);

  for (const [symbol, { position }] of Object.entries(account.closedOut)) {
    const { actions = [] } = barsIn(prices.histories.get(symbol)) ?? {};
    const ending = actions.find(({ kind, date }) => kind !== 'spin-off' && date > position.since && date <= asOf);
    if (ending === undefined) continue;
    book({ type: 'CLOSE_OUT_REVERSED', payload: { symbol } });
    act(ending);
  }

  const waiting: string[] = [];
  for (const [symbol, held] of Object.entries(account.positions)) {
    const due = actionsDue(account, symbol, held, prices);
    const changes = due.listed.filter(({ kind }) => kind !== 'dividend');
    // An order fills in the shares that it was placed in, so those stay as they are until it has ended.
    const isOrdered = prices.ordered.includes(symbol) || account.pending.some((fill) => fill.symbol === symbol);
    if (isOrdered && (due.restated !== null || changes.length > 0)) {
      waiting.push(symbol);
      continue;
    }
    payDividends(due, asOf);
    if (due.restated !== null) act(due.restated.action, { through: asOf });
    for (const action of changes) {
      if (!isBooked(account, action)) act(action, 'from' in action ? { through: action.date } : {});
    }
    const left = isOrdered ? undefined : account.positions[symbol];
    const ending = left && endingOf(symbol, left, prices);
    if (ending) act(ending);
  }
  const stopped: Stopped[] = [];
  const stopsStand =
    before.asOf < asOf && !before.stopsCancelled && hasStops(prices.config) && isIntraday(account, prices.config);
  for (const [symbol, held] of stopsStand ? Object.entries(account.positions) : []) {
    // A stop is set after a close, so it does not cover the day on which a holding is bought.
    const isSet = (held.lots[0]?.date ?? asOf) < asOf && !isWithheld(account, symbol) && !(symbol in account.jumps);
    const history = isSet && !prices.ordered.includes(symbol) ? barsIn(prices.histories.get(symbol)) : undefined;
    const [row] = history ? pricedRows(history.series, asOf, asOf) : [];
    const found = row && paperStopFill(account.id, [symbol, held], row, prices.config, prices.market);
    if (!found) continue;
    account = withExit(account, symbol, found.stop, asOf, null);
    // Without the open nothing says what the stop would have got, so the exit sells at the next one.
    if (history?.openless === asOf) continue;
    stopped.push(found);
    book({ type: 'FILL_BOOKED', payload: found.fill });
  }
  for (const { id, payDate, cash } of account.receivables) {
    if (payDate !== null && payDate <= asOf) book({ type: 'ACTION_DELIVERED', payload: { id, date: payDate, cash } });
  }
  if (prices.rates.length > 0 && before.asOf !== '' && before.asOf < asOf) {
    const { cash } = account;
    const amount = interestOn((day) => (day === 0 ? before.cash : cash), before.asOf, prices);
    if (amount !== '0')
      book({ type: 'INCOME_BOOKED', payload: { date: asOf, symbol: null, kind: 'interest', amount } });
  }
  return { account, entries, waiting, stopped };
}
