import { createRun } from '../../../src/app/runs/journal.js';
import { draftEvent } from '../../../src/domain/runs/event.js';
import type { Ports } from '../../../src/ports/index.js';
import { CONFIG } from '../../risk/fixtures.js';

export const event = (n: number, payload: object = { n }) =>
  draftEvent({ runId: 'r', projectId: 'demo', market: 'krx' }, 'test', 'NOTED', payload, String(n));
export const start = (ports: Ports, asOf = '2025-05-15', runId = 'r') =>
  createRun(ports, { runId, asOf, kind: 'run', symbols: [], order: null, config: CONFIG, path: '', prompts: {} });
