import { usableListing } from '../analysis/listings.js';
import { signedPercent } from '../analysis/signal.js';
import { barOn } from '../data/series.js';
import type { Snapshot } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import { digestOf } from '../digest.js';
import type { Calendar } from '../market/types.js';
import { plural, shorten } from '../text.js';
import { whatWasDecided } from './episodes.js';
import { type Episode, episodeIn, type Memory, type Score } from './memory.js';

/** A smaller lead or lag proves nobody right. */
const TOO_CLOSE = 0.005;

/** Both closes come from one snapshot, so they are on one split basis. */
function returnOf(snapshot: Snapshot, symbol: string | null, from: IsoDate, to: IsoDate): number | undefined {
  const series = usableListing(snapshot, symbol)?.series;
  const [first, last] = series ? [barOn(series, from), barOn(series, to)] : [];
  return first && last ? last.close / first.close - 1 : undefined;
}

function whoWasRight({ bullish, bearish }: Episode, lead: number): string[] {
  if (Math.abs(lead) < TOO_CLOSE) return ['Too close to call.'];
  const [right, wrong] = lead > 0 ? [bullish, bearish] : [bearish, bullish];
  return Object.entries({ Right: right, Wrong: wrong }).flatMap(([name, agents]) =>
    agents.length === 0 ? [] : [`${name}: ${agents.join(', ')}.`],
  );
}

function lessonText(episode: Episode, { stockReturn, benchmarkReturn, excessReturn }: Score): string {
  const why = episode.reasons.map((reason) => shorten(reason.replace(/\.$/, ''), 140)).join('; ');
  const against =
    benchmarkReturn === null || excessReturn === null
      ? ', with no benchmark to compare'
      : ` against the benchmark's ${signedPercent(benchmarkReturn)}: excess ${signedPercent(excessReturn)}`;
  return [
    `${whatWasDecided(episode)} (${why}).`,
    `In ${plural(episode.horizonDays, 'trading day')} it returned ${signedPercent(stockReturn)}${against}.`,
    ...whoWasRight(episode, excessReturn ?? stockReturn),
  ].join(' ');
}

/** The lesson of an episode; none while the snapshot lacks the closes of its day and of its horizon. */
export function drawLesson(memory: Memory, snapshot: Snapshot, calendar: Calendar, nowMs: number): Memory | undefined {
  const episode = episodeIn(memory);
  const horizon = episode && calendar.between(episode.date, snapshot.asOf)[episode.horizonDays];
  if (episode === undefined || horizon === undefined) return undefined;
  const { date, runKind } = episode;
  const stockReturn = returnOf(snapshot, memory.scope.symbol, date, horizon);
  const benchmarkReturn = snapshot.benchmark === null ? null : returnOf(snapshot, snapshot.benchmark, date, horizon);
  if (stockReturn === undefined || benchmarkReturn === undefined) return undefined;
  const excessReturn = benchmarkReturn === null ? null : stockReturn - benchmarkReturn;
  const data = { episode: memory.id, date, runKind, stockReturn, benchmarkReturn, excessReturn };
  return {
    id: `lesson-${digestOf(memory.id, 12)}`,
    kind: 'semantic',
    scope: memory.scope,
    text: lessonText(episode, data),
    data,
    source: memory.source,
    updatedAt: calendar.timestamp(nowMs),
    knownAt: calendar.timestamp(calendar.closeMs(horizon)),
  };
}
