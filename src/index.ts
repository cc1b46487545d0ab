// The library's whole surface. It imports no code, so a plug-in that uses it loads nothing else of Bullpen.
import type { Analyst, RiskRule, Strategy } from './domain/plugins/api.js';

export type {
  AccountSummary,
  Analyst,
  AnalystInput,
  AnalystView,
  ProposedOrder,
  RiskRule,
  RuleAnswer,
  Strategy,
  StrategyInput,
} from './domain/plugins/api.js';

/** Gives an analyst its types, and returns it unchanged. Make it the default export of a file listed in `plugins`. */
export const defineAnalyst = (analyst: Analyst): Analyst => analyst;

/** Gives a risk rule its types, and returns it unchanged. Make it the default export of a file listed in `plugins`. */
export const defineRiskRule = (rule: RiskRule): RiskRule => rule;

/** Gives a strategy its types, and returns it unchanged. Make it the default export of the file in `strategy.use`. */
export const defineStrategy = <Params>(strategy: Strategy<Params>): Strategy<Params> => strategy;
