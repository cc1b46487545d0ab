import type { Intent } from '../orders/order.js';
import type { Pricing, Quote } from '../orders/pricing.js';
import type { Plugins } from '../plugins/plugin.js';
import type { RiskView } from '../portfolio/risk-view.js';
import type { TrialRole } from '../strategies/release.js';

/** Everything that a rule may look at. */
export interface RiskContext extends Pricing {
  book: RiskView;
  quote: Quote | null;
  commissionBps: number;
  strategyVersion: string;
  /** Absent for the stable version. */
  role?: TrialRole;
  /** A rebalance's buys may count on its open sales: in a plan, and on paper, where both fill at one open. */
  countsSales?: boolean;
  /** The user's own rules. */
  rules?: Plugins['rules'];
}

/** Says why an order may not go, or nothing. */
export type Check = (order: Intent, context: RiskContext) => string | undefined;

/** Says how many shares would pass and why, or nothing when the order fits. */
export type SizeLimit = (order: Intent, context: RiskContext) => { shares: number; message: string } | undefined;
