// Every backtest and trial is a try, and the best of many looks good by chance. So a project's tries are counted.
import { timeWeighted } from '../../domain/backtest.js';
import type { IsoDate } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import type { Ports } from '../../ports/index.js';
import { returnsOf } from '../backtest/metrics.js';
import type { Terms } from '../backtest/terms.js';
import { hashOfBars } from '../backtest/tested.js';
import type { Trace } from '../backtest/trace.js';
import { backdropOf, excessOf } from './excess.js';

interface Try {
  idea: string;
  /** A folder that has gained a day is still the same data, and so is a copy of it elsewhere. */
  place: string;
  bars: string;
  from: IsoDate;
  to: IsoDate;
  sharpe: number;
}

export function scoreOf(terms: Terms, { days }: Trace): number {
  const dates = days.map(({ date }) => date);
  return excessOf(returnsOf(timeWeighted(days)), backdropOf(terms, dates)).sharpe;
}

/** Records these tries, and gives the Sharpe ratio of each that the project has made on this data and these days. */
export function countTries(ports: Ports, terms: Terms, scores: [idea: string, sharpe: number][]): Promise<number[]> {
  const { project, market, data } = terms.settings.config;
  const { from, to, histories } = terms;
  const place = digestOf([data.source, data.path, data.seed], 8);
  const leader = histories.get(terms.catalog.benchmark ?? terms.stocks[0] ?? '');
  const bars = leader ? hashOfBars(leader) : place;
  const isSameData = (one: Try): boolean => one.place === place || one.bars === bars;
  const added = new Map(scores.map(([idea, sharpe]) => [idea, { idea, place, bars, from, to, sharpe }]));
  return ports.store.documents.transact(async ({ get, set }) => {
    const key = `tries:${project}/${market}`;
    const earlier = ((await get<Try[]>(key)) ?? []).filter((one) => !(added.has(one.idea) && isSameData(one)));
    const all = [...earlier, ...added.values()];
    await set(key, all);
    return all.filter((one) => isSameData(one) && one.from < to && one.to > from).map(({ sharpe }) => sharpe);
  });
}
