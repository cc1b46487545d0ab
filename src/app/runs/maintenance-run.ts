import type { Ports } from '../../ports/index.js';
import { contextFor, type RunContext } from './context.js';
import { endMaintenanceRun } from './ending.js';
import { createRun, loadRun, type NewRun } from './journal.js';

/** Puts on record, as a run that has ended, work that a command does itself. A known id gives that run again. */
export async function openMaintenanceRun(
  ports: Ports,
  maintenance: Omit<NewRun, 'symbols' | 'order'>,
): Promise<RunContext> {
  await createRun(ports, { ...maintenance, symbols: [], order: null });
  const { run } = await loadRun(ports, maintenance.runId);
  await endMaintenanceRun(ports, run);
  return contextFor(ports, run);
}
