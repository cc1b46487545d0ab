import * as z from 'zod';
import { type Config, isInvented, marketSchema } from '../config.js';
import { barOn } from '../data/series.js';
import type { Instrument, Snapshot } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import { digestOf } from '../digest.js';
import type { Calendar } from '../markets/types.js';
import type { Decision } from '../risk/plan.js';
import { VERDICTS } from '../risk/verdict.js';
import type { PipelineState } from '../runs/state.js';
import { usableListing } from '../strategies/analysis/scanner.js';
import { isAnalyst, NEUTRAL, signedPercent } from '../strategies/analysis/signal.js';
import type { Signal } from '../strategies/analysis/types.js';
import { compareText, plural, shorten } from '../text.js';
import type { Opinion } from './opinion.js';

export const MEMORY_KINDS = ['episodic', 'semantic', 'procedural'] as const;
export const USER = 'user';

/** One decision, as it stood before anyone knew how it would turn out. */
const episodeSchema = z.strictObject({
  date: z.string(),
  runKind: z.enum(['run', 'analyze']),
  action: z.enum(['buy', 'sell', 'hold']),
  verdict: z.enum(VERDICTS),
  /** The shares that the reviewers and the risk rules allowed, of those proposed. */
  quantity: z.number(),
  proposed: z.number(),
  /** Why it was proposed, then why it was cut, if it was. */
  reasons: z.array(z.string()),
  /** The agents who were for and against owning the stock. */
  bullish: z.array(z.string()),
  bearish: z.array(z.string()),
  horizonDays: z.int(),
  /** Each role's last view, for the scorecard. A coded analyst's model is `rules`. */
  views: z
    .array(z.strictObject({ role: z.string(), model: z.string(), signal: z.number(), confidence: z.number() }))
    .optional(),
  /** Of a buy: the judge's case for it, and what would have changed the ruling. */
  thesis: z.strictObject({ text: z.string(), wouldChange: z.string().optional() }).optional(),
});
export type Episode = z.infer<typeof episodeSchema>;

/** What came of an episode. Returns are fractions, from close to close. */
const scoreSchema = z.strictObject({
  episode: z.string(),
  ...episodeSchema.pick({ date: true, runKind: true }).shape,
  stockReturn: z.number(),
  /** Null when the data has no benchmark. */
  benchmarkReturn: z.number().nullable(),
  excessReturn: z.number().nullable(),
});
export type Score = z.infer<typeof scoreSchema>;

/** An episode has `data`, a note has `text`, and a lesson has both. Only what has text is recalled. */
export const memorySchema = z.strictObject({
  id: z.string(),
  kind: z.enum(MEMORY_KINDS),
  scope: z.strictObject({
    project: z.string(),
    market: marketSchema,
    /** It belongs to the invented sample market. */
    invented: z.boolean(),
    symbol: z.string().nullable(),
    sector: z.string().nullable(),
  }),
  text: z.string().optional(),
  data: z.union([episodeSchema, scoreSchema]).optional(),
  /** `user`, or `run:` and the id of the run that decided. */
  source: z.string(),
  updatedAt: z.iso.datetime({ offset: true }),
  /** The market time from which a run may use it. */
  knownAt: z.iso.datetime({ offset: true }),
});
export type Memory = z.infer<typeof memorySchema>;

/** The part of a scope that no memory crosses. */
export type Realm = Pick<Memory['scope'], 'project' | 'market' | 'invented'>;

export const realmOf = (config: Config): Realm => ({
  project: config.project,
  market: config.market,
  invented: isInvented(config),
});

export const episodeIn = ({ data }: Memory): Episode | undefined => (data && 'action' in data ? data : undefined);
export const scoreIn = ({ data }: Memory): Score | undefined => (data && 'episode' in data ? data : undefined);

const VERDICT_LEANS = { pass: 1, halve: 0, veto: -1 } as const;

/** Each coded analyst and each model role that took a side on the symbol, by its last word. */
export function sidesOn(symbol: string, signals: Signal[], opinions: Opinion[]): Pick<Episode, 'bullish' | 'bearish'> {
  const leans = new Map<string, number>();
  for (const signal of signals) {
    if (signal.symbol === symbol && signal.method === 'rules' && isAnalyst(signal) && !signal.abstained)
      leans.set(signal.agent, signal.signal);
  }
  for (const { role, view, verdict } of opinions.filter((opinion) => opinion.symbol === symbol)) {
    if (view !== null) leans.set(role, view.signal);
    else if (verdict !== null) leans.set(role, VERDICT_LEANS[verdict]);
  }
  const leaning = (sign: number): string[] =>
    [...leans].flatMap(([agent, lean]) => (lean * sign >= NEUTRAL ? [agent] : [])).sort();
  return { bullish: leaning(1), bearish: leaning(-1) };
}

export function viewsOn(symbol: string, signals: Signal[], opinions: Opinion[]): NonNullable<Episode['views']> {
  const coded = signals.flatMap((one) =>
    one.symbol === symbol && one.method === 'rules' && isAnalyst(one) && !one.abstained
      ? [{ role: one.agent, model: 'rules', signal: one.signal, confidence: one.confidence }]
      : [],
  );
  const spoken = opinions.flatMap(({ symbol: about, role, model, view }) =>
    about === symbol && view && model ? [{ role, model, signal: view.signal, confidence: view.confidence }] : [],
  );
  return [...coded, ...spoken];
}

/** The exits and the plan. The vote holds a symbol that is leaving only because its exit speaks for it. */
export function decisionsIn({ exits, decision }: Pick<PipelineState, 'exits' | 'decision'>): Decision[] {
  const leaving = exits?.decisions ?? [];
  const isLeaving = ({ symbol }: Decision): boolean => leaving.some((exit) => exit.symbol === symbol);
  return [...leaving, ...(decision?.decisions ?? []).filter((each) => each.action !== 'hold' || !isLeaving(each))];
}

export function whatWasDecided({ action, quantity, proposed, runKind }: Episode): string {
  const how = runKind === 'analyze' ? 'Advised' : 'Decided';
  if (action !== 'hold' && quantity === 0) return `A proposed ${action} was refused`;
  return `${how} to ${action}${quantity < proposed ? ', at a reduced size' : ''}`;
}

/** A smaller lead or lag proves nobody right. */
const TOO_CLOSE = 0.005;

/** Both closes come from one snapshot, so they are on one split basis. */
export function returnOf(snapshot: Snapshot, symbol: string | null, from: IsoDate, to: IsoDate): number | undefined {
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

type Subject = Pick<Instrument, 'symbol' | 'sector'>;

/** Lower is nearer. A memory of another company outside the sector has no bearing. */
function distance({ scope }: Memory, { symbol, sector }: Subject): number | undefined {
  if (scope.symbol === symbol) return 0;
  if (scope.symbol === null) return 2;
  return sector !== null && scope.sector === sector ? 1 : undefined;
}

/** The `most` relevant of the memories that a run may know, with one lesson at most for a symbol and day. */
export function recall(known: Memory[], subject: Subject, most: number): Memory[] {
  const ranked = known
    .flatMap((memory) => {
      const far = distance(memory, subject);
      // An analysis was a question that someone asked, and no decision of the team's.
      return far === undefined || scoreIn(memory)?.runKind === 'analyze'
        ? []
        : [{ memory, far, score: scoreIn(memory), knownMs: Date.parse(memory.knownAt) }];
    })
    .sort(
      (a, b) =>
        a.far - b.far ||
        Number(b.memory.source === USER) - Number(a.memory.source === USER) ||
        b.knownMs - a.knownMs ||
        compareText(a.memory.id, b.memory.id),
    );
  const byTopic = new Map<string, Memory>();
  for (const { memory, score } of ranked) {
    const topic = score === undefined ? memory.id : `${memory.scope.symbol} ${score.date}`;
    if (!byTopic.has(topic)) byTopic.set(topic, memory);
  }
  return [...byTopic.values()].slice(0, most);
}
