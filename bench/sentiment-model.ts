import pLimit from 'p-limit';
import { askerFor } from '../src/agents/calls/run-roles.js';
import { consult, type Task, type Team } from '../src/agents/consult.js';
import { numbered } from '../src/agents/evidence.js';
import { headlineFacts } from '../src/agents/news-facts.js';
import { createRun, loadRun } from '../src/app/runs/journal.js';
import { marketOf } from '../src/domain/markets/index.js';
import { total } from '../src/domain/strategies/analysis/signal.js';
import type { Settings } from '../src/ports/index.js';
import { openPorts } from '../src/wiring/ports.js';
import type { Label, Row } from './sentiment-scores.js';
import { inScratch, SILENT } from './support.js';

const AS_OF = '2025-05-15';
const AS_LABEL = { buy: 'positive', hold: 'neutral', sell: 'negative' } as const;

/** The rows give no symbol, date, publisher or price. Without a close, no quoted price counts as invented. */
function taskOf({ text }: Row, index: number, currency: string): Task {
  const [symbol, name] = ['STOCK', 'the company or asset that the headline is about'];
  const item = { id: '', symbol, headline: text, source: null, origin: '', credibility: 0.5 };
  return {
    role: 'sentiment',
    form: 'view',
    round: index,
    subject: { symbol, name, sector: null, asOf: AS_OF, currency, close: Number.NaN },
    evidence: numbered('N', headlineFacts([{ ...item, publishedAt: `${AS_OF}T12:00` }])),
  };
}

export interface ModelAnswers {
  answers: (Label | null)[];
  /** The cause of each null answer. */
  failures: string[];
  calls: number;
  inputTokens: number;
  outputTokens: number;
}

/** One run in a throwaway home, so that retries, fallbacks, budgets and counts are the product's own. */
export const askSentimentRole = (settings: Settings, rows: Row[]): Promise<ModelAnswers> =>
  inScratch(async (home) => {
    const ports = await openPorts(home, SILENT);
    try {
      const [runId, node, market] = ['sentiment', 'llm_analyst', marketOf(settings.config)];
      await createRun(ports, { ...settings, runId, asOf: AS_OF, kind: 'analyze', symbols: [], order: null });
      const { run } = await loadRun(ports, runId);
      const ask = await askerFor({ ports, run, market, node, signal: new AbortController().signal });
      const team: Team = { node, agents: run.config.agents, prompts: run.prompts, ask, usingTool: (_, work) => work() };
      const limit = pLimit(run.config.models.concurrency ?? 24);
      const opinions = await Promise.all(
        rows.map((row, index) => limit(() => consult(team, taskOf(row, index, market.currency)))),
      );
      const calls = await ports.store.modelCalls.ofRun(runId);
      return {
        answers: opinions.map(({ view }) => view && AS_LABEL[view.rating]),
        failures: opinions.filter(({ view }) => view === null).map(({ summary }) => summary),
        calls: calls.length,
        inputTokens: total(calls.map(({ ending }) => ending?.inputTokens ?? 0)),
        outputTokens: total(calls.map(({ ending }) => ending?.outputTokens ?? 0)),
      };
    } finally {
      await ports.store.close();
    }
  });
