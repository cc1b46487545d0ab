import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { runFacts } from '../../src/agents/run-report.js';
import type { AppContext } from '../../src/app/context.js';
import { marketFiles } from '../support/market.js';
import { type Script, startModelServer } from '../support/model-server.js';
import { type PlainRun, runPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

/** Its addresses are relative, so that even a broken escape would reach no other host. */
export const HOSTILE = '</q><img src=x onerror=document.title=1><script>1</script> ![a](b) [c](d) | *e* `f`';

interface Setting extends Partial<PlainRun> {
  /** Without one, no model is set. */
  script?: Script;
  price?: { input: number; output: number };
  /** The headline, and the company's name. */
  outside?: string;
  home?: string;
}

/** A run over two rising stocks, of which ACME has a headline. */
export async function reportedRun({
  script,
  price,
  outside = 'Acme profit surges',
  home,
  config,
  ...run
}: Setting = {}) {
  const news = { symbol: 'ACME', headline: outside, source: 'Reuters', published_at: '2025-05-15T12:00:00Z' };
  const folder = scratch({
    ...marketFiles({ ACME: { drift: 0.003 }, BOLT: { drift: 0.003 } }),
    'market/universe.csv': `symbol,name,sector\nACME,"${outside}",Tools\nBOLT,Bolt,Cars\n`,
    'market/news.jsonl': `${JSON.stringify(news)}\n`,
  });
  const server = script && (await startModelServer(script));
  onTestFinished(() => server?.close());
  const models = server && { default: { ...server.spec(), price }, retries: 0 };
  const app = { ports: await testPorts(home) } as AppContext;
  const data = { source: 'files', path: join(folder, 'market') };
  const { runId } = await runPlainly(app.ports, {
    runId: 'r1',
    asOf: '2025-05-15',
    config: { data, models, watchlist: ['ACME', 'BOLT'], ...config },
    ...run,
  });
  return { app, facts: await runFacts(app, runId), calls: server?.calls ?? [] };
}

export const hostileModel: Script = ({ evidence }) => ({
  answer: { summary: HOSTILE, claims: [{ text: HOSTILE, evidence }] },
});
