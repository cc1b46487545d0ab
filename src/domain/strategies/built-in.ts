// These use the public contract alone, so each can be copied into a file of one's own.
import type { Strategy } from '../plugins/api.js';

export const allocation: Strategy<{ weights: Record<string, number> }> = {
  name: 'allocation',
  history: 1,
  weights: ({ params }) => params.weights,
};

function volatility(closes: number[]): number {
  const returns = closes.slice(1).map((close, day) => close / (closes[day] ?? close) - 1);
  const mean = returns.reduce((sum, one) => sum + one, 0) / returns.length;
  return Math.sqrt(returns.reduce((sum, one) => sum + (one - mean) ** 2, 0) / returns.length);
}

export const momentum: Strategy<{ top: number; lookback: number; skip: number; weigh: string; positiveOnly: boolean }> =
  {
    name: 'momentum',
    params: { top: 10, lookback: 252, skip: 21, weigh: 'equal', positiveOnly: false },
    history: ({ lookback }) => lookback + 1,
    weights({ symbols, closes, params: { top, skip, weigh, positiveOnly } }): Record<string, number> {
      const ranked = symbols.map((symbol) => {
        const prices = closes(symbol);
        const size = weigh === 'equal' ? 1 : 1 / Math.max(volatility(prices), 1e-6);
        return { symbol, size, gain: (prices.at(-1 - skip) ?? 0) / (prices[0] ?? 1) - 1 };
      });
      const best = ranked.sort((a, b) => b.gain - a.gain).slice(0, top);
      const total = best.reduce((sum, { size }) => sum + size, 0);
      const held = best.filter(({ gain }) => gain > 0 || !positiveOnly);
      return Object.fromEntries(held.map(({ symbol, size }) => [symbol, size / total]));
    },
  };

export const trend: Strategy<{ average: number; symbols?: string[] }> = {
  name: 'trend',
  params: { average: 200 },
  history: ({ average }) => average,
  weights({ symbols, closes, params }): Record<string, number> {
    const rising = symbols.filter((symbol) => {
      const prices = closes(symbol);
      return (prices.at(-1) ?? 0) > prices.reduce((sum, close) => sum + close, 0) / prices.length;
    });
    return Object.fromEntries(rising.map((symbol) => [symbol, 1 / (params.symbols ?? symbols).length]));
  },
};
