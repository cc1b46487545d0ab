// A payment's row and its cash can reach us in different comparisons. This finds where the cash of new rows is, so that
// none counts twice.
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import { type Decimal, dec, type Money, sum } from '../money.js';
import type { Account, Guess } from './account.js';
import type { Flow } from './books.js';
import type { Activity, Entry } from './entries.js';
import {
  type CashEvidence,
  entryOf,
  type Guessed,
  isNear,
  lessExplained,
  plainness,
  tradedByHand,
} from './unexplained-cash.js';

/** The rows that move cash together, such as a dividend and its tax, and their sum. */
export interface Payment extends Flow {
  rows: Activity[];
}

export const cashOf = (rows: { amount: Money }[]): Decimal => sum(rows.map(({ amount }) => dec(amount)));

export function paymentsIn(rows: Activity[]): Payment[] {
  const groups = new Map<string, Activity[]>();
  for (const row of rows) groups.set(row.symbol ?? row.kind, [...(groups.get(row.symbol ?? row.kind) ?? []), row]);
  return [...groups.values()].map((some) => ({
    rows: some,
    date: dateOf(Math.max(...some.map(({ date }) => dayOf(date)))),
    amount: cashOf(some).toString(),
  }));
}

/** The guess that a payment best explains, if its cash has come before its row. */
function guessHolding({ guesses = [] }: Account, paid: Flow): Guess | undefined {
  const rest = ({ amount }: Guess): Decimal => dec(amount).minus(paid.amount);
  const isExplained = (guess: Guess): boolean =>
    (plainness(rest(guess)) - plainness(dec(guess.amount)) || dec(guess.amount).abs().cmp(rest(guess).abs())) > 0;
  return guesses
    .filter((guess) => !guess.awaited && (rest(guess).eq(0) || (isNear(guess, paid) && isExplained(guess))))
    .sort((a, b) => plainness(rest(b)) - plainness(rest(a)) || rest(a).abs().cmp(rest(b).abs()))[0];
}

/** Whether a guess holds a payment by its sum, or, `byDate`, because it is no older than the row. */
function mayHaveCome(account: Account, paid: Flow, byDate: boolean, rounding?: Decimal): boolean {
  const guess = guessHolding(account, paid);
  if (guess === undefined) return false;
  const isOdd = plainness(dec(paid.amount)) === 0;
  const fit = plainness(dec(guess.amount).minus(paid.amount), rounding);
  return fit > (isOdd ? 0 : 1) || (byDate && guess.date >= paid.date);
}

/** Those payments whose cash is not in what has `moved`. The sums decide, and where they cannot, the dates do. */
export function withoutCash(
  account: Account,
  payments: Payment[],
  moved: Decimal,
  comparedOn: IsoDate,
  evidence: CashEvidence,
): Payment[] {
  const { estimatedFees, postings = {} } = account;
  const { rounding } = evidence.feeRange;
  const isOld = ({ date, rows }: Payment): boolean => date < comparedOn && rows.every(({ id }) => !(id in postings));
  const isTooLarge = ({ amount }: Payment): boolean => moved.gt(0) && moved.times(2).lt(amount);
  const likely = payments.filter((one) => isTooLarge(one) || mayHaveCome(account, one, isOld(one), rounding));
  const rest = moved.minus(cashOf(payments));
  const fit = (some: Payment[]): number => {
    const cash = rest.plus(cashOf(some));
    return plainness(cash.minus(tradedByHand(cash, evidence)), rounding, estimatedFees);
  };
  const others = payments.flatMap((one) => [[one], payments.filter((other) => other !== one)]);
  return [[], payments, ...others].reduce((best, some) => (fit(some) > fit(best) ? some : best), likely);
}

/** Whether a payment without cash is still to be paid today. An odd transfer, such as a trade by hand, may hold any. */
export function isAhead(account: Account, payment: Payment, today: IsoDate): boolean {
  const mayHoldAny = ({ date, kind, amount, awaited }: Guess): boolean =>
    date === today && kind === 'transfer' && !awaited && plainness(dec(amount)) === 0;
  return payment.date >= today && !account.guesses?.some(mayHoldAny) && !mayHaveCome(account, payment, true);
}

/** Takes a payment's cash out of the income that it passed for. With no entry, it counts among the transfers. */
export function takeBack(account: Account, paid: Flow, today: IsoDate, rounding: Decimal): Guessed {
  const { guesses = [] } = account;
  const [guess, cash] = [guessHolding(account, paid), dec(paid.amount)];
  if (guess === undefined) {
    const awaited: Guess = { date: today, kind: 'transfer', amount: cash.neg().toString(), awaited: true };
    return { entries: [], guesses: [...guesses, awaited] };
  }
  // What is left may now explain itself, and if it is round it was a transfer.
  const fit = plainness(dec(guess.amount).minus(cash), rounding);
  const kind = fit === 1 ? 'transfer' : guess.kind;
  const left = lessExplained(fit > 0 ? { date: guess.date, amount: guess.amount, kind } : guess, cash);
  const undo = (amount: Money): Entry => entryOf({ ...guess, amount: dec(amount).neg().toString() });
  const entries = kind === guess.kind ? [undo(paid.amount)] : [undo(guess.amount), ...left.map(entryOf)];
  return {
    entries: guess.kind === 'transfer' ? [] : entries,
    guesses: guesses.flatMap((one) => (one === guess ? left : one)),
  };
}
