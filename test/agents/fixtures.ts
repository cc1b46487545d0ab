import { onTestFinished } from 'vitest';
import { opinionsOf } from '../../src/agents/calls/run-roles.js';
import { loadRun } from '../../src/app/runs/journal.js';
import { checkpointOf } from '../../src/domain/runs/steps.js';
import { THU, trading } from '../runs/fixtures.js';
import type { Path } from '../support/market.js';
import { type Script, type SeenCall, startModelServer } from '../support/model-server.js';
import type { PlainRun } from '../support/ports.js';

/** The coded analysts buy it. */
export const RISING = { drift: 0.003 };

export const newsFile = (...rows: [headline: string, publishedAt?: string][]) =>
  rows
    .map(([headline, at]) => JSON.stringify({ symbol: 'AAA', headline, published_at: at, source: 'Reuters' }))
    .join('\n');

export const rolesOf = (calls: SeenCall[]) => calls.map(({ role }) => role).sort();

interface Settings {
  models?: object;
  agents?: object;
  [section: string]: unknown;
}

/** A fresh home whose default model, `first`, is a scripted server. AAA has one recent headline and no filings. */
export async function team(script?: Script, paths: Record<string, Path> = { AAA: RISING }) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  const home = await trading(paths);
  home.write('market/news.jsonl', newsFile(['AAA wins a contract', '2025-05-14T15:00:00Z']));
  const spec = (model: string, more: object = {}) => ({ ...server.spec('openai-compatible', model), ...more });
  let runs = 0;
  const run = ({ models, ...rest }: Settings = {}, more: Partial<PlainRun> = {}) =>
    home.run(THU, {
      runId: `run-${++runs}`,
      config: { ...home.config, ...rest, models: { default: spec('first'), ...models } },
      ...more,
    });
  const steps = async (runId: string) => (await loadRun(home.ports, runId)).steps;
  return {
    ...home,
    calls: server.calls,
    spec,
    run,
    steps,
    analyze: (settings?: Settings, more?: Partial<PlainRun>) =>
      run(settings, { kind: 'analyze', symbols: Object.keys(paths), ...more }),
    opinions: async (runId: string) =>
      opinionsOf(home.ports, checkpointOf(await steps(runId))?.working ?? { minutes: [] }),
  };
}
