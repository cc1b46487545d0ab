// Cash at a real broker that no fill and no row explains. What it was is a guess, which is kept so that a late row or the
// owner can correct it. A guess that could be wrong about income is put to the owner.
import { daysApart, type IsoDate } from '../dates.js';
import { InputError } from '../errors.js';
import { type Decimal, dec, formatMoney, least, type Money, sum, ZERO } from '../money.js';
import type { Order } from '../orders/order.js';
import { type Account, equityOf, type Guess } from './account.js';
import type { Flow } from './books.js';
import type { Activity, Entry } from './entries.js';

/** What a broker's activities cover: `all` that is no trade, fees too, or only the `rights` of holdings. */
export type Listing = 'all' | 'rights';

/** How far the cash may be from what recent fills were booked at: by `rounding`, and at `most` for higher fees. */
export interface FeeRange {
  rounding: Decimal;
  most: Decimal;
}

export interface CashEvidence {
  lists?: Listing;
  /** Null when the broker lists none, or could not be asked. */
  activities: Activity[] | null;
  feeRange: FeeRange;
  /** What orders that the ledger lacks have moved since the last comparison. */
  byHand?: { value: Decimal; fees: Decimal };
}

/** What to book, and the guesses that stand after it. */
export interface Guessed {
  entries: Entry[];
  guesses: Guess[];
}

/** A quarter's interest at 2% a year, were the whole account cash. */
const MOST_INTEREST = 0.005;
/** A commission of 1.5 basis points stands for any that is within this of it. */
const RATE_ROUNDING = 0.00002;
/** How far a payment's cash and its row may be apart, unless the sum itself shows that they belong together. */
const CASH_LAG_DAYS = 5;
/** How long a guess can be corrected. */
const KEPT_DAYS = 100;

export function feeRangeOf(orders: Order[], cashDecimals: number): FeeRange {
  const fees = sum(orders.map((order) => dec(order.fees)));
  const filled = orders.filter(({ filledQuantity }) => filledQuantity > 0).length;
  const rates = least(fees.div(10), sum(orders.map(({ filledValue }) => dec(filledValue))).times(RATE_ROUNDING));
  return { rounding: rates.plus(dec(filled).div(10 ** cashDecimals)), most: fees.times(2) };
}

/** People pay in round sums. */
const isRound = (cash: Decimal): boolean => cash.mod(1000).eq(0);

export const isNear = (a: { date: IsoDate }, b: { date: IsoDate }): boolean =>
  daysApart(a.date, b.date) <= CASH_LAG_DAYS;

/** How well a sum explains itself, from 0 for not at all. `refund` is what it would be if the broker took no fees. */
export const plainness = (cash: Decimal, rounding = ZERO, refund: Money = '0'): number =>
  cash.eq(0) || cash.eq(refund) ? 3 : cash.abs().lte(rounding) ? 2 : Number(isRound(cash));

export const entryOf = ({ date, amount, kind }: Guess): Entry =>
  kind === 'transfer'
    ? { type: 'CASH_MOVED', payload: { date, amount } }
    : { type: 'INCOME_BOOKED', payload: { date, amount, kind, symbol: null } };

/** What is left of a guess, if anything, once `amount` of it is explained. */
export const lessExplained = (guess: Guess, amount: Decimal): Guess[] =>
  amount.eq(guess.amount) ? [] : [{ ...guess, amount: dec(guess.amount).minus(amount).toString() }];

function ownerTraded(before: Account, after: Account): boolean {
  const atBroker = ({ foreign, differences }: Account, symbol: string): number =>
    (foreign[symbol]?.quantity ?? 0) - (differences[symbol]?.missing ?? 0);
  const symbols = Object.keys({ ...before.foreign, ...after.foreign, ...after.differences });
  return 'ownerSpent' in before || symbols.some((symbol) => atBroker(after, symbol) !== atBroker(before, symbol));
}

function likeliest(before: Account, after: Account, moved: Flow, evidence: CashEvidence, mayBeTrade: boolean): Guess {
  const { lists, activities, feeRange } = evidence;
  const { estimatedFees = '0' } = before;
  const cash = dec(moved.amount);
  const [isOdd, isSmall] = [!isRound(cash), cash.abs().lte(equityOf(after).times(MOST_INTEREST))];
  // Where interest is not listed, it can come together with a sum of any size.
  const mayHideIncome = lists === 'rights' && isOdd;
  const guess = (kind: Guess['kind'], inDoubt: boolean): Guess => ({ ...moved, kind, ...(inDoubt && { inDoubt }) });
  if (cash.eq(estimatedFees) || (isOdd && cash.abs().lte(feeRange.rounding))) return guess('fee', false);
  if (mayBeTrade) return guess('transfer', mayHideIncome);
  if (isOdd && cash.gte(feeRange.most.neg()) && cash.lte(feeRange.rounding.plus(estimatedFees)))
    return guess('fee', mayHideIncome);
  if (mayHideIncome && activities !== null && cash.gt(0) && isSmall) return guess('interest', true);
  return guess('transfer', mayHideIncome || (lists !== undefined && isSmall && (isOdd || cash.gt(0))));
}

/** The part of `cash` that orders by hand account for. What their fees differ by from the estimate is the owner's too. */
export function tradedByHand(cash: Decimal, { byHand }: CashEvidence): Decimal {
  if (byHand === undefined || byHand.value.eq(0)) return ZERO;
  const { value, fees } = byHand;
  const net = value.minus(fees);
  if (cash.minus(net).abs().lte(fees.div(10))) return cash;
  return plainness(cash.minus(value)) > plainness(cash.minus(net)) ? value : net;
}

/** For the cash that has moved between two comparisons. */
export function guessCash(before: Account, after: Account, { date, amount }: Flow, evidence: CashEvidence): Guessed {
  let guesses = (before.guesses ?? []).filter((one) => daysApart(one.date, date) <= KEPT_DAYS);
  let cash = dec(amount);
  const entries: Entry[] = [];
  const explain = (kind: Guess['kind'], part: Decimal): void => {
    entries.push(entryOf({ date, kind, amount: part.toString() }));
    cash = cash.minus(part);
  };
  const [hasTraded, traded] = [ownerTraded(before, after), tradedByHand(cash, evidence)];
  // An order can fill after the cash was read.
  const isTraded = !traded.eq(0) && (hasTraded || cash.minus(traded).abs().lt(cash.abs()));
  if (isTraded) explain('transfer', traded);
  const fit = (rest: Decimal): number => plainness(rest, evidence.feeRange.rounding, before.estimatedFees);
  const hasCome = (one: Guess): boolean => {
    const rest = cash.plus(one.amount);
    if (!one.awaited) return dec(one.amount).lt(0) && rest.eq(0) && isNear(one, { date });
    const fallsShort = rest.times(one.amount).gt(0);
    return rest.eq(0) || (isNear(one, { date }) && fit(rest) >= Math.max(fit(cash), Number(fallsShort)));
  };
  for (const one of guesses.toReversed()) {
    if (!hasCome(one)) continue;
    explain(one.kind, dec(one.amount).neg());
    guesses = guesses.filter((other) => other !== one);
  }
  if (cash.eq(0)) return { entries, guesses };
  const guess = likeliest(before, after, { date, amount: cash.toString() }, evidence, hasTraded && !isTraded);
  return { entries: [...entries, entryOf(guess)], guesses: [...guesses, guess] };
}

/** The owner's word on a day's unexplained cash, or on `amount` of it. */
export interface CashAnswer {
  date: IsoDate;
  kind: Guess['kind'];
  amount?: Money;
}

function guessMeant(guesses: Guess[], { date, kind, amount }: CashAnswer, cashDecimals: number): Guess {
  const size = (guess: Guess): Decimal => dec(guess.amount).abs();
  const day = guesses.filter((one) => one.date === date).sort((a, b) => size(b).cmp(size(a)));
  const open = day.some(({ inDoubt }) => inDoubt) ? day.filter(({ inDoubt }) => inDoubt) : day;
  const meant =
    amount === undefined
      ? open.length === 1 && open[0]
      : ([...open, ...day].find((one) => size(one).eq(amount)) ??
        open.find((one) => (one.kind !== kind || kind !== 'transfer') && size(one).gt(amount)));
  if (meant) return meant;
  const sums = day.map((one) => `${formatMoney(one.amount, cashDecimals)} (${one.kind})`).join(', ');
  throw new InputError(
    day.length === 0
      ? `No unexplained cash is on record for ${date}. It is kept for ${KEPT_DAYS} days, under the date that "bullpen statement" shows.`
      : `The unexplained cash of ${date} is ${sums}. Give --amount with one of these sums, or with the part of one that was interest or a fee.`,
  );
}

/** Moves cash from what it was taken for to what the owner says, on its own day. Safe to repeat. */
export function answerCash({ guesses = [] }: Account, answer: CashAnswer, cashDecimals: number): Guessed {
  const { date, kind } = answer;
  const guess = guessMeant(guesses, answer, cashDecimals);
  const whole = dec(guess.amount);
  const size = dec(answer.amount ?? whole.abs());
  const isCredit = size.eq(whole.abs()) || kind === 'transfer' ? whole.gt(0) : kind === 'interest';
  if (kind === 'interest' && !isCredit)
    throw new InputError(`The cash of ${date} left the account, so it was no interest. Give the interest's --amount.`);
  const part = isCredit ? size : size.neg();
  const said = { date, kind, amount: part.toString() };
  // Of income that is said to be less, the rest was a transfer.
  const rest = lessExplained({ date, kind: kind === guess.kind ? 'transfer' : guess.kind, amount: guess.amount }, part);
  const moved = kind === guess.kind ? rest : [said];
  return {
    entries: moved.flatMap((one) => [entryOf({ ...guess, amount: dec(one.amount).neg().toString() }), entryOf(one)]),
    guesses: [...guesses.flatMap((one) => (one === guess ? rest : one)), said],
  };
}
