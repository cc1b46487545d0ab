import { setTimeout as sleep } from 'node:timers/promises';
import { UnavailableError } from '../domain/errors.js';
import type { Log, Ports } from '../ports/index.js';
import { homeFolder, openPorts } from './ports.js';

const PATIENCE_MS = 60_000;
const PAUSE_MS = 500;

/** A worker may start while its database restarts, as when both are on a machine that has just come up. */
export async function openPortsPatiently(log: Log, until: Promise<unknown>): Promise<Ports> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (let attempt = 1; ; attempt++) {
    try {
      return await openPorts(homeFolder(), log);
    } catch (error) {
      if (!(error instanceof UnavailableError) || Date.now() > deadlineMs) throw error;
      if (attempt === 1) log.warn({}, `${error.message} Waiting up to ${PATIENCE_MS / 1000} s for it.`);
      if (await Promise.race([sleep(PAUSE_MS, false), until.then(() => true)])) throw error;
    }
  }
}
