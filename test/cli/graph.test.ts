import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { PIPELINE_GRAPH } from '../../src/cli/render/history.js';
import { STAGE_NAMES } from '../../src/domain/runs/nodes.js';
import { type Host, runPipeline } from '../../src/workflows/pipeline.js';

const drawn = PIPELINE_GRAPH.split('\n').flatMap((line) => {
  const names = line.split(/-->(?:\|.*?\|)?/).map((part) => part.match(/\w+/)?.[0]);
  return names.slice(1).map((name, index) => `${names[index]} > ${name}`);
});

/** Runs the pipeline on nodes that return `updates`. Each edge leads to a node from one that it directly followed. */
async function trace(updates: Record<string, object>, answer = 'approve') {
  const finished: string[] = [];
  const after = new Map<string, string[]>();
  const visit = async <T>(name: string, result: T) => {
    after.set(name, [...finished]);
    // The exits outlast the analysis, which therefore cannot seem to wait for them by chance.
    for (let turn = 0; turn < (name === 'protective_exits' ? 20 : 1); turn++) await tick();
    finished.push(name);
    return result;
  };
  const nodes = Object.fromEntries(STAGE_NAMES.map((name) => [name, () => visit(name, updates[name] ?? {})]));
  const outcome = await runPipeline({ kind: 'run', nodes, askPerson: () => visit('person', answer) } as Host);
  await visit('finish', null);
  const edges = [...after].flatMap(([name, earlier]) =>
    earlier.filter((one) => !earlier.some((other) => after.get(other)?.includes(one))).map((one) => `${one} > ${name}`),
  );
  return { outcome, edges, called: [...after.keys()], after };
}

const plan = (orders: object[], asks: object[] = []) => ({
  risk_sentinel: { decision: { orders, asks, halts: [], decisions: [{ action: 'buy' }] } },
});
const BAD_DATA = { data_quality_gate: { outcome: 'bad_data' } };

test('the graph draws exactly the edges that the pipeline takes', async () => {
  const traces = await Promise.all([
    trace(BAD_DATA),
    trace(plan([])),
    trace({ ...plan([{}]), position_sensor: { exits: {} } }),
    trace(plan([{}], [{}]), 'approve'),
    trace(plan([{}], [{}]), 'reject'),
  ]);
  expect([...new Set(traces.flatMap(({ edges }) => edges))].sort()).toEqual(drawn.toSorted());
});

test('the three analysts all start before any has finished', async () => {
  const { after } = await trace(plan([{}]));
  for (const analyst of ['quant_analyst', 'llm_analyst', 'sector_rotation']) {
    expect(after.get(analyst)?.at(-1)).toBe('position_sensor');
  }
});

test('each gate ends the run short of the executor', async () => {
  const [badData, rejected] = [await trace(BAD_DATA), await trace(plan([]))];
  expect(badData).toMatchObject({ outcome: 'bad_data', called: ['data_quality_gate', 'guard_holdings', 'finish'] });
  expect([rejected.outcome, ...rejected.called.slice(-2)]).toEqual(['rejected', 'risk_sentinel', 'finish']);
});
