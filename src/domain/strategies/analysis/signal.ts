import { compareText } from '../../text.js';
import type { NewsItem, Signal } from './types.js';

export const NEWS_AGENT = 'llm_analyst';
export const DEBATE_AGENT = 'bull_bear_debate';

/** A signal nearer to zero than this takes no side. */
export const NEUTRAL = 0.1;

export const clamp = (value: number, low = -1, high = 1): number => Math.min(high, Math.max(low, value));

/** 0 at or below `from`, 1 at or above `to`, and a straight line between. */
export const ramp = (value: number, from: number, to: number): number => clamp((value - from) / (to - from), 0, 1);

/** Four decimals, and never the negative zero that JSON would lose. */
export const rounded = (value: number): number => Math.round(value * 1e4) / 1e4 + 0;

export const total = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0);

export const mean = (values: readonly number[]): number => (values.length === 0 ? 0 : total(values) / values.length);

/** For people: `+0.42`. */
export function signed(value: number, decimals = 2): string {
  const digits = Math.abs(value).toFixed(decimals);
  if (Number(digits) === 0) return digits;
  return `${value < 0 ? '-' : '+'}${digits}`;
}

export function abstain(agent: string, symbol: string, cause: string, method: Signal['method'] = 'rules'): Signal {
  return { agent, symbol, signal: 0, confidence: 0, abstained: true, method, reason: cause, features: {} };
}

type View = Pick<Signal, 'signal' | 'confidence' | 'reason' | 'features'>;

/** A rule's view as a signal: in range and rounded. */
export function opinion(agent: string, symbol: string, { signal, confidence, reason, features }: View): Signal {
  return {
    agent,
    symbol,
    signal: rounded(clamp(signal)),
    confidence: rounded(clamp(confidence, 0, 1)),
    abstained: false,
    method: 'rules',
    reason,
    features,
  };
}

/** Any agent that forms a view of its own, a user's included. The other two only weigh those views. */
export const isAnalyst = ({ agent }: Signal): boolean => agent !== DEBATE_AGENT && agent !== 'ensemble_voter';

export const hasView = (signal: Signal): boolean => !signal.abstained;

/** One symbol's signals in a fixed order, so that neither a text nor a float sum depends on who finished first. */
export const signalsFor = (symbol: string, signals: readonly Signal[]): Signal[] =>
  signals
    .filter((signal) => signal.symbol === symbol)
    .sort(
      (a, b) =>
        compareText(a.agent, b.agent) ||
        a.signal - b.signal ||
        a.confidence - b.confidence ||
        compareText(a.reason, b.reason),
    );

/** One symbol's headlines, in a fixed order for the same reason. */
export const newsFor = (symbol: string, news: readonly NewsItem[]): NewsItem[] =>
  news.filter((item) => item.symbol === symbol).sort((a, b) => compareText(a.id, b.id));

export const pullOf = ({ signal, confidence }: Signal): number => signal * confidence;

export const weightOf = (signals: readonly Signal[]): number => total(signals.map(({ confidence }) => confidence));

/** The confidence-weighted mean. Where the confidences sum to less than `leastWeight`, the rest counts as neutral. */
export function weightedMean(signals: readonly Signal[], leastWeight = 0): number {
  const weight = Math.max(weightOf(signals), leastWeight);
  return weight === 0 ? 0 : rounded(clamp(total(signals.map(pullOf)) / weight));
}

/** A fraction as a change, such as +1.5%. */
export const signedPercent = (fraction: number): string => `${signed(fraction * 100, 1)}%`;
