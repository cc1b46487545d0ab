// At a real broker an action is booked as a receivable when it is first heard of, from whichever source. The broker's
// share counts then say when its shares have come, and its activities or its cash say when it was paid.
import type { CorporateAction } from '../data/actions.js';
import { factorBetween } from '../data/jumps.js';
import { daysApart, type IsoDate } from '../dates.js';
import { dec, greatest, type Money, ZERO } from '../money.js';
import { compareText } from '../text.js';
import { type Account, keepingClose } from './account.js';
import { partOf, type Receivable, sharesAtBroker, withPosition } from './books.js';
import { CashBooking, type CashNews, POSTING_LOOKBACK_DAYS } from './broker-cash.js';
import { entryFor, isBooked, isSplit } from './corporate-actions.js';
import type { Activity, Entry } from './entries.js';
import { cashOf } from './payments.js';
import type { Statement } from './reconcile.js';
import { ratioBetween, splitBetween } from './reconcile.js';

export interface BrokerNews extends CashNews {
  /** The symbols whose share count may have changed while the statement was read. */
  moving: ReadonlySet<string>;
  /** What a person has declared, then what the broker has announced. */
  announced: CorporateAction[];
  /** What the data lists, which is trusted least. */
  listed: CorporateAction[];
  /** The day whose bars value the holdings next. */
  asOf: IsoDate;
}

/** Two sources that date different actions of one symbol this close together describe the same event. */
const SAME_EVENT_DAYS = 5;

const endsHolding = ({ kind }: { kind: string }): boolean => ['rename', 'merger', 'delisting'].includes(kind);

class BrokerBooking extends CashBooking<BrokerNews> {
  readonly unpriced: string[] = [];

  bookAll(): void {
    const { announced, listed } = this.news;
    const byDate = (a: CorporateAction, b: CorporateAction): number => compareText(a.date, b.date);
    for (const action of announced.toSorted(byDate)) this.hear(action);
    for (const action of listed.filter((one) => !this.isExplained(one))) this.hear(action);
    this.deliverShares();
    for (const symbol of Object.keys(this.account.positions)) this.explainCount(symbol);
    for (const row of this.newRows().filter(({ kind, shares }) => kind === 'spin-off' && shares > 0))
      this.explainSpinOff(row);
    this.deliverShares();
    this.refundFees();
    this.bookPostings();
    this.deliverCash();
  }

  private atBroker(symbol: string): Statement['positions'][number] | undefined {
    return this.news.statement.positions.find((position) => position.symbol === symbol);
  }

  private expected(symbol: string): number {
    return sharesAtBroker(this.account.positions[symbol]) + (this.account.leftAlone[symbol] ?? 0);
  }

  /** The broker's shares less those that the ledger expects there. */
  private surplus(symbol: string): number {
    return (this.atBroker(symbol)?.quantity ?? 0) - this.expected(symbol);
  }

  private newRows(): Activity[] {
    const { postings } = this.account;
    return postings === undefined ? [] : (this.news.activities ?? []).filter(({ id }) => !(id in postings));
  }

  private hasOpened(date: IsoDate): boolean {
    const { calendar } = this.news.market;
    return date < this.today || this.news.nowMs >= calendar.openMs(calendar.isOpen(date) ? date : calendar.next(date));
  }

  /** A vendor shows a spin-off as a split or a dividend. */
  private isExplained({ symbol, date }: CorporateAction): boolean {
    const isNear = (other: Pick<Receivable, 'symbol' | 'kind' | 'date'>): boolean =>
      other.symbol === symbol && other.kind === 'spin-off' && daysApart(other.date, date) <= SAME_EVENT_DAYS;
    return [...this.account.actions, ...this.news.announced].some(isNear);
  }

  private isKnown(action: CorporateAction): boolean {
    // A dividend that was first seen as a payment is dated by that, weeks after its ex-date.
    const wasPaid = this.account.actions.some(
      ({ symbol, kind, date }) => kind === 'dividend' && symbol === action.symbol && date >= action.date,
    );
    return isBooked(this.account, action) || (action.kind === 'dividend' && wasPaid);
  }

  private hear(action: CorporateAction): void {
    const { symbol, kind, date } = action;
    const held = this.account.positions[symbol];
    if (held === undefined || date > this.today || this.isKnown(action)) return;
    if (kind !== 'dividend' && this.news.moving.has(symbol)) return;
    if ('from' in action && action.from === action.to) this.cancelSplits(symbol, date);
    else if (endsHolding(action) ? this.atBroker(symbol) === undefined : date > held.since) this.act(action);
  }

  private cancelSplits(symbol: string, date: IsoDate): void {
    for (const owed of this.account.receivables) {
      const isUndelivered = isSplit(owed) && symbol in owed.shares && symbol in this.account.positions;
      if (isUndelivered && daysApart(owed.date, date) <= POSTING_LOOKBACK_DAYS)
        this.book({ type: 'SPLIT_CANCELLED', payload: { id: owed.id } });
    }
  }

  /** Until the broker shows the new shares of a spin-off, they are worth what their parent has lost. */
  private intoPrice(action: CorporateAction): Money | undefined {
    if (!('into' in action) || action.into === null) return undefined;
    const [price, parent] = [this.atBroker(action.into.symbol)?.price, this.atBroker(action.symbol)?.price];
    if (price !== undefined || action.kind !== 'spin-off' || !this.hasOpened(action.date)) return price;
    const fall = dec(this.account.positions[action.symbol]?.price ?? 0).minus(parent ?? 0);
    return partOf(greatest(ZERO, fall).toString(), action.into.from, action.into.to).toString();
  }

  private act(action: CorporateAction, through?: IsoDate): void {
    const { symbol, kind, date } = action;
    const intoPrice = this.intoPrice(action);
    if (kind === 'spin-off' && intoPrice === undefined) {
      this.unpriced.push(symbol);
      return;
    }
    if (kind === 'spin-off') {
      this.cancelSplits(symbol, date);
      for (const owed of this.account.receivables.filter((one) => one.symbol === symbol && one.date === date))
        if (owed.kind === 'dividend')
          this.book({ type: 'ACTION_DELIVERED', payload: { id: owed.id, date, cash: '0' } });
    }
    const terms = { cashDecimals: this.news.market.cashDecimals, deferred: true, intoPrice, through };
    const payload = entryFor(this.account, action, terms);
    if (payload === null) return;
    const barsShowIt = kind === 'dividend' && date <= this.news.asOf;
    const was = this.account.positions[symbol]?.price ?? '0';
    if (!barsShowIt) this.account = keepingClose(this.account, this.today);
    this.book({ type: 'ACTION_BOOKED', payload });
    if (barsShowIt) return;
    this.reprice(symbol, was, !isSplit(action) && this.hasOpened(date));
    if (payload.into) this.reprice(payload.into.symbol, '0', true);
  }

  /** Takes the broker's price. Unless it `isAfter` the action for sure, it may need the same adjustment as ours had. */
  private reprice(symbol: string, was: Money, isAfter: boolean): void {
    const [held, quoted] = [this.account.positions[symbol], this.atBroker(symbol)?.price];
    if (held === undefined || quoted === undefined || dec(quoted).lte(0)) return;
    const distance = (price: Money): number => factorBetween(Number(price), Number(quoted));
    const isStale = !isAfter && distance(was) < distance(held.price);
    const price = isStale ? partOf(quoted, dec(held.price), dec(was)).toString() : quoted;
    this.account = withPosition(this.account, symbol, { ...held, price, priceDate: this.today });
  }

  private deliverShares(): void {
    for (const { id, symbol, kind, shares } of this.account.receivables) {
      // The old shares of a holding that has ended were gone before it was booked.
      const owed = Object.entries(shares).filter(([name]) => name !== symbol || !endsHolding({ kind }));
      const hasCome = ([name, more]: [string, number]): boolean =>
        !this.news.moving.has(name) && this.surplus(name) * Math.sign(more) > Math.abs(more) - 1;
      if (Object.keys(shares).length === 0 || !owed.every(hasCome)) continue;
      this.book({ type: 'ACTION_DELIVERED', payload: { id, date: this.today } });
      const { from = 1, to = 1 } = this.account.actions.find((action) => action.id === id && isSplit(action)) ?? {};
      const { leftAlone } = this.account;
      const owners = leftAlone[symbol];
      if (owners !== undefined)
        this.account = { ...this.account, leftAlone: { ...leftAlone, [symbol]: (owners * to) / from } };
    }
  }

  /** Books the action behind a share count that nothing has announced. Any other change is left for a person. */
  private explainCount(symbol: string): void {
    const held = this.account.positions[symbol];
    if (held === undefined || this.news.moving.has(symbol) || Math.abs(this.surplus(symbol)) < 1) return;
    const [now, date] = [this.atBroker(symbol), this.today];
    const rows = (this.news.activities ?? []).filter((row) => row.symbol === symbol && row.date > held.since);
    if (now === undefined) {
      const ending = rows.findLast(endsHolding);
      const action = ending && this.endingIn(symbol, ending);
      if (action) this.act(action);
      return;
    }
    if (held.undelivered || now.quantity < 1) return;
    const then = { quantity: this.expected(symbol), price: held.price };
    const usual = splitBetween(then, now);
    const ratio = usual ?? ratioBetween(then.quantity, now.quantity);
    const isListed = this.newRows().some((row) => row.symbol === symbol && row.kind === 'split' && row.shares !== 0);
    // A trade by hand moves the cash, and a transfer of shares leaves the price alone.
    const moved = Number(now.price) / Number(held.price);
    const priceFits = factorBetween(moved, ratio.from / ratio.to) < factorBetween(moved, 1);
    const cashStayed = this.unexplainedCash()
      .abs()
      .lt((Math.abs(this.surplus(symbol)) * Number(now.price)) / 2);
    if (usual || isListed || (priceFits && cashStayed)) this.act({ symbol, date, kind: 'split', ...ratio }, date);
  }

  private endingIn(symbol: string, { kind, date, group }: Activity): CorporateAction | undefined {
    const rows = (this.news.activities ?? []).filter((row) => row.group === group && endsHolding(row));
    const held = this.expected(symbol);
    const arrivals = rows.filter((row) => row.symbol !== symbol && row.shares > 0);
    const [arrived] = arrivals;
    // Shares that the row does not name are those of which the broker has just so many more than expected.
    const fitting = this.news.statement.positions.filter((one) => this.surplus(one.symbol) === arrived?.shares);
    const name = arrived?.symbol ?? (fitting.length === 1 ? fitting[0]?.symbol : undefined);
    const into = arrived && name ? { symbol: name, from: held, to: arrived.shares } : null;
    const amount = cashOf(rows.filter((row) => row.symbol === symbol || row.symbol === null))
      .div(held)
      .toString();
    if (arrivals.length > 1 || (arrived && !into)) return undefined;
    if (kind === 'delisting') return { symbol, date, kind, amount };
    if (kind === 'rename') return into === null ? undefined : { symbol, date, kind, into };
    return into === null && amount === '0' ? undefined : { symbol, date, kind: 'merger', amount, into };
  }

  /** The row names only the new shares. Their parent is the holding that is owed shares, or has lost about their value. */
  private explainSpinOff({ symbol: child, shares, date }: Activity): void {
    const now = child === null ? undefined : this.atBroker(child);
    if (now === undefined || this.surplus(now.symbol) < 1) return;
    const misfits = Object.entries(this.account.positions).map(([symbol, held]): [string, number] => {
      const fall = Number(held.price) - Number(this.atBroker(symbol)?.price ?? held.price);
      const owed = this.account.receivables.findLast((one) => one.symbol === symbol);
      const lost = owed ? (held.undelivered ?? 0) * Number(held.price) + Number(owed.cash) : fall * held.quantity;
      return [symbol, lost > 0 ? factorBetween(lost, shares * Number(now.price)) : Number.POSITIVE_INFINITY];
    });
    const [symbol, misfit = 0] = misfits.sort((a, b) => a[1] - b[1])[0] ?? [];
    if (symbol === undefined || misfit > 1.5) return;
    const into = { symbol: now.symbol, from: this.expected(symbol), to: shares };
    const listed = this.account.receivables.findLast((owed) => owed.symbol === symbol);
    this.act({ symbol, date: listed?.date ?? date, kind: 'spin-off', into });
  }
}

/** Books what has happened at a real broker other than trades and transfers. Safe to repeat. */
export function bookBrokerEvents(
  account: Account,
  news: BrokerNews,
): { account: Account; entries: Entry[]; unpriced: string[] } {
  const booking = new BrokerBooking(account, news);
  booking.bookAll();
  return { account: booking.account, entries: booking.entries, unpriced: booking.unpriced };
}
