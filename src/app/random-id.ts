import { randomBytes } from 'node:crypto';

/** Hex digits, to name what is new each time it is asked for. Never for an order's key. */
export const randomId = (bytes = 4): string => randomBytes(bytes).toString('hex');
