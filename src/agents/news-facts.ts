import { DAY_MS, dayOf, type IsoDate } from '../domain/dates.js';
import { headlineTone } from '../domain/strategies/analysis/headline-tone.js';
import type { NewsItem } from '../domain/strategies/analysis/types.js';
import { plural } from '../domain/text.js';
import { type Item, label } from './evidence.js';

const newestFirst = (a: NewsItem, b: NewsItem): number => Date.parse(b.publishedAt) - Date.parse(a.publishedAt);

/** The publisher's name is outside text too, so it stands inside the quote. */
export const headlineFacts = (news: NewsItem[]): Item[] =>
  news.toSorted(newestFirst).map(({ publishedAt, credibility, source, headline, summary }) => ({
    fact: `${publishedAt.slice(5, 16).replace('T', ' ')}, credibility ${credibility.toFixed(1)}:`,
    quote: `${source === null ? '' : `${label(source)}: `}${headline}${summary ? ` — ${summary}` : ''}`,
  }));

const RESULTS_SHOWN = 4;
const FIGURE = /[$₩]\s?\d|\d\s?(%|percent|[mb]illion|[MB]\b|조|억)/i;
const OF_RESULTS =
  /earnings|revenue|sales|profit|EPS|guidance|outlook|forecast|orders|quarter|\bQ[1-4]\b|실적|매출|이익/i;

/** The best-sourced stories on the last results are often bare of figures. These are the others that give some. */
export function resultsAmong(others: NewsItem[], released: IsoDate | undefined): NewsItem[] {
  const isOnResults = ({ publishedAt, headline, summary = '' }: NewsItem): boolean => {
    const age = dayOf(publishedAt.slice(0, 10)) - dayOf(released ?? '');
    return age >= 0 && age <= 2 && [FIGURE, OF_RESULTS].every((pattern) => pattern.test(`${headline} ${summary}`));
  };
  return others
    .filter(isOnResults)
    .sort((a, b) => b.credibility - a.credibility || newestFirst(a, b))
    .slice(0, RESULTS_SHOWN);
}

const RECENT_DAYS = 3;
const CHATTER_SHOWN = 8;

function toneOf(items: NewsItem[]): string {
  const count = (sign: number): number => items.filter(({ headline }) => headlineTone(headline) * sign > 0).length;
  return `${plural(items.length, 'headline')}, ${count(1)} positive and ${count(-1)} negative by a word list`;
}

/** How much is written and in what tone, and then the latest headlines that the news analyst is not shown, if there are any. */
export function moodFacts(shown: NewsItem[], others: NewsItem[], decisionMs: number): Item[] {
  const isRecent = ({ publishedAt }: NewsItem): boolean => Date.parse(publishedAt) > decisionMs - RECENT_DAYS * DAY_MS;
  const all = [...shown, ...others];
  if (all.length === 0) return [];
  const counts = `The last ${RECENT_DAYS} days: ${toneOf(all.filter(isRecent))}. The rest of the month: ${toneOf(all.filter((one) => !isRecent(one)))}.`;
  const chatter = others.length > 0 ? others : all;
  const latest = chatter.toSorted(newestFirst).slice(0, CHATTER_SHOWN);
  return [counts, ...headlineFacts(latest.map(({ summary: _summary, ...item }) => item))];
}
