// A review's view of the whole portfolio, which stands before the memos of its holdings.
import { marketOf } from '../domain/markets/index.js';
import { dec, formatPercent, type Money, priceOf, sum } from '../domain/money.js';
import { coMovement } from '../domain/strategies/analysis/co-movement.js';
import { usableListing } from '../domain/strategies/analysis/scanner.js';
import { signedPercent } from '../domain/strategies/analysis/signal.js';
import { type Advice, weightOf } from '../domain/team/advice.js';
import { cash, columnsOf, filled, listOf, type RunFacts, type Section, said, tableOf } from './document.js';
import { adviceTag, thesisOf } from './memo.js';
import { anchorOf } from './symbol.js';
import { WORDS } from './words.js';

export interface Review {
  runId: string;
  asOf: string;
  currency: string;
  /** The largest first. `gain` is a fraction of `cost`; both are null where the cost is not known. */
  holdings: {
    symbol: string;
    name: string;
    quantity: number;
    value: Money;
    weight: number;
    cost: Money | null;
    gain: number | null;
    advice: Advice;
    reason: string;
  }[];
  sectors: { sector: string; weight: number }[];
  /** The pairs that move most alike. */
  correlations: { symbols: [string, string]; correlation: number }[];
  /** Of the whole to the benchmark; null when there is none. */
  beta: number | null;
  events: { symbol: string; date: string; kind: 'earnings' }[];
  skipped: NonNullable<RunFacts['review']>['skipped'];
}

function holdingsOf(facts: RunFacts): Review['holdings'] {
  const { state, view, snapshot, review } = facts;
  const { cashDecimals } = marketOf(state.config);
  const held = state.book?.holdings ?? [];
  return [...new Set(held.map(({ symbol }) => symbol))]
    .map((symbol) => {
      const own = held.filter((one) => one.symbol === symbol);
      const value = sum(own.map(({ price, quantity }) => dec(price).times(quantity)));
      const booked = own.length === 1 ? facts.positions[symbol]?.cost : undefined;
      const cost = review?.holdings?.find((one) => one.symbol === symbol)?.cost ?? booked ?? null;
      const { name = symbol, excluded } = snapshot?.listings.get(symbol) ?? {};
      const exit = state.alerts.find((alert) => alert.symbol === symbol && alert.exit);
      return {
        symbol,
        name,
        quantity: own.reduce((total, { quantity }) => total + quantity, 0),
        value: value.toFixed(cashDecimals),
        weight: weightOf(symbol, state),
        cost: cost && priceOf(Number(cost)).toFixed(cashDecimals),
        gain: cost === null ? null : value.toNumber() / Number(cost) - 1,
        advice: view.advice[symbol] ?? 'hold',
        reason: exit
          ? `${exit.kind}: ${exit.message}.`
          : excluded
            ? `It was not analysed. ${excluded}`
            : thesisOf(facts, symbol, WORDS.en),
      };
    })
    .sort((a, b) => b.weight - a.weight);
}

const PAIRS_SHOWN = 5;
/** Pairs are looked for among this many of the largest holdings. */
const PAIRED = 30;

export function reviewOf(facts: RunFacts): Review {
  const { state, view, snapshot } = facts;
  const holdings = holdingsOf(facts);
  const tie = (a: string, b: string | null): ReturnType<typeof coMovement> => {
    const [first, second] = [a, b].map((symbol) => (snapshot ? usableListing(snapshot, symbol)?.series : undefined));
    return first && second && coMovement(first, second);
  };
  const sectors = new Map<string, number>();
  for (const { symbol, weight } of holdings) {
    const { sector, type } = snapshot?.listings.get(symbol) ?? {};
    const name = type === 'etf' ? 'Funds' : (sector ?? 'No known sector');
    sectors.set(name, (sectors.get(name) ?? 0) + weight);
  }
  const pairs = holdings.slice(0, PAIRED).flatMap(({ symbol }, at, all) =>
    all.slice(at + 1).flatMap((other): Review['correlations'] => {
      const correlation = tie(symbol, other.symbol)?.correlation;
      return correlation === undefined ? [] : [{ symbols: [symbol, other.symbol], correlation }];
    }),
  );
  const betas = holdings.map(
    ({ symbol, weight }) => weight * (tie(symbol, snapshot?.benchmark ?? null)?.beta ?? Number.NaN),
  );
  const events = holdings.flatMap(({ symbol }) => {
    const date = state.earnings?.[symbol]?.find((one) => one >= state.asOf);
    return date === undefined ? [] : [{ symbol, date, kind: 'earnings' as const }];
  });
  const unpriced = state.excluded.filter(
    ({ symbol }) =>
      facts.review?.holdings?.some((one) => one.symbol === symbol) && !holdings.some((one) => one.symbol === symbol),
  );
  return {
    runId: view.runId,
    asOf: view.asOf,
    currency: marketOf(state.config).currency,
    holdings,
    sectors: [...sectors].map(([sector, weight]) => ({ sector, weight })).sort((a, b) => b.weight - a.weight),
    correlations: pairs.sort((a, b) => b.correlation - a.correlation).slice(0, PAIRS_SHOWN),
    beta: betas.reduce((total, beta) => total + beta, 0) || null,
    events: events.sort((a, b) => a.date.localeCompare(b.date)),
    skipped: [...(facts.review?.skipped ?? []), ...unpriced.map((note) => ({ line: null, ...note }))],
  };
}

function wholeOf({ holdings, sectors, correlations, beta, events }: Review, { state, snapshot }: RunFacts): string[] {
  const { maxPosition, maxSector } = state.config.risk;
  const invested = holdings.reduce((total, { weight }) => total + weight, 0);
  const effective = 1 / holdings.reduce((total, { weight }) => total + (weight / invested) ** 2, 0);
  const large = holdings.filter(
    ({ symbol, weight }) => weight > maxPosition && snapshot?.listings.get(symbol)?.type !== 'etf',
  );
  const crowded = sectors.filter(
    ({ sector, weight }) => weight > maxSector && !/^(Funds|No known sector)$/.test(sector),
  );
  return [
    `Concentration: ${holdings.length} holdings, spread like ${effective.toFixed(1)} equal ones.`,
    large.length > 0 &&
      `Over the ${formatPercent(maxPosition)} that the settings allow one stock: ${large.map(({ symbol, weight }) => `${symbol} ${formatPercent(weight)}`).join(', ')}.`,
    `Sectors: ${sectors.map(({ sector, weight }) => `${sector} ${formatPercent(weight)}`).join(', ')}.`,
    crowded.length > 0 &&
      `Over the ${formatPercent(maxSector)} that the settings allow one sector: ${crowded.map(({ sector }) => sector).join(', ')}.`,
    correlations.length > 0 &&
      `Correlation of daily returns, the closest pairs: ${correlations.map(({ symbols, correlation }) => `${symbols.join(' and ')} ${correlation.toFixed(2)}`).join(', ')}.`,
    beta !== null &&
      `Beta ${beta.toFixed(2)}: in the past year it moved about ${formatPercent(Math.abs(beta) / 10)} when ${snapshot?.benchmark} moved 10%.`,
    events.length > 0
      ? `Earnings ahead: ${events.map(({ symbol, date }) => `${symbol} ${date}`).join(', ')}.`
      : 'No earnings date ahead is known.',
  ].filter((line) => line !== false);
}

export function reviewSections(facts: RunFacts): Section[] {
  const review = reviewOf(facts);
  const rows = review.holdings.map(({ symbol, quantity, value, weight, gain, advice, reason }) => [
    { text: symbol, anchor: anchorOf(symbol) },
    String(quantity),
    cash(value, review.currency),
    formatPercent(weight),
    gain === null ? '' : signedPercent(gain),
    adviceTag(advice, WORDS.en),
    reason,
  ]);
  const skipped = review.skipped.map(
    ({ line, symbol, reason }) =>
      `${line === null ? '' : `Line ${line}, `}${symbol || 'blank'}: ${reason.replace(/\.$/, '')}.`,
  );
  const table = tableOf(columnsOf('Symbol', 'Shares>', 'Value>', 'Weight>', 'Gain>', 'Advice', 'Why…'), rows);
  return filled([
    { title: 'Holdings', blocks: rows.length > 0 ? [...table, ...said(['A review places no order.'], 'quiet')] : [] },
    { title: 'The whole portfolio', blocks: rows.length > 0 ? listOf(wholeOf(review, facts)) : [] },
    { title: 'Rows that were skipped', blocks: listOf(skipped) },
  ]);
}
