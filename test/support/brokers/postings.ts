import type { CorporateAction } from '../../../src/domain/data/actions.js';
import { type Books, tidy } from './books.js';

/** Something that a fake has done to its account, other than a trade. */
export interface Posting {
  serial: number;
  atMs: number;
  what: CorporateAction | 'transfer' | 'interest' | 'fee';
  /** The shares that it applied to, and those that it gave for or beside them. */
  held: number;
  given: number;
  /** Before tax, and without the cash for a fraction of a share. */
  cash: number;
  inLieu: number;
  tax: number;
  on?: { symbol: string; paid: number };
  /** A test can hide a row to make it late. Its cash and shares have moved all the same. */
  state: 'listed' | 'hidden' | 'cancelled' | 'corrected';
}

export type Postings = ReturnType<typeof postingsOn>;

/** Announcing and posting are apart, so a test can do either late or never. Neither moves a price. */
export function postingsOn(books: Books) {
  const { positions, costs, prices } = books;
  const [announced, postings] = [[] as CorporateAction[], [] as Posting[]];
  const round = (cash: number) => Number(cash.toFixed(books.market === 'us' ? 2 : 0));

  function record(what: Posting['what'], figures: Partial<Posting>) {
    const nothing = { held: 0, given: 0, cash: 0, inLieu: 0, tax: 0, state: 'listed' } as const;
    const posting: Posting = { serial: postings.length + 1, atMs: books.nowMs(), what, ...nothing, ...figures };
    books.cash = tidy(books.cash + posting.cash + posting.inLieu - posting.tax);
    postings.push(posting);
    return posting;
  }

  function add(symbol: string, shares: number, cost: number) {
    if (shares === 0) return;
    if (!positions.has(symbol) || costs.has(symbol)) costs.set(symbol, tidy((costs.get(symbol) ?? 0) + cost));
    positions.set(symbol, tidy((positions.get(symbol) ?? 0) + shares));
  }

  /** `held` is for an action that is posted after the shares that earned it have changed. */
  function post(
    action: CorporateAction,
    { held = positions.get(action.symbol) ?? 0, taxRate = 0, fractions = false } = {},
  ) {
    const { symbol, kind } = action;
    const into = 'into' in action ? action.into : 'to' in action ? action : null;
    const exact = into ? tidy((held * into.to) / into.from) : 0;
    const given = fractions ? exact : Math.floor(exact);
    const priceOf = (name = symbol) => prices.get(name) ?? 0;
    const cost = costs.get(symbol) ?? 0;
    if (kind === 'split' || kind === 'stock-dividend') add(symbol, given - held, 0);
    else if (kind === 'spin-off') {
      const value = given * priceOf(into.symbol);
      const moved = tidy((cost * value) / (value + held * priceOf()));
      if (costs.has(symbol)) costs.set(symbol, tidy(cost - moved));
      add(into.symbol, given, moved);
    } else if (kind !== 'dividend') {
      for (const map of [positions, costs]) map.delete(symbol);
      if (into) add(into.symbol, given, cost);
    }
    const cash = 'amount' in action ? round(held * Number(action.amount)) : 0;
    const inLieu = round((exact - given) * priceOf(into?.symbol));
    return record(action, { held, given, cash, inLieu, tax: round(cash * taxRate) });
  }

  return {
    announced,
    postings,
    announce: (action: CorporateAction) => void announced.push(action),
    post,
    /** Negative for a withdrawal or a fee. KIS lists none of these. */
    moveCash: (what: 'transfer' | 'interest' | 'fee', cash: number) => record(what, { cash }),
    /** Changes the cash of a posting. Nothing at all cancels it. */
    correct(posting: Posting, cash: number) {
      books.cash = tidy(books.cash + cash - posting.cash);
      Object.assign(posting, cash === 0 ? { state: 'cancelled' } : { state: 'corrected', cash });
    },
    /** Takes tax from a payment that was posted without it. */
    withhold(posting: Posting, tax: number) {
      books.cash = tidy(books.cash - tax);
      posting.tax += tax;
    },
    /** Takes tax today on a dividend of `paid` that was posted earlier. Only Alpaca lists it. */
    chargeOn: (symbol: string, paid: number, tax: number) => record('fee', { tax, on: { symbol, paid } }),
    /** The owner buys, or with a negative number sells, at the symbol's price. */
    tradeByHand(symbol: string, shares: number) {
      const terms = { symbol, quantity: Math.abs(shares), limitPrice: prices.get(symbol) ?? 0 };
      books.fill(books.placeByHand({ ...terms, side: shares > 0 ? 'buy' : 'sell' }));
    },
    equity: () =>
      [...positions].reduce((sum, [name, shares]) => tidy(sum + shares * (prices.get(name) ?? 0)), books.cash),
  };
}
