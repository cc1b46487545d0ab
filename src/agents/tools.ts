import * as z from 'zod';
import { barAt, type Series } from '../domain/data/series.js';
import type { NewsItem } from '../domain/strategies/analysis/types.js';
import type { ToolCall } from '../domain/team/call.js';
import type { ToolSpec } from '../ports/models.js';
import type { Item } from './evidence.js';
import { figure } from './market-facts.js';
import { headlineFacts } from './news-facts.js';

/** Read-only, about the task's own symbol, and blind to anything after the decision time. */
export interface Tool extends ToolSpec {
  run(input: unknown): Promise<Item[]>;
}

function tool<T>(name: string, description: string, schema: z.ZodType<T>, read: (input: T) => Promise<Item[]>): Tool {
  const { $schema: _dialect, ...input } = z.toJSONSchema(schema);
  const run = async (raw: unknown): Promise<Item[]> => {
    const { data, error } = schema.safeParse(raw);
    if (error) return [`${name} was called wrongly (${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}).`];
    const items = await read(data);
    return items.length > 0 ? items : [`${name} found nothing more.`];
  };
  return { name, description, input, run };
}

export const barsTool = (series: Series): Tool =>
  tool(
    'daily_bars',
    'The latest daily bars of this stock.',
    z.object({ days: z.int().min(1).max(30) }),
    async ({ days }) => {
      const bars = Array.from({ length: days }, (_none, back) => barAt(series, back - days)).filter(
        (bar) => bar !== undefined,
      );
      const rows = bars.map(
        (bar) =>
          `${bar.date} ${[bar.open, bar.high, bar.low, bar.close].map(figure).join(' ')} ${Math.round(bar.volume)}`,
      );
      return [`Date, open, high, low, close, volume: ${rows.join('; ')}.`];
    },
  );

const MOST_HEADLINES = 10;

export const headlinesTool = (since: (days: number) => Promise<NewsItem[]>): Tool =>
  tool(
    'search_headlines',
    'Headlines on this stock, not yet shown, that contain a word ("" for any).',
    z.object({ word: z.string(), days: z.int().min(1).max(30) }),
    async ({ word, days }) => {
      const found = (await since(days)).filter(({ headline }) =>
        headline.toLowerCase().includes(word.trim().toLowerCase()),
      );
      return headlineFacts(found).slice(0, MOST_HEADLINES);
    },
  );

export const filingsTool = (earlier: (count: number) => Item[]): Tool =>
  tool(
    'earlier_filings',
    'Key figures from earlier reports of this company.',
    z.object({ count: z.int().min(1).max(8) }),
    async ({ count }) => earlier(count),
  );

const MOST_CALLS_A_STEP = 3;

export async function runTools(tools: Tool[], calls: ToolCall[]): Promise<Item[]> {
  const results = calls.slice(0, MOST_CALLS_A_STEP).map(({ name, input }) => {
    const found = tools.find((candidate) => candidate.name === name);
    return found?.run(input) ?? Promise.resolve(['A tool was called that does not exist.']);
  });
  return (await Promise.all(results)).flat();
}
