import { UnavailableError } from '../../domain/errors.js';
import type { Ports } from '../../ports/index.js';

export const NO_REDIS = 'A real broker needs Redis. Install redis-server or micromamba, or set REDIS_URL.';

/**
 * Whether either copy of the kill switch is set. Analysis goes on without Redis; a sender `must-know`, and fails
 * while Redis is unreachable.
 */
export async function isKilled({ store, bus }: Ports, need?: 'must-know'): Promise<boolean> {
  if ((await store.kill.get()) !== null) return true;
  try {
    return (await bus?.isKilled()) ?? false;
  } catch (error) {
    if (need === undefined && error instanceof UnavailableError) return false;
    throw error;
  }
}
