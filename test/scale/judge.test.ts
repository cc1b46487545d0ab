import { expect, test } from 'vitest';
import type { EventEnvelope } from '../../src/domain/runs/event.js';
import { holdingFaults, memoryTrend, runFaults, type Started } from './judge.js';
import { limitsPassed, type Terms } from './limits.js';

const event = (event_type: string, payload: object = {}) =>
  ({ event_type, correlation_id: 'r', agent: 'desk', payload }) as EventEnvelope;
const sent = (symbol: string, quantity: number, more: object = {}) =>
  event('ORDER_SENT', { key: symbol, symbol, quantity, side: 'buy', limitPrice: '10', session: 'day1', ...more });
const fill = (symbol: string, quantity: number, more: object = {}) =>
  event('FILL_BOOKED', { key: symbol, symbol, quantity, side: 'buy', ...more });

const NODES = 'DATA_QUALITY SCAN NEWS POSITIONS QUANT LLM SECTOR MERGE DEBATE VOTE RISK EXECUTION'.split(' ');
const BODY = [
  event('RUN_STARTED'),
  ...NODES.map((node) => event(`${node}_DONE`)),
  event('ORDER_PLANNED'),
  sent('A', 1),
];
const WHOLE = [...BODY, event('RUN_ENDED', { status: 'succeeded', errors: [] })];
const failedOn = (code: string) => [...BODY, event('RUN_ENDED', { status: 'failed', errors: [{ code }] })];
const judged = (events: EventEnvelope[], run: Partial<Started> = {}) =>
  runFaults({ runId: 'r', atMostOnce: false, workflow: 'completed', ...run }, events).join();

test('the judge passes a whole run, and finds one that is lost, cut short, failed or doubled', () => {
  expect(judged(WHOLE)).toBe('');
  expect(judged([])).toContain('has no RUN_STARTED');
  expect(judged(BODY)).toContain('has no RUN_ENDED');
  expect(judged(WHOLE.filter(({ event_type }) => event_type !== 'EXECUTION_DONE'))).toContain('EXECUTION');
  expect(judged(WHOLE, { workflow: null })).toContain('workflow that is open');
  expect(judged(failedOn('store_unavailable'))).toContain('ended as');
  expect(judged([...WHOLE, event('VOTE_DONE')])).toMatch(/VOTE_DONE.* twice/);
  expect(judged([...WHOLE, sent('A', 1, { key: 'fresh' })])).toMatch(/ORDER_SENT A.* twice/);
});

test('a run may fail only on an unknown order, and only at a broker without client ids', () => {
  expect(judged(failedOn('order_unknown'), { atMostOnce: true, workflow: 'failed' })).toBe('');
  expect(judged(failedOn('order_unknown'), { workflow: 'failed' })).toContain('ended as');
  expect(judged(failedOn('failed'), { atMostOnce: true, workflow: 'failed' })).toContain('ended as');
});

const LOOSE = { capital: 1000, maxOrdersPerDay: 9, maxPositions: 9, maxOrderValue: 1, maxPosition: 1, maxSector: 1 };
const passed = (events: EventEnvelope[], terms: Partial<Terms>) =>
  limitsPassed(events, new Map(), {
    ...LOOSE,
    fillsAtNextOpen: false,
    sectors: { A: 'x', B: 'x', C: 'y' },
    closeOf: () => 20,
    ...terms,
  }).join();
const HOLDING = [sent('A', 10), fill('A', 10)];

test.each([
  ['order-value', [sent('A', 10)], 'maxOrderValue', 0.1, 0.099],
  ['orders-per-day', [sent('A', 1), sent('B', 1)], 'maxOrdersPerDay', 2, 1],
  ['position-count', [...HOLDING, sent('B', 1), sent('C', 1)], 'maxPositions', 3, 2],
  ['position-cap', [...HOLDING, sent('A', 10, { key: 'again' })], 'maxPosition', 0.3, 0.299],
  ['sector-cap', [...HOLDING, sent('C', 5), sent('B', 10)], 'maxSector', 0.3, 0.299],
  ['capital', [...HOLDING, sent('B', 5), sent('C', 10)], 'capital', 350, 349],
])('the judge allows %s to be reached, and not passed', (rule, events, name, enough, tooLittle) => {
  expect(passed(events, { [name]: enough })).toBe('');
  expect(passed(events, { [name]: tooLittle })).toContain(`${rule}:`);
});

test('the judge finds a short sale, an overfill, and room that a paper sale has not made yet', () => {
  const sale = { key: 'sale', side: 'sell', session: 'day2' };
  expect(passed([...HOLDING, sent('A', 11, sale)], {})).toContain('no-short-sale');
  expect(passed([...HOLDING, fill('A', 1)], {})).toContain('filled more than was sent');
  const swap = [...HOLDING, sent('A', 10, sale), fill('A', 10, sale), sent('B', 1, { session: 'day2' })];
  expect(passed(swap, { maxPositions: 1 })).toBe('');
  expect(passed(swap, { maxPositions: 1, fillsAtNextOpen: true })).toContain('position-count');
});

test('the judge finds shares that only the broker or only the log has', () => {
  expect(holdingFaults(HOLDING, new Map([['A', 10]]))).toEqual([]);
  expect(holdingFaults(HOLDING, new Map([['A', 20]]))).toHaveLength(1);
  expect(holdingFaults(HOLDING, new Map())).toHaveLength(1);
});

test('memory that warms up and then comes in waves is flat, and memory that climbs is not', () => {
  const samples = (mb: (step: number) => number) => Array.from({ length: 100 }, (_, step) => mb(step));
  expect(memoryTrend(samples((step) => Math.min(200 + step * 5, 300) + (step % 7) * 10)).flat).toBe(true);
  expect(memoryTrend(samples((step) => 300 + step * 2)).flat).toBe(false);
});
