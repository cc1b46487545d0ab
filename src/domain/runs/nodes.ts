export const NODE_NAMES = [
  'data_quality_gate',
  'volume_scanner',
  'news_collector',
  'position_sensor',
  'quant_analyst',
  'llm_analyst',
  'sector_rotation',
  'analysis_merge',
  'bull_bear_debate',
  'ensemble_voter',
  'risk_sentinel',
  'trade_executor',
] as const;
export type NodeName = (typeof NODE_NAMES)[number];

/** For the 95th percentile. Only `llm_analyst` and `bull_bear_debate` (for one round) allow for a model. */
export const NODE_TARGETS_MS: Record<NodeName, number> = {
  data_quality_gate: 1000,
  volume_scanner: 300,
  news_collector: 2000,
  position_sensor: 1000,
  quant_analyst: 300,
  llm_analyst: 8000,
  sector_rotation: 300,
  analysis_merge: 50,
  bull_bear_debate: 8000,
  ensemble_voter: 50,
  risk_sentinel: 100,
  trade_executor: 1000,
};

const ANALYST_NODES: readonly NodeName[] = ['quant_analyst', 'llm_analyst', 'sector_rotation'];

/** A node's place in the pipeline. The analysts work side by side, so they share one. */
export const placeOf = (node: NodeName): number =>
  NODE_NAMES.indexOf(ANALYST_NODES.includes(node) ? 'quant_analyst' : node);

/** The nodes, and the two steps beside them that keep holdings safe. */
export const STAGE_NAMES = [...NODE_NAMES, 'protective_exits', 'guard_holdings'] as const;
export type StageName = (typeof STAGE_NAMES)[number];

/** The last three are errands: a command or the guard does them itself, and the run is only their record. */
export const RUN_KINDS = ['run', 'analyze', 'order', 'fork', 'flatten', 'reconcile', 'guard'] as const;
export type RunKind = (typeof RUN_KINDS)[number];

export const isMaintenanceRun = (kind: RunKind): boolean =>
  kind === 'flatten' || kind === 'reconcile' || kind === 'guard';

export const isNodeName = (name: string): name is NodeName => (NODE_NAMES as readonly string[]).includes(name);

/** The nodes that a run passes through when no gate ends it. */
export function nodesOf(kind: RunKind): NodeName[] {
  if (isMaintenanceRun(kind)) return [];
  if (kind === 'order') return ['data_quality_gate', 'position_sensor', 'risk_sentinel', 'trade_executor'];
  return NODE_NAMES.filter((name) => kind === 'run' || name !== 'trade_executor');
}
