import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { runStage } from '../../src/activities/stage.js';
import { awaitAnswer } from '../../src/app/runs/approval.js';
import { endRun } from '../../src/app/runs/ending.js';
import { createRun, latest, loadRun } from '../../src/app/runs/journal.js';
import { configSchema } from '../../src/domain/config.js';
import { STAGE_NAMES } from '../../src/domain/runs/nodes.js';
import { runView } from '../../src/domain/runs/view.js';
import type { ApprovalSignal } from '../../src/ports/engine.js';
import type { Ports } from '../../src/ports/index.js';
import { openPorts } from '../../src/wiring/ports.js';
import { type Host, runPipeline } from '../../src/workflows/pipeline.js';
import { signed } from './proof.js';
import { scratch } from './scratch.js';

const silent = { info() {}, warn() {} };

/** The real store, sources and paper broker in a fresh home, with no server. */
export async function testPorts(home = scratch()) {
  const ports = await openPorts(home, silent);
  onTestFinished(() => ports.store.close());
  return ports;
}

export interface PlainRun {
  runId?: string;
  asOf: string;
  /** As in a config file; `data.path` must be absolute. */
  config?: object;
  path?: string;
  prompts?: Record<string, string>;
  plugins?: { path: string; sha256: string | null }[];
  kind?: 'run' | 'analyze' | 'order';
  symbols?: string[];
  order?: { side: 'buy' | 'sell'; symbol: string; quantity: number };
  /** Called when a person is asked. */
  person?: () => Promise<'approve' | 'reject' | ApprovalSignal> | 'approve' | 'reject';
}

/** The pipeline function and the real nodes, hosted by a plain loop instead of Temporal. */
export async function runPlainly(ports: Ports, request: PlainRun) {
  const { asOf, order = null, kind = order ? 'order' : 'run', symbols = [], person } = request;
  const { prompts = {}, runId = `${kind}-${asOf}`, path = join(scratch(), 'bullpen.yml') } = request;
  await createRun(ports, {
    runId,
    asOf,
    kind,
    symbols,
    order,
    path,
    prompts,
    plugins: request.plugins,
    config: configSchema.parse(request.config ?? {}),
  });
  return hostPlainly(ports, { runId, kind, person });
}

/** The same, for a run that is in the store already. */
export async function hostPlainly(
  ports: Ports,
  { runId, kind, person = () => 'approve' }: Pick<PlainRun, 'person'> & Required<Pick<PlainRun, 'runId' | 'kind'>>,
) {
  const stages = STAGE_NAMES.map((name) => [name, async () => (await runStage(ports, runId, name)).update]);
  const askPerson: Host['askPerson'] = async () => {
    const digest = (await awaitAnswer(ports, runId, [])).steps[0].update.approval?.digest;
    const said = await person();
    const signal =
      typeof said === 'string' ? await signed(ports, runId, { decision: said, digest, by: 'tester' }) : said;
    const { steps } = await awaitAnswer(ports, runId, [signal]);
    return steps[1].update.answer?.decision ?? 'expire';
  };
  const outcome = await runPipeline({ kind, nodes: Object.fromEntries(stages), askPerson });
  await endRun(ports, (await loadRun(ports, runId)).run, { outcome });
  const stored = await loadRun(ports, runId);
  return runView(
    stored.run,
    stored.steps,
    latest(stored),
    await ports.store.ledger.orders({ runId }),
    await ports.store.modelCalls.ofRun(runId),
  );
}
