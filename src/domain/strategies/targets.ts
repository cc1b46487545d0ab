// Turns target weights into orders, on the day of a rebalance and on the days that finish it.

import type { Config } from '../config.js';
import { cell } from '../data/series.js';
import type { Snapshot } from '../data/types.js';
import {
  type Decimal,
  dec,
  exactShares,
  formatPercent,
  fractionOf,
  greatest,
  least,
  priceOf,
  shareDecimals,
  sharesFor,
  sum,
  ZERO,
} from '../money.js';
import { worth } from '../portfolio/account.js';
import { afterSales, isOurs, type RiskView, sharesExpected, worstCase } from '../portfolio/risk-view.js';
import { compareText } from '../text.js';
import { usableListing } from './analysis/scanner.js';
import type { Proposal } from './analysis/types.js';
import type { Targets } from './release.js';

/** An order under both of these shares, of the equity and of its target, is too small to matter. */
const SMALL = { ofEquity: 0.001, ofTarget: 0.05 };
/** Alpaca takes no order for less. */
const LEAST_VALUE = 1;

/** What Bullpen may invest: the equity without the owner's own shares, and no more than `capital`. */
export function investable({ equity, base, holdings }: RiskView): Decimal {
  const owners = sum(holdings.filter((held) => !isOurs(held)).map(worth));
  return greatest(ZERO, least(dec(base), dec(equity).minus(owners)));
}

export interface Reaching {
  name: string;
  targets: Targets;
  /** The weights were decided just now, so every symbol is open to a trade. */
  isNew: boolean;
  equity: Decimal;
  /** Deposits and dividends since the decision, which wait for the next. */
  newMoney: Decimal;
  book: RiskView;
  snapshot: Snapshot;
  config: Config;
  /** False for a symbol that an exit is selling, or that belongs to another version. */
  mayTrade(symbol: string): boolean;
}

/** The trades toward the targets, sales first, and the symbols that are still to be finished after this run. */
export function reachTargets(reaching: Reaching): { proposals: Proposal[]; open: Targets['open'] } {
  const { name, targets, isNew, equity, newMoney, book, snapshot, config, mayTrade } = reaching;
  const decimals = shareDecimals(config);
  const ours = book.holdings.filter(isOurs).map(({ symbol }) => symbol);
  const symbols = [...new Set(isNew ? [...ours, ...Object.keys(targets.weights)] : Object.keys(targets.open))];
  const open: Targets['open'] = {};
  const trades: (Proposal & { value: Decimal; price: Decimal; small: Decimal })[] = [];
  const holds: Proposal[] = [];

  for (const symbol of symbols.filter(mayTrade).sort(compareText)) {
    const series = usableListing(snapshot, symbol)?.series;
    const aim = targets.open[symbol];
    // Its price or its fill is not known yet, so the next run looks again.
    const isOnOrder = book.open.some((order) => order.symbol === symbol && isOurs(order));
    if (aim !== undefined && (series === undefined || isOnOrder)) open[symbol] = aim;
    if (series === undefined || open[symbol]) continue;

    const [price, weight, held] = [
      priceOf(cell(series.close, -1)),
      targets.weights[symbol] ?? 0,
      sharesExpected(book, symbol),
    ];
    const wanted = equity.times(weight.toFixed(9));
    const target = sharesFor(wanted, price, decimals);
    const now = equity.gt(0) ? fractionOf(price.times(held), equity) : 0;
    const action = target > held ? 'buy' : 'sell';
    const quantity = exactShares(Math.abs(target - held));
    const value = price.times(quantity);
    const small = greatest(dec(LEAST_VALUE), least(equity.times(SMALL.ofEquity), wanted.times(SMALL.ofTarget)));
    const isInBand = isNew && held > 0 && weight > 0 && Math.abs(now - weight) <= (config.strategy?.band ?? 0);
    const isWorthIt = quantity > 0 && (weight === 0 || value.gte(small)) && !isInBand;

    const lead = `${formatPercent(now)} now, and ${name} wants ${formatPercent(weight)} as of ${targets.date}`;
    const proposal = { symbol, score: 0, confidence: 1, quorum: true, newsCredibility: null };
    const isUnfinished = aim?.side === action && (action === 'buy' ? held < aim.target : held > aim.target);
    if (isWorthIt && (isNew || isUnfinished))
      trades.push({ ...proposal, action, quantity, target, reason: `${lead}.`, value, price, small });
    else if (isNew) {
      const why = target === 0 && held === 0 ? 'which is less than one share' : 'which is near enough';
      holds.push({ ...proposal, action: 'hold', quantity: 0, target: held, reason: `${lead}, ${why}.` });
    }
  }

  const sales = trades.filter(({ action }) => action === 'sell');
  const isSelling = sales.length > 0 || Object.values(open).some(({ side }) => side === 'sell');
  const onOrder = sum(book.open.filter(({ side }) => side === 'buy').map(worth));
  let cash = sum([dec(book.cash), ...sales.map(({ value }) => value)])
    .minus(newMoney)
    .minus(onOrder);
  const buys = trades.filter(({ action }) => action === 'buy').sort((a, b) => b.value.cmp(a.value));
  const paid = buys.flatMap((buy) => {
    const atLimit = buy.price.times(1 + config.risk.priceCollar);
    const quantity = isNew ? buy.quantity : Math.min(buy.quantity, sharesFor(cash, atLimit, decimals));
    const isPaid = buy.price.times(quantity).gte(buy.small);
    if (isPaid) cash = cash.minus(atLimit.times(quantity));
    // With nothing left to sell and no order to free cash, a buy that cannot be paid for now never will be.
    if (!isPaid && (isSelling || onOrder.gt(0) || cash.lt(dec(book.cash).minus(newMoney))))
      open[buy.symbol] = { side: 'buy', target: buy.target };
    return isPaid ? [{ ...buy, quantity }] : [];
  });
  const sent = [...sales, ...paid].map(({ value: _value, price: _price, small: _small, ...proposal }) => proposal);
  for (const { symbol, action, target } of sent) open[symbol] = { side: action === 'buy' ? 'buy' : 'sell', target };
  return { proposals: [...sent, ...holds], open };
}

/** The fund is bought once this share of the equity lies idle. */
const IDLE_FROM = 0.02;

/** The team's proposals, after a sale of the fund that pays for its buys, or before a buy of it with what they leave. */
export function withRest(
  proposals: Proposal[],
  symbol: string,
  book: RiskView,
  snapshot: Snapshot,
  config: Config,
): Proposal[] {
  const priceFor = (one: string): Decimal =>
    priceOf(cell(usableListing(snapshot, one)?.series.close ?? new Float64Array(1), -1));
  const price = priceFor(symbol);
  if (price.eq(0) || book.open.some((order) => order.symbol === symbol)) return proposals;
  const { maxGross, priceCollar } = config.risk;
  const ordered = proposals.map(({ symbol: one, action, quantity }) =>
    priceFor(one)
      .times(quantity)
      .times(action === 'buy' ? 1 + priceCollar : priceCollar - 1),
  );
  const invested = sum(worstCase(afterSales(book)).map(worth));
  const ours = sum(worstCase(afterSales(book)).filter(isOurs).map(worth));
  const room = least(dec(book.equity).times(maxGross).minus(invested), investable(book).minus(ours)).minus(
    sum(ordered),
  );
  const held = sharesExpected(book, symbol);
  const decimals = shareDecimals(config);
  const trade = (action: 'buy' | 'sell', quantity: number, reason: string): Proposal => {
    const target = exactShares(held + (action === 'buy' ? quantity : -quantity));
    return { symbol, action, quantity, target, reason, score: 0, confidence: 1, quorum: true, newsCredibility: null };
  };
  if (room.lt(0) && held > 0 && proposals.some(({ action }) => action === 'buy')) {
    const needed = exactShares(sharesFor(room.neg(), price.times(1 - priceCollar), decimals) + 10 ** -decimals);
    return [trade('sell', Math.min(held, needed), "It pays for the team's buys."), ...proposals];
  }
  const quantity = room.gte(dec(book.base).times(IDLE_FROM))
    ? sharesFor(room, price.times(1 + priceCollar), decimals)
    : 0;
  return quantity === 0
    ? proposals
    : [...proposals, trade('buy', quantity, 'It holds the cash that the team leaves idle.')];
}
