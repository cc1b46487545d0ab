import { percentile } from '../../bench/support.js';
import type { EventEnvelope } from '../../src/domain/runs/event.js';
import { repeats } from '../chaos/judge.js';

export interface Started {
  runId: string;
  /** At a broker without client ids, an order that a crash leaves in doubt fails its run and goes to a person. */
  atMostOnce: boolean;
  /** How Temporal says that its workflow closed. */
  workflow: string | null;
}

const NODES = 'DATA_QUALITY SCAN NEWS POSITIONS QUANT LLM SECTOR MERGE DEBATE VOTE RISK'.split(' ');
const EXPECTED = ['RUN_STARTED', ...NODES.map((node) => `${node}_DONE`), 'RUN_ENDED'];

/** Whether a run's only error is an order that it put to a person. */
export function endedInDoubt(events: EventEnvelope[]) {
  const errors = events.find(({ event_type }) => event_type === 'RUN_ENDED')?.payload.errors as { code: string }[];
  return errors?.length > 0 && errors.every(({ code }) => code === 'order_unknown');
}

/** What is wrong with one run, given its events. */
export function runFaults({ runId, atMostOnce, workflow }: Started, events: EventEnvelope[]) {
  const types = events.map(({ event_type }) => event_type);
  const expected = [...EXPECTED, ...(types.includes('ORDER_PLANNED') ? ['(EXECUTION|EXITS)_DONE'] : [])];
  const missing = expected.filter((wanted) => !types.some((type) => type.match(`^${wanted}$`)));
  const once = events
    .filter(({ event_type }) => /^RUN_|_DONE$|^ORDER_SENT$/.test(event_type))
    .map(({ event_type, agent, payload }) => `${event_type} ${payload.symbol ?? ''} by ${agent}`);
  const end = events.find(({ event_type }) => event_type === 'RUN_ENDED')?.payload;
  const excused = atMostOnce && endedInDoubt(events);
  return [
    ...missing.map((type) => `has no ${type}`),
    ...repeats(once).map((what) => `has ${what} twice`),
    ...(end === undefined || end.status === 'succeeded' || excused ? [] : [`ended as ${JSON.stringify(end)}`]),
    ...(workflow === (excused ? 'failed' : 'completed') ? [] : [`has a workflow that is ${workflow ?? 'open'}`]),
  ].map((what) => `run ${runId} ${what}`);
}

/** The shares that one account's fills add up to, against what its broker holds. */
export function holdingFaults(events: EventEnvelope[], atBroker: Map<string, number>) {
  const left = new Map(atBroker);
  for (const { payload } of events.filter(({ event_type }) => event_type === 'FILL_BOOKED')) {
    const { symbol, side, quantity } = payload as { symbol: string; side: string; quantity: number };
    left.set(symbol, (left.get(symbol) ?? 0) - (side === 'buy' ? quantity : -quantity));
  }
  return [...left].flatMap(([symbol, more]) =>
    more === 0 ? [] : `the broker has ${more} more ${symbol} than the log`,
  );
}

/** A heap grows and is collected in waves, so medians are compared, with room for a wave. */
const FLAT = 1.15;

/** Resident sizes at even steps of the work: the second quarter's against the last's. The first is warm-up. */
export function memoryTrend(samplesMb: number[]) {
  const quarters = [0, 1, 2, 3].map((nth) => {
    const [from, to] = [nth, nth + 1].map((edge) => (edge * samplesMb.length) / 4);
    return percentile(samplesMb.slice(Math.floor(from), Math.ceil(to)), 0.5);
  });
  return { quarters, peak: Math.max(...samplesMb), flat: quarters[3] <= quarters[1] * FLAT };
}
