import { draftEvent, type EventDraft, type EventScope } from '../../domain/run/event.js';
import type { StageName } from '../../domain/run/nodes.js';
import type { Update } from '../../domain/run/state.js';

const TYPES: Record<StageName, string> = {
  data_quality_gate: 'DATA_QUALITY_DONE',
  volume_scanner: 'SCAN_DONE',
  news_collector: 'NEWS_DONE',
  position_sensor: 'POSITIONS_DONE',
  quant_analyst: 'QUANT_DONE',
  llm_analyst: 'LLM_DONE',
  sector_rotation: 'SECTOR_DONE',
  analysis_merge: 'MERGE_DONE',
  bull_bear_debate: 'DEBATE_DONE',
  ensemble_voter: 'VOTE_DONE',
  risk_sentinel: 'RISK_DONE',
  trade_executor: 'EXECUTION_DONE',
  protective_exits: 'EXITS_DONE',
  guard_holdings: 'GUARD_DONE',
};

export const isNodeEvent = (type: string): boolean => Object.values(TYPES).includes(type);

/** A node that gives signals has an event for each symbol. Any other has one, holding what it added, as has the vote. */
export function nodeEvents(scope: EventScope, name: StageName, update: Update): EventDraft[] {
  const { signals = [], universe: _, ...rest } = update;
  if (name === 'ensemble_voter') return [draftEvent(scope, name, TYPES[name], { ...rest, signals })];
  if (signals.length === 0) return [draftEvent(scope, name, TYPES[name], rest)];
  return signals.map(({ agent, features, ...signal }) => {
    const detail = agent === name ? signal.symbol : `${agent}:${signal.symbol}`;
    return draftEvent(scope, agent, TYPES[name], { ...signal, feature_vector: features }, detail);
  });
}
