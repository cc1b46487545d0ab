import { type Backtest, type ModelUse, timeWeighted } from '../../domain/backtest.js';
import { isInvented } from '../../domain/config.js';
import { describeJump } from '../../domain/data/adjust.js';
import { isMember, type Rate } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { dec, formatPercent } from '../../domain/money.js';
import { barsIn } from '../../domain/portfolio/paper-events.js';
import { allModels, type Models, modelName } from '../../domain/team/config.js';
import { plural, shorten } from '../../domain/text.js';
import { cashReturnsOn, metricsOf } from './metrics.js';
import type { Prices } from './prices.js';
import type { Terms } from './terms.js';
import type { Trace } from './trace.js';

const some = (items: string[]): string => shorten(items.join(', '), 120);

/** A list of more would bury the other warnings. */
const LISTED_MAX = 5;

function aboutBenchmark([symbol, { places }]: [string, Prices], { days }: Trace, terms: Terms): (string | false)[] {
  const lacking = places.filter((place, day) => place < 0 || place === places[day - 1]).length;
  const history = terms.histories.get(symbol);
  const listsDividends = history !== undefined && 'series' in history && Boolean(history.dividends?.length);
  return [
    !isInvented(terms.settings.config) &&
      !listsDividends &&
      `Dividends: none are added to ${symbol}. Unless its prices include them or it pays none, that flatters the strategy.`,
    lacking > 0 && `${symbol} has no bar on ${lacking} of ${days.length} days, and counts as unchanged on those.`,
  ];
}

function aboutPrices(prices: Map<string, Prices>): (string | false)[] {
  const undone = [...prices].flatMap(([symbol, { undoneDays }]) => undoneDays.map((day) => `${symbol} ${dateOf(day)}`));
  const jumps = [...prices].flatMap(([symbol, { splitLikeJumps }]) =>
    splitLikeJumps.map((jump) => describeJump(symbol, jump)),
  );
  const unlisted = jumps.length - LISTED_MAX;
  return [
    undone.length > 0 &&
      `These rows have an implausible price that the next one undid, so it is left out: ${some(undone)}.`,
    ...jumps.slice(0, LISTED_MAX),
    unlisted > 0 && `The same goes for ${plural(unlisted, 'other bar')}.`,
  ];
}

/** Why each stock that is missing was left out, and what the reader of the files had to say. */
function aboutSources({ stocks, histories }: Terms, prices: Map<string, Prices>): (string | false)[] {
  const absent = stocks.filter((symbol) => !prices.has(symbol));
  const said = stocks.flatMap((symbol) => {
    const history = histories.get(symbol);
    if (history === undefined) return [];
    return 'error' in history ? [`${symbol} is left out: ${history.error}`] : (history.notes ?? []);
  });
  const distinct = [...new Set(said)];
  const unlisted = distinct.length - LISTED_MAX;
  return [
    absent.length > 0 && `Left out, with no usable bar in the range: ${some(absent)}.`,
    ...distinct.slice(0, LISTED_MAX),
    unlisted > 0 && `The data has ${plural(unlisted, 'more note')}. For files, "bullpen data check" lists them all.`,
  ];
}

export function membersOf({ catalog, histories, from, to }: Terms): Backtest['members'] {
  if (catalog.membership === undefined) return null;
  const inUniverse = new Set(catalog.universe.map(({ symbol }) => symbol));
  const members = [...catalog.membership].filter(([, spells]) => isMember(spells, from, to));
  const unpriced = members.filter(([symbol, spells]) => {
    if (!histories.has(symbol)) return !inUniverse.has(symbol);
    const day = barsIn(histories.get(symbol))?.series.day ?? [];
    const [first, last] = [Math.max(day[0] ?? Infinity, dayOf(from)), Math.min(day.at(-1) ?? 0, dayOf(to))];
    return first > last || !isMember(spells, dateOf(first), dateOf(last));
  });
  return { count: members.length, unpriced: unpriced.map(([symbol]) => symbol) };
}

/** How far the choice of symbols flatters the figures. */
export function aboutUniverse(terms: Terms): string {
  if (isInvented(terms.settings.config))
    return 'The sample market is invented, so these figures say nothing about real ones. Pass --data with real bars.';
  const members = membersOf(terms);
  if (members === null)
    return 'Survivorship: a universe chosen today leaves out the companies that failed, which flatters every stock figure.';
  const { count, unpriced } = members;
  const bought = 'A symbol was bought only while it was a member; the baselines ignore those dates.';
  if (unpriced.length === 0) return `All ${count} members of the universe have prices. ${bought}`;
  return `Survivorship: ${unpriced.length} of ${count} members had no prices (${some(unpriced)}), and failed companies are the likeliest to be missing. ${bought}`;
}

/** What a reader must know before believing the figures. */
export function warningsOf(
  terms: Terms,
  trace: Trace,
  prices: Map<string, Prices>,
  benchmark: [string, Prices] | undefined,
): string[] {
  const {
    settings: { config },
    warnings,
  } = terms;
  const { badDataDays } = trace.counts;
  return [
    aboutUniverse(terms),
    ...(benchmark ? aboutBenchmark(benchmark, trace, terms) : ['The data has no benchmark for these days.']),
    ...warnings,
    badDataDays > 0 &&
      `The data gate refused ${plural(badDataDays, 'day')}, on which nothing was bought while the benchmark stayed ` +
        `invested. A symbol needs ${config.data.minBars} bars before its first decision.`,
    ...aboutSources(terms, prices),
    // The cash that the collar holds back is invested a day later, and changes no target.
    ...Object.entries(trace.rebalances.length > 0 ? trace.limits : {}).map(
      ([rule, { times, deepest }]) =>
        rule !== 'cash' &&
        `The rule ${rule} cut ${plural(times, 'order')}, by up to ${formatPercent(deepest)}, so the targets were not always met.`,
    ),
    ...aboutPrices(new Map(benchmark ? [...prices, benchmark] : prices)),
    ...Object.entries(trace.account.closedOut).map(
      ([symbol, { date, cash, position }]) =>
        `The bars of ${symbol} end, so the holding was closed out on ${date} at its last close, ${dec(cash).div(position.quantity).round(4)}. That is an ` +
        `estimate; "bullpen declare ${symbol}" records what holders really got.`,
    ),
    config.broker.interest &&
      terms.rates.length === 0 &&
      'broker.interest is on, but the data has no rates, so cash earned nothing. Add a rates.csv with date and rate.',
  ].filter((warning) => warning !== false);
}

/** Whether any of the models may have read about this day. Null: a cutoff is unknown. */
export function isContaminated(date: IsoDate, models: Models): boolean | null {
  const cutoffs = allModels(models).map(({ trainingCutoff }) => trainingCutoff);
  if (cutoffs.some((cutoff) => cutoff && date <= cutoff)) return true;
  return cutoffs.every(Boolean) ? false : null;
}

type Contamination = Pick<ModelUse, 'cutoffs' | 'contaminatedDays' | 'afterCutoff'>;

export function contaminationOf({ days }: Trace, models: Models, rates: Rate[]): Contamination {
  const clean = days.filter(({ date }) => isContaminated(date, models) === false);
  const cashReturns = cashReturnsOn(
    clean.map(({ date }) => date),
    rates,
  );
  const cutoffs = allModels(models).map((spec) => ({ model: modelName(spec), trainingCutoff: spec.trainingCutoff }));
  return {
    cutoffs: [...new Map(cutoffs.map((entry) => [JSON.stringify(entry), entry])).values()],
    contaminatedDays: days.filter(({ date }) => isContaminated(date, models)).length,
    afterCutoff: clean.length < 2 ? null : metricsOf(timeWeighted(clean), cashReturns),
  };
}

export function contaminationWarnings({ cutoffs, contaminatedDays }: Contamination, days: number): string[] {
  const unknown = cutoffs.filter(({ trainingCutoff }) => trainingCutoff === null).map(({ model }) => model);
  return [
    contaminatedDays > 0 &&
      `Contaminated: ${contaminatedDays} of ${days} days are not after a model's training cutoff, so it may remember what came next.`,
    unknown.length > 0 &&
      `The training cutoff of ${unknown.join(', ')} is unknown, so any day may be contaminated. Set the model's trainingCutoff.`,
  ].filter((warning) => warning !== false);
}
