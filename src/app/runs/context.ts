import { onPaper } from '../../domain/config.js';
import type { Snapshot } from '../../domain/data/types.js';
import { type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { failInvariant } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Market } from '../../domain/markets/types.js';
import type { Order } from '../../domain/orders/order.js';
import { clockAt } from '../../domain/orders/timing.js';
import type { Plugins } from '../../domain/plugins/plugin.js';
import type { RiskView } from '../../domain/portfolio/risk-view.js';
import type { Valuation } from '../../domain/portfolio/valuation.js';
import { type RunRecord, refuseFork } from '../../domain/runs/record.js';
import type { PipelineState, Update } from '../../domain/runs/state.js';
import type { Broker } from '../../ports/broker.js';
import type { Ports } from '../../ports/index.js';
import type { RecordedCall } from '../../ports/models.js';

/** The broker, market and clock that one run trades with. */
export interface RunContext {
  ports: Ports;
  run: RunRecord;
  market: Market;
  broker: Broker;
  /** Nothing later than this may shape the run's decisions. */
  decisionMs(): number;
  /** The account's time. A simulated one lives wholly at the close of `asOf`. */
  nowMs(): number;
  simulation?: Simulation;
}

/** An account as a run finds it. */
export interface Sensed extends Pick<Valuation, 'account' | 'unprotected'> {
  book: RiskView;
}

/** A backtest's account. Nothing can crash or disagree there, so it follows no order and reconciles nothing. */
export interface Simulation {
  value(ctx: RunContext, snapshot: Snapshot): Sensed;
  send(ctx: RunContext, planned: Order[], rules: Plugins['rules']): Order[];
}

export function contextFor(ports: Ports, run: RunRecord): RunContext {
  refuseFork(run);
  const market = marketOf(run.config);
  const closeMs = (): number => market.calendar.closeMs(run.asOf);
  const decisionMs = (): number => run.decisionMs ?? closeMs();
  // An analysis asks a broker for nothing but prices, and must need no keys.
  const broker = ports.brokerFor(run.kind === 'analyze' ? onPaper(run.config) : run.config, closeMs);
  return { ports, run, market, broker, decisionMs, nowMs: broker.simulated ? closeMs : ports.nowMs };
}

/** The trading day that the run's orders are for. On paper in the present, an open that has passed cannot be had. */
export function sessionOf({ ports, run, market: { calendar } }: RunContext): IsoDate {
  if (run.session !== undefined) return run.session.date;
  if (run.decisionMs === undefined) return calendar.next(run.asOf);
  const { isOpen, session } = clockAt(calendar, Math.max(run.decisionMs, ports.nowMs()));
  return isOpen ? calendar.next(session) : session;
}

export interface NodeContext extends RunContext {
  recorded?: RecordedCall;
  state: PipelineState;
  /** Aborts when the host gives this attempt up. */
  signal?: AbortSignal;
}

/** Loads through ports, calls the domain, and returns what it adds to the state. Its host records that. */
export type Node = (context: NodeContext) => Promise<Update>;

export const snapshotOf = ({ ports, state }: NodeContext): Promise<Snapshot> =>
  ports.store.snapshots.get(state.snapshot ?? failInvariant('the run has no snapshot'));

const FIRST_LOOK_MS = 30 * MINUTE_MS;

/** What is dated by when it was first seen, a run in the present sees first itself, a moment after it has begun. */
export const knownByMs = ({ run, decisionMs }: RunContext): number =>
  decisionMs() + (run.decisionMs === undefined ? 0 : FIRST_LOOK_MS);

export const riskViewIn = ({ state }: NodeContext): RiskView => state.book ?? failInvariant('the account was not read');
