import * as z from 'zod';
import { barsOf, type Series } from '../data/series.js';
import type { Snapshot } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import { messageOf } from '../errors.js';
import { usableListing, whyUnusable } from '../strategies/analysis/scanner.js';
import { abstain, newsFor, opinion } from '../strategies/analysis/signal.js';
import type { NewsItem, Signal } from '../strategies/analysis/types.js';
import type { AnyStrategy } from '../strategies/weights.js';
import { plainLine, shorten } from '../text.js';
import type { AccountSummary, AnalystInput, ProposedOrder } from './api.js';

/** A file as it was when a run began. `sha256` is null if it could not be read. */
export interface PluginFile {
  path: string;
  sha256: string | null;
}

/** A user's code may answer anything, whatever its types say. */
export interface Plugins {
  analysts: { name: string; analyze(input: AnalystInput): Promise<unknown> }[];
  rules: { name: string; check(order: ProposedOrder, account: AccountSummary): unknown }[];
  strategy?: AnyStrategy;
}

/** Stands as agent and as rule for plug-ins that could not be loaded, whose own names are not known. */
export const UNLOADED = 'plugins';

export const oneLine = (text: string): string => shorten(plainLine(text), 400);

export const causeOf = (error: unknown): string => oneLine(messageOf(error)).replace(/\.$/, '');

/** Throws what is wrong with an answer, so that it ends as a plug-in's own throw does. */
export function readPluginAnswer<T>(schema: z.ZodType<T>, answer: unknown): T | undefined {
  if (answer === undefined || answer === null) return undefined;
  const result = schema.safeParse(answer);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new Error(`its answer is malformed (${faults.join('; ')})`);
}

export const viewSchema = z.object({
  signal: z.number().min(-1).max(1),
  confidence: z.number().min(0).max(1),
  reason: z.string().transform(oneLine).pipe(z.string().min(1)),
});

const inputOf = (symbol: string, date: IsoDate, series: Series, news: NewsItem[]): AnalystInput => ({
  symbol,
  date,
  bars: barsOf(series),
  headlines: newsFor(symbol, news)
    .sort((a, b) => Date.parse(a.publishedAt) - Date.parse(b.publishedAt))
    .map(({ headline, source, publishedAt, credibility }) => ({ text: headline, source, publishedAt, credibility })),
});

/** Never rejects. `fault` tells an analyst that broke from one that chose to abstain. */
export async function askAnalyst(
  { name, analyze }: Plugins['analysts'][number],
  symbol: string,
  { snapshot, news, asOf }: { snapshot: Snapshot; news: NewsItem[]; asOf: IsoDate },
): Promise<{ signal: Signal; fault?: string }> {
  const series = usableListing(snapshot, symbol)?.series;
  if (series === undefined) return { signal: abstain(name, symbol, whyUnusable(snapshot, symbol)) };
  try {
    const view = readPluginAnswer(viewSchema, await analyze(inputOf(symbol, asOf, series, news)));
    if (view === undefined) return { signal: abstain(name, symbol, 'It gave no view.') };
    return { signal: opinion(name, symbol, { ...view, features: {} }) };
  } catch (error) {
    const fault = `${name} failed: ${causeOf(error)}.`;
    return { signal: abstain(name, symbol, fault), fault };
  }
}
