import { type NodeContext, snapshotOf } from '../../app/runs/context.js';
import { type Filing, filingsKnownAt } from '../../domain/data/filings.js';
import { cell } from '../../domain/data/series.js';
import { digestOf } from '../../domain/digest.js';
import { failInvariant, messageOf } from '../../domain/errors.js';
import type { RunError } from '../../domain/runs/state.js';
import { collectNews, newsWindow } from '../../domain/strategies/analysis/news.js';
import { newsFor } from '../../domain/strategies/analysis/signal.js';
import type { NewsItem } from '../../domain/strategies/analysis/types.js';
import { type Dossier, numbered } from '../evidence.js';
import { earlierFilingFacts, filingFacts } from '../filing-facts.js';
import { headlineFacts, marketFacts, priceFacts, technicalFacts } from '../market-facts.js';
import { barsTool, filingsTool, headlinesTool } from '../tools.js';
import { lessonsOf } from './memory.js';
import { pinned } from './pinned.js';

type Filings = { known: Filing[]; fault?: string };

/** The reports that the run may know. A source that fails gives none, and says why. */
const filingsOf = (context: NodeContext, symbol: string): Promise<Filings> =>
  pinned(context, `filings/${symbol}`, () => readFilings(context, symbol));

async function readFilings(context: NodeContext, symbol: string): Promise<Filings> {
  const { decisionMs } = await snapshotOf(context);
  try {
    return { known: filingsKnownAt(await context.ports.sourceFor(context.run.config).filings(symbol), decisionMs) };
  } catch (error) {
    return { known: [], fault: `The run went on without fundamentals: ${messageOf(error)}` };
  }
}

export async function filingErrors(context: NodeContext, symbols: string[]): Promise<RunError[]> {
  const faults = await Promise.all(symbols.map(async (symbol) => (await filingsOf(context, symbol)).fault ?? []));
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

export async function dossierOf(context: NodeContext, symbol: string): Promise<Dossier> {
  const { run, market, state } = context;
  const snapshot = await snapshotOf(context);
  const { name, sector, series } = snapshot.listings.get(symbol) ?? failInvariant(`${symbol} is not in the snapshot`);
  const filings = await filingsOf(context, symbol);
  return {
    subject: { symbol, name, sector, asOf: run.asOf, currency: market.currency, close: cell(series.close, -1) },
    price: numbered('P', priceFacts(series)),
    technical: numbered('T', technicalFacts(series)),
    market: numbered('M', marketFacts(snapshot, sector)),
    fundamentals: numbered('F', filingFacts(filings.known, run.asOf)),
    filingsFault: filings.fault,
    headlines: numbered('N', headlineFacts(newsFor(symbol, state.news))),
    lessons: await lessonsOf(context, symbol),
    tools: {
      bars: barsTool(series),
      headlines: headlinesTool((days) =>
        pinned(context, `news/${symbol}/${digestOf([days, run.config.news])}`, () =>
          earlierNews(context, symbol, snapshot.decisionMs, days),
        ),
      ),
      filings: filingsTool((count) => earlierFilingFacts(filings.known, count)),
    },
  };
}
