export const ORDER_STATUSES = [
  'planned',
  'denied',
  'sent',
  'working',
  'filled',
  'cancelled',
  'expired',
  'rejected',
  'unknown',
] as const;
export type OrderStatus = (typeof ORDER_STATUSES)[number];

const AT_BROKER = ['working', 'filled', 'cancelled', 'expired', 'rejected'] as const;
export type BrokerStatus = (typeof AT_BROKER)[number];

/** `denied` is our refusal and `rejected` the broker's. Nothing leads back to `planned`, so nothing is claimed twice. */
const NEXT: Record<OrderStatus, readonly OrderStatus[]> = {
  planned: ['denied', 'sent'],
  sent: [...AT_BROKER, 'unknown'],
  unknown: AT_BROKER,
  working: AT_BROKER,
  cancelled: ['filled'], // A fill can overtake its cancel.
  expired: ['filled'],
  filled: [],
  rejected: [],
  denied: [],
};

export const canBecome = (from: OrderStatus, to: OrderStatus): boolean => NEXT[from].includes(to);

/** Claimed and not ended: the broker has it, or may have. */
export const isInFlight = (status: OrderStatus): boolean =>
  status === 'sent' || status === 'working' || status === 'unknown';

/** We have sent the order, and the broker has not acknowledged it. */
export const isUnacknowledged = (status: OrderStatus): boolean => status === 'sent' || status === 'unknown';

export const isEnded = (status: OrderStatus): boolean => status !== 'planned' && !isInFlight(status);
