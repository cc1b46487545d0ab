import type { Ports } from '../../ports/index.js';
import { type Trader, traderFor } from '../trader.js';
import { endErrand } from './ending.js';
import { createRun, loadRun, type NewRun } from './journal.js';

/** Puts on record, as a run that has ended, work that a command does itself. A known id gives that run again. */
export async function openErrand(ports: Ports, errand: Omit<NewRun, 'symbols' | 'order'>): Promise<Trader> {
  await createRun(ports, { ...errand, symbols: [], order: null });
  const { run } = await loadRun(ports, errand.runId);
  await endErrand(ports, run);
  return traderFor(ports, run);
}
