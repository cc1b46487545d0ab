// The cash that a real broker pays or takes outside trading. Its activities say what each sum is for, or else a
// receivable of about that size does. What the owner's own shares earn is not Bullpen's profit, so it is a deposit.
import { dayOf, daysApart, type IsoDate } from '../dates.js';
import type { Market } from '../markets/types.js';
import { type Decimal, dec, type Money, sum, ZERO } from '../money.js';
import { type Account, equityOf, type Guess } from './account.js';
import { type BookedAction, type Flow, partOf, type Receivable, without } from './books.js';
import { isSplit } from './corporate-actions.js';
import { type Activity, bookEntry, type Entry } from './entries.js';
import { type PaidFor, purchasesIn, type ShareChanges, sharesPaidFor } from './our-part.js';
import type { Statement } from './reconcile.js';
import { withFlow } from './returns.js';

export interface CashNews {
  statement: Statement;
  /** Null when the broker lists none, or could not be asked. */
  activities: Activity[] | null;
  /** From the log, when a payment may have to be shared out. */
  changes?: ShareChanges;
  /** The symbols whose share count may have changed while the statement was read. */
  moving: ReadonlySet<string>;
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

/** Cash that is this late is written off. Alpaca's paper accounts never pay, and Korean year-end dividends take months. */
const OVERDUE_DAYS = { afterPayDate: 14, afterExDate: 150 };
/** The least part of a payment that is left after tax. */
const LEAST_AFTER_TAX = 0.69;
/** A dividend of a quarter of the price goes ex after its record date, and is paid within this many days. */
const LARGE_DIVIDEND_DAYS = 5;
/** A quarter's interest at 2% a year, were the whole account cash. */
const MOST_INTEREST = 0.005;
/** How long the cash of a listed payment may take to come. */
const CASH_LAG_DAYS = 5;

export const cashOf = (rows: { amount: Money }[]): Decimal => sum(rows.map(({ amount }) => dec(amount)));

const isCharge = ({ kind }: Activity): boolean => kind === 'tax' || kind === 'fee';

/** The rows that are new or corrected, each with the cash that is not booked yet. Transfers are left to the comparison. */
const unbookedRows = ({ postings }: Account, activities: Activity[]): Activity[] =>
  activities
    .map((row) => ({ ...row, amount: String(dec(row.amount).minus(postings?.[row.id]?.amount ?? 0)) }))
    .filter(({ kind, amount }) => kind !== 'transfer' && !dec(amount).eq(0));

/** Whether a payment may have to be shared out, for which the log is read. */
export const mayBeShared = (account: Account, activities: Activity[] | null): boolean =>
  unbookedRows(account, activities ?? []).some(({ symbol }) => symbol !== null) ||
  account.receivables.some(({ symbol }) => symbol in account.foreign);

/**
 * For a broker that lists neither interest nor transfers. People pay in round sums, and interest is a small odd one. So
 * are the proceeds of a sale by hand, and the cash that comes after its row has made an odd withdrawal.
 */
export function looksLikeInterest(before: Account, after: Account, { date, amount }: Flow): boolean {
  const isOdd = (cash: Money): boolean => !dec(cash).mod(1000).eq(0);
  const atBroker = ({ foreign, differences }: Account, symbol: string): number =>
    (foreign[symbol]?.quantity ?? 0) - (differences[symbol]?.missing ?? 0);
  const symbols = Object.keys({ ...before.foreign, ...after.differences });
  const isAwaited = (flow: Flow): boolean =>
    daysApart(flow.date, date) <= CASH_LAG_DAYS && dec(flow.amount).lt(0) && isOdd(flow.amount);
  if (symbols.some((symbol) => atBroker(after, symbol) < atBroker(before, symbol))) return false;
  const isSmall = dec(amount).gt(0) && dec(amount).lte(equityOf(after).times(MOST_INTEREST));
  return isSmall && isOdd(amount) && !after.flows.some(isAwaited);
}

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
    this.account =
      entry.type === 'CASH_MOVED'
        ? withFlow(this.account, entry.payload, this.news.capital)
        : bookEntry(this.account, entry);
  }

  protected unexplainedCash(): Decimal {
    return dec(this.news.statement.cash).minus(this.account.cash);
  }

  private bookOwners(cash: Decimal): void {
    if (!cash.eq(0)) this.book({ type: 'CASH_MOVED', payload: { date: this.today, amount: cash.toString() } });
  }

  protected bookPostings(): void {
    const { activities, market } = this.news;
    if (activities === null) return;
    const { postings: known, comparedAtMs, unlisted = {}, guesses = [] } = this.account;
    // At the first reading, the cash already has what was posted up to the last comparison.
    const seenThrough = comparedAtMs === 0 ? this.today : market.calendar.dateAt(comparedAtMs);
    const rows = unbookedRows(this.account, activities).filter(({ date }) => known || date > seenThrough);
    const isUnmatched = ({ symbol }: Activity): boolean => !unlisted[symbol ?? ''];
    // If the cash has not moved, it came before the row and was booked then, or the row is ahead of it and waits.
    const hasStayed = this.unexplainedCash().eq(0);
    const mayBeAhead = hasStayed && !cashOf(rows).eq(0) && guesses.at(-1)?.date !== this.today;
    const waiting = rows.filter((row) => mayBeAhead && row.date >= this.today && isUnmatched(row));
    const due = rows.filter((row) => !waiting.includes(row));
    if (hasStayed) this.takeBackGuess(cashOf(due.filter(isUnmatched)));
    const hasMoved = !this.unexplainedCash().eq(0);
    // All are shared out first, since booking a dividend ends the receivable that may date its tax.
    const parts = due.map((row) => this.ourPart(row));
    const owners = parts.flatMap(({ row, cash }) => (isUnmatched(row) ? dec(row.amount).minus(cash) : []));
    for (const part of parts) this.bookPayment(part);
    if (hasMoved) this.bookOwners(sum(owners));
    const booked = activities.flatMap(({ id, date, amount }) => {
      const posting = waiting.some((row) => row.id === id) ? known?.[id] : { date, amount };
      return posting ? [[id, posting] as const] : [];
    });
    this.account = { ...this.account, postings: Object.fromEntries(booked) };
  }

  /** Rows have come for cash that was there already. If it had passed for income, that is taken back. */
  private takeBackGuess(listed: Decimal): void {
    const { guesses = [] } = this.account;
    const misfit = ({ amount }: Guess): Decimal => listed.minus(amount).abs();
    const [guess] = guesses.filter(({ most }) => listed.abs().lte(most)).sort((a, b) => misfit(a).cmp(misfit(b)));
    if (!guess?.kind || listed.eq(0)) return;
    const amount = listed.neg().toString();
    this.book({ type: 'INCOME_BOOKED', payload: { date: this.today, symbol: null, kind: guess.kind, amount } });
    const left = {
      ...guess,
      amount: String(dec(guess.amount).minus(listed)),
      most: String(dec(guess.most).minus(listed.abs())),
    };
    this.account = { ...this.account, guesses: guesses.with(guesses.indexOf(guess), left) };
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
      const paid = rows.filter((one) => one.kind === 'dividend');
      const charged = paid.find((one) => one.group === group) ?? paid.findLast((one) => one.date <= date);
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

  private bookPayment({ row, cash, ours, kept }: Part): void {
    const { id, symbol, kind, date } = row;
    const { unlisted = {}, postings = {} } = this.account;
    if (cash.eq(0)) return;
    if (kind === 'tax' || kind === 'fee' || kind === 'interest') {
      this.book({ type: 'INCOME_BOOKED', payload: { date, symbol, kind, amount: cash.toString() } });
      return;
    }
    const early = symbol === null ? undefined : unlisted[symbol];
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
    if (this.news.moving.size > 0) return;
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
    const isRecent = (one: Flow): boolean => daysApart(one.date, date) < OVERDUE_DAYS.afterPayDate;
    const recent = Object.entries(this.account.unlisted ?? {}).filter(([, one]) => isRecent(one));
    if (this.account.unlisted) this.account = { ...this.account, unlisted: Object.fromEntries(recent) };
    if (this.account.guesses) this.account = { ...this.account, guesses: this.account.guesses.filter(isRecent) };
  }
}
