// How the views that were given in real time turned out. A model may remember the past, but not these days.
import jStat from 'jstat';
import type { AppContext } from '../app/context.js';
import { dayOf, type IsoDate } from '../domain/dates.js';
import { marketOf } from '../domain/markets/index.js';
import type { Calendar } from '../domain/markets/types.js';
import { barsIn } from '../domain/portfolio/paper-events.js';
import { mean, NEUTRAL } from '../domain/strategies/analysis/signal.js';
import { episodeIn, type Memory, realmOf } from '../domain/team/memory.js';
import { compareText } from '../domain/text.js';
import { pricesOn } from './backtest/prices.js';
import { varianceOf } from './sweep/excess.js';

export interface Scored {
  role: string;
  model: string;
  /** Views in one period share its market, so they count as one in the interval. */
  period: number;
  confidence: number;
  /** The return over the benchmark's, with the sign of the view. */
  gain: number;
}

export interface Score {
  role: string;
  model: string;
  views: number;
  periods: number;
  verdict: 'too few to tell' | 'no better than chance' | 'better than chance' | 'worse than chance';
  /** These are null while there are too few. */
  hitRate: number | null;
  excessReturn: number | null;
  interval: [low: number, high: number] | null;
  calibration: { from: number; to: number; views: number; hitRate: number | null }[];
}

export interface Scorecard {
  benchmark: string | null;
  scores: Score[];
  /** Views whose horizon the data has not reached, and those that were given on a past date. */
  pending: number;
  backdated: number;
}

export const ENOUGH = { views: 30, periods: 10, inBand: 10 };
const BANDS = [
  [0, 0.4],
  [0.4, 0.7],
  [0.7, 1],
] as const;

function grouped<T>(items: T[], keyOf: (item: T) => string | number): T[][] {
  const groups = new Map<string | number, T[]>();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

export function scoreOf(views: Scored[]): Score {
  const { role = '', model = '' } = views[0] ?? {};
  const means = grouped(views, ({ period }) => period).map((some) => mean(some.map(({ gain }) => gain)));
  const hitRateOf = (some: Scored[]): number => mean(some.map(({ gain }) => Number(gain > 0)));
  const calibration = BANDS.map(([from, to]) => {
    const some = views.filter(({ confidence }) => confidence >= from && (confidence < to || to === 1));
    return { from, to, views: some.length, hitRate: some.length < ENOUGH.inBand ? null : hitRateOf(some) };
  });
  const counts = { role, model, views: views.length, periods: means.length };
  if (views.length < ENOUGH.views || means.length < ENOUGH.periods) {
    const unjudged = calibration.map((band) => ({ ...band, hitRate: null }));
    return {
      ...counts,
      verdict: 'too few to tell',
      hitRate: null,
      excessReturn: null,
      interval: null,
      calibration: unjudged,
    };
  }
  const [average, reach] = [
    mean(means),
    jStat.studentt.inv(0.975, means.length - 1) * Math.sqrt(varianceOf(means) / means.length),
  ];
  const verdict =
    average > reach ? 'better than chance' : average < -reach ? 'worse than chance' : 'no better than chance';
  return {
    ...counts,
    verdict,
    hitRate: hitRateOf(views),
    excessReturn: average,
    interval: [average - reach, average + reach],
    calibration,
  };
}

/**
 * The first close after a view was given, from which it is measured. Undefined if more than a session had passed since
 * the close that it was about, since it was then no view of the present.
 */
function startOf(memory: Memory, date: IsoDate, calendar: Calendar): IsoDate | undefined {
  const next = calendar.next(date);
  return [next, calendar.next(next)].find(
    (day) => Date.parse(memory.updatedAt) < (day === next ? calendar.closeMs(day) : calendar.openMs(day)),
  );
}

export async function scorecard(app: AppContext): Promise<Scorecard> {
  const { config } = app.settings();
  const { calendar } = marketOf(config);
  const given = (await app.ports.store.memories.list(realmOf(config))).flatMap((memory) => {
    const { date = '', views = [], horizonDays = 0 } = episodeIn(memory) ?? {};
    const sided = views.filter(({ signal }) => Math.abs(signal) >= NEUTRAL);
    const start = sided.length > 0 ? startOf(memory, date, calendar) : undefined;
    return sided.map((view) => ({ ...view, symbol: memory.scope.symbol ?? '', start, horizonDays }));
  });
  // Asking again on one day adds no evidence, so the first answer counts.
  const live = grouped(
    given.filter(({ start }) => start),
    (one) => [one.role, one.model, one.symbol, one.start].join(),
  ).flatMap((same) => same.slice(0, 1));
  const backdated = given.filter(({ start }) => start === undefined).length;
  const source = app.ports.sourceFor(config);
  const { benchmark, latest } = await source.catalog();
  const from = live.map(({ start = latest }) => start).sort()[0] ?? latest;
  const dates = calendar.between(from, latest);
  const symbols =
    live.length === 0 || benchmark === null ? [] : [...new Set([benchmark, ...live.map(({ symbol }) => symbol)])];
  const histories = await source.histories(symbols, { from, to: latest });
  const prices = new Map(
    symbols.map((symbol) => {
      const history = barsIn(histories.get(symbol));
      return [symbol, history && pricesOn(dates.map(dayOf), history)?.closes];
    }),
  );
  const scored = live.flatMap(({ role, model, signal, confidence, symbol, start = '', horizonDays }): Scored[] => {
    const day = dates.indexOf(start);
    const growthOf = (one: string | null): number => {
      const closes = prices.get(one ?? '');
      return (closes?.[day + horizonDays] ?? Number.NaN) / (closes?.[day] ?? Number.NaN);
    };
    const gain = Math.sign(signal) * (growthOf(symbol) - growthOf(benchmark));
    return Number.isNaN(gain) || symbol === benchmark
      ? []
      : [{ role, model, confidence, gain, period: Math.floor(day / (2 * horizonDays)) }];
  });
  const scores = grouped(scored, ({ role, model }) => `${role} ${model}`).map(scoreOf);
  scores.sort((a, b) => compareText(a.model, b.model) || compareText(a.role, b.role));
  return { benchmark, scores, pending: live.length - scored.length, backdated };
}
