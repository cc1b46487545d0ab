import { mean, NEUTRAL } from '../domain/analysis/signal.js';
import type { Skill } from '../domain/backtest.js';
import { compareText } from '../domain/text.js';
import type { Prices } from './prices.js';
import type { Trace } from './trace.js';

/** Centred on zero. Equal values share their mean rank. */
function ranks(values: number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  const rankOf = new Map<number, number>();
  for (let start = 0, end = 1; start < sorted.length; start = end++) {
    while (sorted[end] === sorted[start]) end++;
    rankOf.set(sorted[start] ?? 0, (start + end - sorted.length) / 2);
  }
  return values.map((value) => rankOf.get(value) ?? 0);
}

function spearman(first: number[], second: number[]): number | null {
  const [a, b] = [ranks(first), ranks(second)];
  const dot = (x: number[], y: number[]): number => x.reduce((total, value, at) => total + value * (y[at] ?? 0), 0);
  const scale = Math.sqrt(dot(a, a) * dot(b, b));
  return scale > 0 ? dot(a, b) / scale : null;
}

interface Scored {
  signal: number;
  outcome: number;
}

function skillOf(agent: string, scored: Scored[]): Skill {
  const sided = scored.filter(({ signal }) => Math.abs(signal) >= NEUTRAL);
  const share = (isRight: (view: Scored) => boolean): number | null =>
    sided.length === 0 ? null : mean(sided.map((view) => Number(isRight(view))));
  return {
    agent,
    views: scored.length,
    hitRate: share(({ signal, outcome }) => signal * outcome > 0),
    alwaysUpRate: share(({ outcome }) => outcome > 0),
    informationCoefficient: spearman(
      scored.map(({ signal }) => signal),
      scored.map(({ outcome }) => outcome),
    ),
  };
}

/** Each view against what could be had from it: the return from the next open to the close `horizon` days on. */
export function skillsOf(views: Trace['views'], prices: Map<string, Prices>, horizon: number): Skill[] {
  const byAgent = new Map<string, Scored[]>();
  for (const { day, agent, symbol, signal } of views) {
    const stock = prices.get(symbol);
    const outcome = (stock?.closes[day + horizon] ?? Number.NaN) / (stock?.opens[day + 1] ?? Number.NaN) - 1;
    if (Number.isNaN(outcome)) continue;
    if (!byAgent.has(agent)) byAgent.set(agent, []);
    byAgent.get(agent)?.push({ signal, outcome });
  }
  return [...byAgent].sort(([a], [b]) => compareText(a, b)).map(([agent, scored]) => skillOf(agent, scored));
}
