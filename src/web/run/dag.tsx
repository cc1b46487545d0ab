import type { VNode } from 'preact';
import type { NodeName } from '../../domain/runs/nodes.js';
import type { RunView } from '../../domain/runs/view.js';
import type { Tone } from '../ui/parts.js';

type Stop = NodeName | 'person';

export const LABELS: Record<Stop, string> = {
  data_quality_gate: 'Data',
  volume_scanner: 'Scan',
  news_collector: 'News',
  position_sensor: 'Positions',
  quant_analyst: 'Quant',
  llm_analyst: 'Analysts',
  sector_rotation: 'Sector',
  analysis_merge: 'Merge',
  bull_bear_debate: 'Debate',
  ensemble_voter: 'Vote',
  risk_sentinel: 'Risk',
  person: 'Approval',
  trade_executor: 'Orders',
};

/** The stops of one step work side by side. */
const STAGES: Record<string, Stop[][]> = {
  Sense: [['data_quality_gate'], ['volume_scanner'], ['news_collector'], ['position_sensor']],
  Think: [
    ['quant_analyst', 'llm_analyst', 'sector_rotation'],
    ['analysis_merge'],
    ['bull_bear_debate'],
    ['ensemble_voter'],
  ],
  Act: [['risk_sentinel'], ['person'], ['trade_executor']],
};

const STEPS = Object.values(STAGES).flat();
const MANUAL_ORDER: Stop[] = ['data_quality_gate', 'position_sensor', 'risk_sentinel', 'person', 'trade_executor'];

/** A fork keeps its run's data and never orders, so it starts at neither end. */
export const FORKABLE = STEPS.slice(1, -2).flat();

type Light = [tone: Tone, text: string];

export const isLive = ({ status }: RunView): boolean => !['succeeded', 'failed', 'cancelled'].includes(status);

function personLight(run: RunView): Light {
  const { approval, answer } = run;
  if (approval === null) return ['quiet', isLive(run) ? 'if needed' : 'not asked'];
  if (answer === null) return ['warn', isLive(run) ? 'waiting' : 'unanswered'];
  if (answer.decision === 'approve') return ['good', 'approved'];
  return ['bad', answer.decision === 'reject' ? 'rejected' : 'expired'];
}

function lightOf(stop: Stop, run: RunView): Light {
  const msOf = (name: Stop): number | undefined => run.nodes.find((node) => node.name === name)?.ms;
  const isPlanned = (name: Stop): boolean =>
    run.kind === 'order' ? MANUAL_ORDER.includes(name) : run.kind === 'run' || name !== 'trade_executor';
  const isDue = (name: Stop): boolean => name !== 'person' && isPlanned(name) && msOf(name) === undefined;
  const ms = msOf(stop);
  if (stop === 'person') return personLight(run);
  if (ms !== undefined) return ['good', ms < 1000 ? `✓ ${Math.round(ms)} ms` : `✓ ${(ms / 1000).toFixed(1)} s`];
  // Exits go out by themselves, whatever becomes of the plan.
  const exits = stop === 'trade_executor' && !isLive(run) ? run.orders.filter(({ side }) => side === 'sell') : [];
  if (exits.some(({ filledQuantity }) => filledQuantity > 0)) return ['good', 'an exit sold'];
  if (exits.some(({ purpose }) => purpose === 'exit')) return ['warn', 'exit tried'];
  if (!isLive(run) || !isPlanned(stop)) return ['quiet', 'not run'];
  if (run.pausedBefore === stop) return ['warn', 'paused'];
  const isNext = STEPS.find((step) => step.some(isDue))?.includes(stop);
  return isNext && run.status !== 'awaiting_human' ? ['live', 'running'] : ['quiet', 'to come'];
}

function Node({ stop, run }: { stop: Stop; run: RunView }): VNode {
  const [tone, text] = lightOf(stop, run);
  return (
    <div class={`node ${tone}`} title={stop}>
      <strong>{LABELS[stop]}</strong>
      <small>{text}</small>
    </div>
  );
}

export const Dag = ({ run }: { run: RunView }): VNode => (
  <section class="panel dag" aria-label="Pipeline">
    {Object.entries(STAGES).map(([name, steps]) => (
      <div key={name} class="stage">
        <h2>{name}</h2>
        <ol class="steps">
          {steps.map((step) => (
            <li key={step[0]} class="step">
              {step.map((stop) => (
                <Node key={stop} stop={stop} run={run} />
              ))}
            </li>
          ))}
        </ol>
      </div>
    ))}
  </section>
);
