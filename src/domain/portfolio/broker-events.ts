// At a real broker an action is booked as a receivable when it is first heard of, from whichever source. The broker's
// share counts then say when its shares have come, and its activities or its cash say when it was paid.
import type { CorporateAction } from '../data/actions.js';
import { factorBetween } from '../data/jumps.js';
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import type { Market } from '../markets/types.js';
import { type Decimal, dec, greatest, type Money, sum, ZERO } from '../money.js';
import { compareText } from '../text.js';
import { type Account, keepingClose } from './account.js';
import { partOf, type Receivable, sharesAtBroker, without, withPosition } from './books.js';
import { entryFor, isBooked, isSplit } from './corporate-actions.js';
import type { Activity } from './entries.js';
import { bookEntry, type Entry } from './entries.js';
import type { Statement } from './reconcile.js';
import { ratioBetween, splitBetween } from './reconcile.js';

export interface BrokerNews {
  statement: Statement;
  /** Null when the broker lists none, or could not be asked. */
  activities: Activity[] | null;
  /** What a person has declared, then what the broker has announced. */
  announced: CorporateAction[];
  /** What the data lists, which is trusted least. */
  listed: CorporateAction[];
  /** The symbols whose share count may have changed while the statement was read. */
  moving: ReadonlySet<string>;
  /** The day whose bars value the holdings next. */
  asOf: IsoDate;
  nowMs: number;
  market: Market;
}

/** How far back the broker's activities are read, beyond the last comparison. A correction comes within this time. */
export const POSTING_LOOKBACK_DAYS = 30;
/** Cash that is this late is written off. Alpaca's paper accounts never pay, and Korean year-end dividends take months. */
const OVERDUE_DAYS = { afterPayDate: 14, afterExDate: 150 };
/** Two sources that date different actions of one symbol this close together describe the same event. */
const SAME_EVENT_DAYS = 5;
/** The least part of a payment that is left after tax. */
const LEAST_AFTER_TAX = 0.69;

const endsHolding = ({ kind }: { kind: string }): boolean => ['rename', 'merger', 'delisting'].includes(kind);
const daysApart = (a: IsoDate, b: IsoDate): number => Math.abs(dayOf(a) - dayOf(b));
const cashOf = (rows: { amount: Money }[]): Decimal => sum(rows.map(({ amount }) => dec(amount)));

class BrokerBooking {
  readonly entries: Entry[] = [];
  readonly unpriced: string[] = [];
  private readonly today: IsoDate;

  constructor(
    public account: Account,
    private readonly news: BrokerNews,
  ) {
    this.today = news.market.calendar.dateAt(news.nowMs);
  }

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
    this.bookPostings();
    this.deliverCash();
  }

  private book(entry: Entry): void {
    this.entries.push(entry);
    this.account = bookEntry(this.account, entry);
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

  /** Books the cash of each activity that is new or corrected. Transfers are left to the comparison of the cash. */
  private bookPostings(): void {
    const { activities } = this.news;
    if (activities === null) return;
    const { postings: known, comparedAtMs } = this.account;
    // At the first reading, the cash already has what was posted up to the last comparison.
    const seenThrough = comparedAtMs === 0 ? this.today : this.news.market.calendar.dateAt(comparedAtMs);
    const fresh = activities
      .filter(({ kind, date }) => kind !== 'transfer' && (known || date > seenThrough))
      .map((row) => ({
        ...row,
        amount: dec(row.amount)
          .minus(known?.[row.id]?.amount ?? 0)
          .toString(),
      }))
      .filter(({ amount }) => !dec(amount).eq(0));
    // All are shared out first, since booking a dividend ends the receivable that tells our part of its tax.
    const parts = fresh.map((row) => ({ row, cash: this.ourPart(row, fresh) }));
    for (const { row, cash } of parts) this.bookPayment(row, cash);
    const postings = Object.fromEntries(activities.map(({ id, date, amount }) => [id, { date, amount }]));
    this.account = { ...this.account, postings };
  }

  /** What the owner's own shares earn is not Bullpen's profit, so it is left to count as a deposit. */
  private ourPart({ symbol, amount }: Activity, fresh: Activity[]): Decimal {
    const owners = this.account.foreign[symbol ?? '']?.quantity ?? 0;
    if (owners <= 0) return dec(amount);
    // The shares of the ex-date earned a dividend and bear its tax, and may have been sold since.
    const isDividend = (one: Activity | Receivable): boolean => one.symbol === symbol && one.kind === 'dividend';
    const payments = fresh.filter(isDividend);
    const receivables = this.account.receivables.filter(isDividend).slice(0, payments.length);
    const [owed, paid] = [sum(receivables.map(({ cash }) => dec(cash))), cashOf(payments)];
    const held = sharesAtBroker(this.account.positions[symbol ?? '']);
    const part = owed.gt(0) && paid.gte(owed) ? partOf(amount, owed, paid) : partOf(amount, held, held + owners);
    return part.round(this.news.market.cashDecimals);
  }

  private bookPayment({ symbol, kind, date }: Activity, cash: Decimal): void {
    if (cash.eq(0) || kind === 'transfer') return;
    if (kind === 'tax' || kind === 'fee' || kind === 'interest') {
      this.book({ type: 'INCOME_BOOKED', payload: { date, symbol, kind, amount: cash.toString() } });
      return;
    }
    const { receivables, positions, unlisted = {} } = this.account;
    const early = unlisted[symbol ?? ''];
    const amount = cash.minus(early?.amount ?? 0).toString();
    if (early) this.account = { ...this.account, unlisted: without(unlisted, symbol ?? '') };
    const isFor = (owed: Receivable): boolean =>
      (owed.kind === 'dividend') === (kind === 'dividend') && (owed.symbol === symbol || kind === 'spin-off');
    const owed = early || cash.lt(0) ? undefined : receivables.find((one) => one.cash !== '0' && isFor(one));
    const { quantity } = positions[symbol ?? ''] ?? {};
    if (owed) this.book({ type: 'ACTION_DELIVERED', payload: { id: owed.id, date, cash: amount } });
    else if (kind === 'dividend' && symbol !== null && quantity && !early && cash.gt(0)) {
      // The price has long since fallen by it, so no day is named through which it is adjusted.
      const terms = { through: '', quantity, from: 1, to: 1, cash: amount };
      this.book({ type: 'ACTION_BOOKED', payload: { id: `${symbol}:dividend:${date}`, symbol, kind, date, ...terms } });
    } else if (amount !== '0')
      this.book({ type: 'INCOME_BOOKED', payload: { date, symbol, kind: 'dividend', amount } });
  }

  private unexplainedCash(): Decimal {
    return dec(this.news.statement.cash).minus(this.account.cash);
  }

  /** Settles what the broker's cash shows to be paid although no activity does, and writes off what is overdue. */
  private deliverCash(): void {
    if (this.news.moving.size > 0) return;
    const date = this.today;
    const open = this.account.receivables.filter(({ cash }) => cash !== '0');
    const due = open.filter(({ payDate }) => (payDate ?? date) <= date);
    const found = this.unexplainedCash();
    const owedBy = (some: Receivable[]): Decimal => sum(some.map(({ cash }) => dec(cash)));
    const fits = (some: Receivable[]): boolean =>
      some.length > 0 && found.gte(owedBy(some).times(LEAST_AFTER_TAX)) && found.lte(owedBy(some).times(1.01));
    const paid = [due, ...due.map((one) => [one])].find(fits) ?? [];
    for (const [index, { id, symbol, cash }] of paid.entries()) {
      const share = partOf(cash, found, owedBy(paid)).round(this.news.market.cashDecimals);
      const amount = (index === paid.length - 1 ? this.unexplainedCash() : share).toString();
      this.book({ type: 'ACTION_DELIVERED', payload: { id, date, cash: amount } });
      this.account = { ...this.account, unlisted: { ...this.account.unlisted, [symbol]: { date, amount } } };
    }
    for (const owed of open.filter((one) => !paid.includes(one) && Object.keys(one.shares).length === 0)) {
      const [from, days] = owed.payDate
        ? [owed.payDate, OVERDUE_DAYS.afterPayDate]
        : [owed.date, OVERDUE_DAYS.afterExDate];
      if (dayOf(date) - dayOf(from) > days)
        this.book({ type: 'ACTION_DELIVERED', payload: { id: owed.id, date, cash: '0' } });
    }
    const recent = Object.entries(this.account.unlisted ?? {}).filter(
      ([, one]) => one.date > dateOf(dayOf(date) - OVERDUE_DAYS.afterPayDate),
    );
    if (this.account.unlisted) this.account = { ...this.account, unlisted: Object.fromEntries(recent) };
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
