import type { Change, RunLine } from '../../app/runs/inspect.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { isMaintenanceRun } from '../../domain/runs/nodes.js';
import { shorten } from '../../domain/text.js';
import { type Pen, table } from '../terminal.js';

export function renderRuns(pen: Pen, runs: RunLine[]): string {
  if (runs.length === 0) return pen('No runs yet. Start one with "bullpen run".');
  const stateOf = ({ kind, outcome, status }: RunLine): string => (isMaintenanceRun(kind) ? kind : (outcome ?? status));
  const rows = runs.map((run) => [run.runId, run.asOf, stateOf(run), run.invented ? 'invented' : '']);
  return table(pen, ['Run', 'As of', 'State', runs.some(({ invented }) => invented) ? 'Data' : ''], rows);
}

export function renderEvents(pen: Pen, events: EventEnvelope[]): string {
  const rows = events.map(({ ts, event_type, agent, payload }) => [
    ts.replace(/\.\d+/, ''),
    event_type,
    agent,
    String(payload.symbol ?? ''),
  ]);
  return table(pen, ['Time', 'Event', 'Agent', 'Symbol'], rows);
}

/** Values are cut to keep a change on one line; `--json` has them whole. */
function changeLine(pen: Pen, { path, change, before, after }: Change): string {
  const room = Math.max(24, Math.min(pen.width, 200) - `~ ${path}: `.length);
  const brief = (value: unknown, length: number): string => shorten(JSON.stringify(value), length);
  if (change === 'added') return pen(`+ ${path}: ${brief(after, room)}`, 'green');
  if (change === 'removed') return pen(`- ${path}: ${brief(before, room)}`, 'red');
  const half = Math.floor((room - ' → '.length) / 2);
  return pen(`~ ${path}: ${brief(before, half)} → ${brief(after, half)}`, 'yellow');
}

export const renderChanges = (pen: Pen, changes: Change[]): string =>
  changes.map((change) => changeLine(pen, change)).join('\n') || 'No difference.';

/** The pipeline as a Mermaid flowchart. A test holds its edges to the order in which the pipeline calls its nodes. */
export const PIPELINE_GRAPH = `flowchart TD
  data_quality_gate -->|errors| guard_holdings --> finish([end])
  data_quality_gate -->|usable| volume_scanner --> news_collector --> position_sensor
  position_sensor -->|stops| protective_exits --> risk_sentinel
  position_sensor --> quant_analyst --> analysis_merge
  position_sensor --> llm_analyst --> analysis_merge
  position_sensor --> sector_rotation --> analysis_merge
  analysis_merge --> bull_bear_debate --> ensemble_voter --> risk_sentinel
  risk_sentinel -->|not approved| finish
  risk_sentinel -->|escalated| person{{a person}}
  person -->|declined or expired| finish
  person -->|approved| trade_executor
  risk_sentinel -->|approved| trade_executor --> finish`;
