// Users build on these types, so they name no internal one, and a field is never removed or given a new meaning.

/** What was known of one symbol at the decision. It is the analyst's own copy. */
export interface AnalystInput {
  symbol: string;
  /** The trading day decided on, as YYYY-MM-DD. */
  date: string;
  /** Daily bars, oldest first, none after `date`. */
  bars: { date: string; open: number; high: number; low: number; close: number; volume: number }[];
  /** Oldest first. `publishedAt` is an ISO time, and `credibility` runs from 0 to 1. */
  headlines: { text: string; source: string | null; publishedAt: string; credibility: number }[];
}

export interface AnalystView {
  /** From -1 (sell) to 1 (buy). */
  signal: number;
  /** From 0 to 1: the weight of this vote. */
  confidence: number;
  reason: string;
}

export interface Analyst {
  name: string;
  /** Returns nothing to abstain. */
  analyze(input: AnalystInput): AnalystView | null | undefined | Promise<AnalystView | null | undefined>;
}

export interface ProposedOrder {
  readonly symbol: string;
  readonly side: 'buy' | 'sell';
  readonly quantity: number;
  /** A decimal string. */
  readonly limitPrice: string;
  readonly sector: string | null;
}

/** Money is in decimal strings. */
export interface AccountSummary {
  readonly cash: string;
  readonly equity: string;
  readonly positions: readonly Readonly<{ symbol: string; quantity: number; price: string; sector: string | null }>[];
  /** What is still unfilled, with the earlier orders of the same plan. */
  readonly openOrders: readonly ProposedOrder[];
}

export type RuleAnswer =
  | { action: 'reject'; reason: string }
  /** `shares` is the most that the order may have. */
  | { action: 'reduce'; shares: number; reason: string }
  | { action: 'ask'; reason: string };

export interface RiskRule {
  name: string;
  /** Returns nothing to let the order pass. It is called more than once for an order, and must be synchronous. */
  check(order: ProposedOrder, account: AccountSummary): RuleAnswer | null | undefined;
}

/** What a strategy knows when it decides. Prices are adjusted for the splits and dividends known by `date`. */
export interface StrategyInput<Params> {
  /** The trading day decided on, as YYYY-MM-DD. */
  date: string;
  /** Those of `params.symbols`, or else of the universe, that have enough history. */
  symbols: string[];
  /** The last `history` closes, oldest first, ending on `date`. */
  closes(symbol: string): number[];
  bars(symbol: string): AnalystInput['bars'];
  params: Params;
  /** `equity` is a decimal string. Shares that the owner bought are in neither. */
  portfolio: { equity: string; weights: Record<string, number> };
}

export interface Strategy<Params = Record<string, unknown>> {
  name: string;
  /** Defaults, which `strategy.params` in the config overrides. */
  params?: Params;
  /** The bars that it needs of each symbol; by default 253. */
  history?: number | ((params: Params) => number);
  /** Each weight is at least 0, and their sum at most 1. A symbol that is left out is sold. */
  weights(input: StrategyInput<Params>): Record<string, number>;
}
