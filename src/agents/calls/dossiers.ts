import { type NodeContext, snapshotOf } from '../../app/runs/context.js';
import { cell } from '../../domain/data/series.js';
import { digestOf } from '../../domain/digest.js';
import { failInvariant } from '../../domain/errors.js';
import type { RunError } from '../../domain/runs/state.js';
import { collectNews, newsWindow } from '../../domain/strategies/analysis/news.js';
import { newsFor } from '../../domain/strategies/analysis/signal.js';
import type { NewsItem } from '../../domain/strategies/analysis/types.js';
import { earningsView } from '../../domain/team/company.js';
import { type Dossier, numbered } from '../evidence.js';
import { earlierFilingFacts, earningsFacts, filingFacts, trendFacts, valuationFacts } from '../filing-facts.js';
import { fundFacts, marketFacts, priceFacts, technicalFacts } from '../market-facts.js';
import { headlineFacts, moodFacts, resultsAmong } from '../news-facts.js';
import { thesisFacts } from '../team-facts.js';
import { barsTool, filingsTool, headlinesTool } from '../tools.js';
import { companyOf } from './company.js';
import { lessonsOf } from './memory.js';
import { pinned } from './pinned.js';

export async function filingErrors(context: NodeContext, symbols: string[]): Promise<RunError[]> {
  const faults = await Promise.all(symbols.map(async (symbol) => (await companyOf(context, symbol)).fault ?? []));
  return [...new Set(faults.flat())].map((message) => ({ code: 'filings_failed', message }));
}

const MOST_SEARCHED = 1000;

/** Older headlines, through the same point-in-time cut as the collector's. A source that is down finds none. */
async function earlierNews(
  context: NodeContext,
  symbol: string,
  decisionMs: number,
  days: number,
): Promise<NewsItem[]> {
  const { ports, run, market, state } = context;
  const config = { ...run.config, news: { ...run.config.news, lookbackDays: days, maxPerSymbol: MOST_SEARCHED } };
  const { fromMs, toMs } = newsWindow(config, market, decisionMs);
  const found = await ports
    .sourceFor(config)
    .news([symbol], fromMs, toMs)
    .catch(() => ({ headlines: [] }));
  const shown = new Set(state.news.map(({ id }) => id));
  return collectNews(found.headlines, config, market, decisionMs).filter(({ id }) => !shown.has(id));
}

/** The mood is set against this many days. */
const MONTH_DAYS = 30;

export async function dossierOf(context: NodeContext, symbol: string): Promise<Dossier> {
  const { run, market, state } = context;
  const { asOf, config } = run;
  const snapshot = await snapshotOf(context);
  const { name, sector, series, type } =
    snapshot.listings.get(symbol) ?? failInvariant(`${symbol} is not in the snapshot`);
  const company = await companyOf(context, symbol);
  const earnings = earningsView(state.earnings?.[symbol] ?? [], series, asOf, market.calendar);
  const earlier = (days: number): Promise<NewsItem[]> => earlierNews(context, symbol, snapshot.decisionMs, days);
  const shown = newsFor(symbol, state.news);
  const { mood, results } = await pinned(context, `month/${symbol}/${digestOf(config.news)}`, async () => {
    const others = await earlier(MONTH_DAYS);
    return {
      mood: moodFacts(shown, others, snapshot.decisionMs),
      results: resultsAmong(others, earnings.past[0]?.date),
    };
  });
  const isFund = type === 'etf';
  const held = state.book?.holdings.map((one) => one.symbol) ?? [];
  const reports = [...filingFacts(company.filings, asOf), ...trendFacts(company.filings)];
  return {
    subject: { symbol, name, sector, asOf, currency: market.currency, close: cell(series.close, -1) },
    isFund,
    price: numbered('P', priceFacts(series)),
    technical: numbered('T', technicalFacts(series)),
    market: numbered('M', marketFacts(snapshot, sector, company.rate)),
    fundamentals: numbered('F', isFund ? fundFacts(snapshot, symbol, held) : reports),
    noReports: company.fault ?? `The data source has no reports of ${symbol} up to this date.`,
    valuation: numbered('V', isFund ? [] : valuationFacts(company)),
    earnings: numbered('E', isFund ? [] : earningsFacts(earnings)),
    headlines: numbered('N', headlineFacts([...shown, ...results])),
    mood: numbered('S', mood),
    lessons: [...numbered('K', thesisFacts(company)), ...(await lessonsOf(context, symbol))],
    tools: {
      bars: barsTool(series),
      headlines: headlinesTool((days) =>
        pinned(context, `news/${symbol}/${digestOf([days, config.news])}`, () => earlier(days)),
      ),
      filings: filingsTool((count) => earlierFilingFacts(company.filings, count)),
    },
  };
}
