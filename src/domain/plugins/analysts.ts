import * as z from 'zod';
import { usableListing, whyUnusable } from '../analysis/listings.js';
import { abstain, newsFor, opinion } from '../analysis/signal.js';
import type { NewsItem, Signal } from '../analysis/types.js';
import { barsOf, type Series } from '../data/series.js';
import type { Snapshot } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import type { AnalystInput } from './api.js';
import { causeOf, oneLine, type Plugins, readPluginAnswer } from './plugin.js';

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
