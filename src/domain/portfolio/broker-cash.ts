// The cash that a real broker pays or takes outside trading. Its activities say what each sum is for, or else a
// receivable of about that size does. What the owner's own shares earn is not Bullpen's profit, so it is a deposit.
import { dateOf, dayOf, daysApart, type IsoDate } from '../dates.js';
import type { Market } from '../markets/types.js';
import { type Decimal, dec, type Money, sum, ZERO } from '../money.js';
import type { Account } from './account.js';
import { type BookedAction, partOf, type Receivable, without } from './books.js';
import { ACTION_LOOKBACK_DAYS, isSplit } from './corporate-actions.js';
import type { Activity, Entry } from './entries.js';
import { type PaidFor, purchasesIn, type ShareChanges, sharesPaidFor } from './our-part.js';
import { cashOf, isAhead, paymentsIn, takeBack, withoutCash } from './payments.js';
import type { Statement } from './reconcile.js';
import { withEntry } from './returns.js';
import { type CashEvidence, entryOf } from './unexplained-cash.js';

export interface CashNews extends CashEvidence {
  statement: Statement;
  /** Those of the last year, when a charge is for a dividend that `activities` lack. */
  earlier?: Activity[];
  /** From the log, when a payment may have to be shared out. */
  changes?: ShareChanges;
  /** No order was open and no cash was booked while the statement was read. */
  isStill: boolean;
  nowMs: number;
  market: Market;
  capital: number | null;
}

/** Bullpen's `cash` of a row, earned by `ours` shares of which it has `kept` some. */
interface Part {
  row: Activity;
  cash: Decimal;
  ours: number;
  kept: number;
}

/** How far back the broker's activities are read, beyond the last comparison. A correction comes within this time. */
export const POSTING_LOOKBACK_DAYS = 30;
/** Cash that is this late is written off. Alpaca's paper accounts never pay, and Korean year-end dividends take months. */
const OVERDUE_DAYS = { afterPayDate: 14, afterExDate: 150 };
/** The least part of a payment that is left after tax. */
const LEAST_AFTER_TAX = 0.69;
/** A dividend of a quarter of the price goes ex after its record date, and is paid within this many days. */
const LARGE_DIVIDEND_DAYS = 5;

const isCharge = ({ kind }: Activity): boolean => kind === 'tax' || kind === 'fee';

/** The rows that are new or corrected, each with the cash that is not booked yet. */
const unbookedRows = ({ postings }: Account, activities: Activity[]): Activity[] =>
  activities
    .map((row) => ({ ...row, amount: String(dec(row.amount).minus(postings?.[row.id]?.amount ?? 0)) }))
    .filter(({ amount }) => !dec(amount).eq(0));

/** Whether a payment may have to be shared out, for which the log is read. */
export const mayBeShared = (account: Account, activities: Activity[]): boolean =>
  unbookedRows(account, activities).some(({ symbol }) => symbol !== null) ||
  account.receivables.some(({ symbol }) => symbol in account.foreign);

/** The dividend that a charge is for: that of its group or of the amount that it names, or else the latest. */
function chargedIn(activities: Activity[], { symbol, date, group, chargedOn }: Activity): Activity | undefined {
  const paid = activities.filter((one) => one.symbol === symbol && one.kind === 'dividend');
  const before = paid.filter((one) => one.date <= date);
  const named = before.findLast(({ amount }) => chargedOn && dec(amount).eq(chargedOn));
  return paid.find((one) => one.group === group) ?? named ?? before.at(-1);
}

/** Whether a new charge is for a dividend that was paid before these activities. */
export const needsEarlier = (account: Account, activities: Activity[]): boolean =>
  unbookedRows(account, activities).some((row) => {
    const paid = chargedIn(activities, row)?.amount;
    return row.chargedOn !== undefined && (paid === undefined || !dec(paid).eq(row.chargedOn ?? paid));
  });

export class CashBooking<News extends CashNews> {
  readonly entries: Entry[] = [];
  protected readonly today: IsoDate;
  private readonly changes: ShareChanges;

  constructor(
    public account: Account,
    protected readonly news: News,
  ) {
    this.today = news.market.calendar.dateAt(news.nowMs);
    this.changes = new Map([...purchasesIn(account), ...(news.changes ?? [])]);
  }

  protected book(entry: Entry): void {
    this.entries.push(entry);
    this.account = withEntry(this.account, entry, this.news.capital);
  }

  protected unexplainedCash(): Decimal {
    return dec(this.news.statement.cash).minus(this.account.cash);
  }

  private bookOwners(cash: Decimal): void {
    if (!cash.eq(0)) this.book({ type: 'CASH_MOVED', payload: { date: this.today, amount: cash.toString() } });
  }

  /** A broker that lists its fees takes none with a fill, so the estimate gives way to its rows. */
  protected refundFees(): void {
    const { estimatedFees: amount = '0', ...account } = this.account;
    if (this.news.lists !== 'all' || !this.news.isStill) return;
    this.account = account;
    if (!dec(amount).eq(0)) this.book(entryOf({ date: this.today, kind: 'fee', amount }));
  }

  /** Whether `deliverCash` has found the cash of a symbol's rows. They are not for it if they went ex after that. */
  private wasFound(symbol: string | null, rows: Activity[]): boolean {
    const { unlisted = {}, postings = {} } = this.account;
    const found = unlisted[symbol ?? ''];
    const fresh = rows.filter((row) => row.symbol === symbol && !(row.id in postings));
    const earnedBy = ({ date, exDate }: Activity): IsoDate => exDate ?? dateOf(dayOf(date) - OVERDUE_DAYS.afterPayDate);
    return found !== undefined && fresh.some((row) => earnedBy(row) <= found.date);
  }

  /** Rows wait while an order is open, since only cash that stands still shows whether theirs has come. */
  protected bookPostings(): void {
    const { activities, market, isStill } = this.news;
    if (activities === null) return;
    const { postings: known, comparedAtMs } = this.account;
    // At the first reading, the cash already has what was posted up to the last comparison.
    const comparedOn = comparedAtMs === 0 ? this.today : market.calendar.dateAt(comparedAtMs);
    const rows = unbookedRows(this.account, activities).filter(({ date }) => known || date > comparedOn);
    const found = rows.filter(({ symbol }) => this.wasFound(symbol, rows));
    const payments = paymentsIn(rows.filter((row) => !found.includes(row)));
    const cashless = withoutCash(this.account, payments, this.unexplainedCash(), comparedOn, this.news);
    const waiting = isStill
      ? cashless.flatMap((one) => (isAhead(this.account, one, this.today) ? one.rows : []))
      : rows.filter(({ date }) => daysApart(date, this.today) < OVERDUE_DAYS.afterPayDate);
    // All are shared out first, since booking a dividend ends the receivable that may date its tax.
    const parts = rows.filter((row) => !waiting.includes(row)).map((row) => this.ourPart(row));
    for (const part of parts) this.bookPayment(part, found.includes(part.row));
    for (const payment of payments) {
      const due = parts.filter(({ row }) => payment.rows.includes(row));
      if (due.length > 0) this.bookRest(payment.date, due, cashless.includes(payment));
    }
    const booked = activities.flatMap(({ id, date, amount }) => {
      const posting = waiting.some((row) => row.id === id) ? known?.[id] : { date, amount };
      return posting ? [[id, posting] as const] : [];
    });
    // Another comparison may have booked rows since these were read.
    const others = Object.entries(known ?? {}).filter(
      ([, one]) => daysApart(one.date, this.today) <= POSTING_LOOKBACK_DAYS,
    );
    this.account = { ...this.account, postings: Object.fromEntries([...others, ...booked]) };
  }

  /** Books what is the owner's of a payment. If its cash did not move now, what that was booked as is undone. */
  private bookRest(date: IsoDate, parts: Part[], isCashless: boolean): void {
    const whole = cashOf(parts.map(({ row }) => row));
    const owners = whole.minus(sum(parts.map(({ cash }) => cash)));
    if (isCashless && !whole.eq(0)) {
      const paid = { date, amount: whole.toString() };
      const { entries, guesses } = takeBack(this.account, paid, this.today, this.news.feeRange.rounding);
      this.account = { ...this.account, guesses };
      for (const entry of entries) this.book(entry);
      this.bookOwners(entries.length > 0 ? owners : owners.minus(whole));
    } else this.bookOwners(owners);
  }

  /** The receivable that a row pays. It may be listed under the symbol that an action has since given for the shares. */
  private owedFor({ id, kind, symbol, exDate }: Activity): Receivable | undefined {
    const { receivables, actions, positions, postings = {} } = this.account;
    const gave = (owed: Receivable): boolean =>
      actions.some(
        (action) =>
          action.symbol === owed.symbol &&
          action.date === positions[symbol ?? '']?.since &&
          (action.kind === 'rename' || (action.id === owed.id && kind !== 'dividend')),
      );
    const isFor = (owed: Receivable): boolean =>
      (owed.kind === 'dividend') === (kind === 'dividend') && (owed.symbol === symbol || gave(owed));
    const open = id in postings ? [] : receivables.filter((owed) => owed.cash !== '0' && isFor(owed));
    return open.find(({ date }) => exDate && daysApart(date, exDate) <= LARGE_DIVIDEND_DAYS) ?? open[0];
  }

  /** What the rows, a receivable or a booked action say of the shares that a row's cash is for. */
  private paidFor(row: Activity, symbol: string): PaidFor {
    const rows = (this.news.activities ?? []).filter((one) => one.symbol === symbol);
    const { date, kind, group, exDate, held } = row;
    if (isCharge(row) && exDate === undefined) {
      const charged = chargedIn((row.chargedOn !== undefined && this.news.earlier) || rows, row);
      // The receivable that is open now is not that of a dividend from before these rows.
      if (charged && !rows.some(({ id }) => id === charged.id)) return { ...charged, symbol };
      return this.paidFor(charged ?? { ...row, kind: 'dividend' }, symbol);
    }
    const owed = this.owedFor(row);
    if (kind === 'dividend' || isCharge(row)) {
      const isLarge = owed?.payDate === null && daysApart(owed.date, date) <= LARGE_DIVIDEND_DAYS;
      return { symbol, date, held, exDate: isLarge ? owed.date : (exDate ?? owed?.date) };
    }
    const isPaid = (one: BookedAction): boolean =>
      one.symbol === symbol &&
      (isSplit(one) ? 'split' : one.kind) === kind &&
      daysApart(one.date, date) <= OVERDUE_DAYS.afterExDate;
    const action = owed ?? this.account.actions.findLast(isPaid);
    const taken = rows.find((one) => one.group === group && one.shares < 0);
    return { symbol: action?.symbol ?? symbol, date, held: held ?? (taken && -taken.shares), exDate: action?.date };
  }

  private ourPart(row: Activity): Part {
    if (row.kind === 'transfer') return { row, cash: ZERO, ours: 0, kept: 0 };
    if (row.symbol === null) return { row, cash: dec(row.amount), ours: 0, kept: 0 };
    const paid = this.paidFor(row, row.symbol);
    const { ours, all } = sharesPaidFor(this.account, this.changes, paid);
    const lots = this.account.positions[row.symbol]?.lots.filter(({ date }) => date < (paid.exDate ?? row.date)) ?? [];
    const kept = Math.min(ours, sum(lots.map(({ quantity }) => dec(quantity))).toNumber());
    return { row, cash: ours === 0 ? ZERO : this.share(row.amount, ours, all), ours, kept };
  }

  private share(cash: Money, part: number | Decimal, whole: number | Decimal): Decimal {
    return partOf(cash, part, whole).round(this.news.market.cashDecimals);
  }

  private bookPayment({ row, cash, ours, kept }: Part, wasFound: boolean): void {
    const { id, symbol, kind, date } = row;
    const { unlisted = {}, postings = {} } = this.account;
    if (cash.eq(0)) return;
    if (kind === 'tax' || kind === 'fee' || kind === 'interest') {
      this.book({ type: 'INCOME_BOOKED', payload: { date, symbol, kind, amount: cash.toString() } });
      return;
    }
    const early = wasFound ? unlisted[symbol ?? ''] : undefined;
    const amount = cash.minus(early?.amount ?? 0).toString();
    if (early) this.account = { ...this.account, unlisted: without(unlisted, symbol ?? '') };
    const isNew = !early && cash.gt(0) && !(id in postings);
    const owed = isNew ? this.owedFor(row) : undefined;
    if (owed) {
      this.book({ type: 'ACTION_DELIVERED', payload: { id: owed.id, date, cash: amount } });
      return;
    }
    // Only what the shares that are still held have earned lowers their stop.
    const earned = kind === 'dividend' && isNew && kept > 0 ? this.share(amount, kept, ours) : ZERO;
    if (symbol !== null && earned.gt(0)) {
      // The price has long since fallen by it, so no day is named through which it is adjusted.
      const terms = { through: '', quantity: kept, from: 1, to: 1, cash: earned.toString() };
      this.book({
        type: 'ACTION_BOOKED',
        payload: { id: `${symbol}:dividend:${date}`, symbol, kind: 'dividend', date, ...terms },
      });
    }
    const rest = dec(amount).minus(earned);
    if (!rest.eq(0))
      this.book({ type: 'INCOME_BOOKED', payload: { date, symbol, kind: 'dividend', amount: rest.toString() } });
  }

  /** What the broker will pay for a receivable, with the owner's shares. */
  private wholeOf({ symbol, date, cash }: Receivable): Decimal {
    if (!(symbol in this.account.foreign)) return dec(cash);
    const { ours, all } = sharesPaidFor(this.account, this.changes, { symbol, date: this.today, exDate: date });
    return ours === 0 ? dec(cash) : partOf(cash, all, ours);
  }

  /** Settles what the broker's cash shows to be paid although no activity does, and writes off what is overdue. */
  protected deliverCash(): void {
    if (!this.news.isStill) return;
    const date = this.today;
    const open = this.account.receivables.filter(({ cash }) => cash !== '0');
    const found = this.unexplainedCash();
    const due = found.gt(0) ? open.filter(({ payDate }) => (payDate ?? date) <= date) : [];
    const whole = (some: Receivable[]): Decimal => sum(some.map((one) => this.wholeOf(one)));
    const fits = (some: Receivable[]): boolean =>
      some.length > 0 && found.gte(whole(some).times(LEAST_AFTER_TAX)) && found.lte(whole(some).times(1.01));
    const paid = [due, ...due.map((one) => [one])].find(fits) ?? [];
    const isShared = paid.some(({ symbol }) => symbol in this.account.foreign);
    for (const [index, { id, symbol, cash }] of paid.entries()) {
      const share = this.share(cash, found, whole(paid));
      const amount = (index === paid.length - 1 && !isShared ? this.unexplainedCash() : share).toString();
      this.book({ type: 'ACTION_DELIVERED', payload: { id, date, cash: amount } });
      this.account = { ...this.account, unlisted: { ...this.account.unlisted, [symbol]: { date, amount } } };
    }
    if (isShared) this.bookOwners(this.unexplainedCash());
    for (const owed of open.filter((one) => !paid.includes(one) && Object.keys(one.shares).length === 0)) {
      const [from, days] = owed.payDate
        ? [owed.payDate, OVERDUE_DAYS.afterPayDate]
        : [owed.date, OVERDUE_DAYS.afterExDate];
      if (dayOf(date) - dayOf(from) > days)
        this.book({ type: 'ACTION_DELIVERED', payload: { id: owed.id, date, cash: '0' } });
    }
    const recent = Object.entries(this.account.unlisted ?? {}).filter(
      ([, one]) => daysApart(one.date, date) < ACTION_LOOKBACK_DAYS,
    );
    if (this.account.unlisted) this.account = { ...this.account, unlisted: Object.fromEntries(recent) };
  }
}
