import type { Order } from '../../domain/orders/order.js';
import type { Kill } from '../../ports/store.js';

const HEAD_START_MS = 5000;

/**
 * How much longer a worker leaves a resting order to the command that tripped the switch. If both cancelled each one,
 * they would use up the broker's rate limit before the last was cancelled or any confirmed.
 */
export function headStartMs(kill: Kill | null, order: Order | undefined, nowMs: number): number {
  if (kill === null || !order?.watched || order.status !== 'working' || order.purpose === 'flatten') return 0;
  const ageMs = nowMs - kill.atMs;
  // A kill from the future comes from a machine with another clock, and must not hold a cancel back.
  return ageMs < 0 ? 0 : Math.max(HEAD_START_MS - ageMs, 0);
}
