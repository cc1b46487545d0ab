import { worth } from '../portfolio/account.js';
import type { PipelineState } from '../runs/state.js';

export const ADVICE = ['buy', 'add', 'hold', 'wait', 'trim', 'sell', 'avoid'] as const;
export type Advice = (typeof ADVICE)[number];

/** The share of equity in a symbol, whoever bought it. */
export function weightOf(symbol: string, { book }: Pick<PipelineState, 'book'>): number {
  const held = book?.holdings.filter((one) => one.symbol === symbol) ?? [];
  return held.reduce((total, one) => total + worth(one).toNumber(), 0) / Number(book?.equity) || 0;
}

/** These speak against the stock, where the other rules speak of the account's room. */
const OBJECTIONS = ['model-veto', 'restricted', 'not-a-member'];

/**
 * What a person should do about a symbol. It differs from the decision where Bullpen cannot act: it sells none of the
 * owner's shares, and has nothing to sell of a stock that is best avoided.
 */
export function adviceOn(symbol: string, state: PipelineState): Advice | undefined {
  const { proposals, exits, decision, config } = state;
  const exit = exits?.orders.find((order) => order.symbol === symbol);
  if (exit) return exit.target === 0 ? 'sell' : 'trim';
  const proposal = proposals.find((one) => one.symbol === symbol);
  if (proposal === undefined) return undefined;
  const { action, score, target, withheld, confidence } = proposal;
  const weight = weightOf(symbol, state);
  const rules = decision?.decisions.find((one) => one.symbol === symbol)?.reasons.map(({ rule }) => rule) ?? [];
  if (action === 'sell') return target === 0 ? 'sell' : 'trim';
  const isVoted = config.strategy === undefined || config.strategy.use === 'team' || score !== 0;
  if (isVoted && score <= config.vote.sellBelow && confidence > 0) return weight > 0 ? 'sell' : 'avoid';
  if (withheld?.cause === 'stay-out' || rules.some((rule) => OBJECTIONS.includes(rule)))
    return weight > 0 ? 'hold' : 'avoid';
  if (weight > 0) return action === 'buy' && weight < config.risk.maxPosition ? 'add' : 'hold';
  if (withheld || rules.includes('review-failed')) return 'wait';
  return action === 'buy' ? 'buy' : 'hold';
}

export function adviceIn(state: PipelineState): Record<string, Advice> {
  const symbols = [...(state.exits?.orders ?? []), ...state.proposals].map(({ symbol }) => symbol);
  return Object.fromEntries(symbols.map((symbol) => [symbol, adviceOn(symbol, state) ?? 'hold']));
}
