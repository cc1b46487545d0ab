import type { RunKind, StageName } from '../domain/runs/nodes.js';
import type { Answer, Outcome, Update } from '../domain/runs/state.js';

/** What the pipeline needs of whatever runs it: Temporal for trading, or a plain loop. */
export interface Host {
  kind: RunKind;
  /** A node reads the run's state from its host, and returns what it adds. */
  nodes: Record<StageName, () => Promise<Update>>;
  askPerson(): Promise<Answer['decision']>;
}

export async function runPipeline({ kind, nodes, askPerson }: Host): Promise<Outcome> {
  const gate = await nodes.data_quality_gate();
  if (gate.outcome === 'bad_data' && kind === 'run') await nodes.guard_holdings();
  if (gate.outcome) return gate.outcome;

  if (kind !== 'order') {
    await nodes.volume_scanner();
    await nodes.news_collector();
  }
  const { exits } = await nodes.position_sensor();

  const think = async (): Promise<void> => {
    await Promise.all([nodes.quant_analyst(), nodes.llm_analyst(), nodes.sector_rotation()]);
    await nodes.analysis_merge();
    await nodes.bull_bear_debate();
    await nodes.ensemble_voter();
  };
  const [exited] = await beside(
    exits && kind === 'run' ? nodes.protective_exits() : undefined, // A stop waits for no model and no person.
    kind === 'order' ? undefined : think(),
  );

  const { decision: plan } = await nodes.risk_sentinel();
  if (kind === 'analyze') return 'analysed';
  if (!plan?.orders.length) {
    if (plan?.halts.length) return 'halted';
    if (exited?.claimed?.length) return 'executed';
    return exits || plan?.decisions.some(({ action }) => action !== 'hold') ? 'rejected' : 'held';
  }

  const answer = plan.asks.length > 0 ? await askPerson() : 'approve';
  if (answer !== 'approve') return answer === 'reject' ? 'declined' : 'expired';
  return (await nodes.trade_executor()).outcome ?? 'executed';
}

/** Like `Promise.all`, but a failure of one waits for the other to finish. */
async function beside<A, B>(a: A, b: B): Promise<[Awaited<A>, Awaited<B>]> {
  await Promise.allSettled([a, b]);
  return [await a, await b];
}
