import { countThrough, sliceSeries } from '../../domain/data/series.js';
import type { History } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import { canonicalJson, digestOf } from '../../domain/digest.js';
import { marketOf } from '../../domain/markets/index.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { PipelineState } from '../../domain/runs/state.js';
import { signed } from '../../domain/strategies/analysis/signal.js';
import type { Signal } from '../../domain/strategies/analysis/types.js';
import { realmOf } from '../../domain/team/memory.js';
import { compareText } from '../../domain/text.js';
import type { Ports, Settings } from '../../ports/index.js';
import { type HistoryHooks, type HistoryPlan, runDay, runHistory, tradingDaysIn, type World, worldOf } from './host.js';
import { type FrozenMarket, marketFrom } from './market.js';
import type { Trace } from './trace.js';

interface Leak {
  date: IsoDate;
  /** An analyst, or the node that decided. */
  agent: string;
  symbol: string;
  /** What it said with all the data, and with none after `date`. Null where it said nothing. */
  withFuture: unknown;
  withoutFuture: unknown;
}

interface Lookahead {
  checked: IsoDate[];
  /** By day, and within a day in the pipeline's order, so the first is nearest to the cause. */
  differences: Leak[];
}

const SAMPLES = 20;

/** The data as it stood at the close of the run's day. */
async function truncated(
  { source, histories, rates }: FrozenMarket,
  { asOf, config }: RunRecord,
): Promise<FrozenMarket> {
  const closeMs = marketOf(config).calendar.closeMs(asOf);
  const known = <T extends { date: IsoDate }>(items: T[] = []): T[] => items.filter(({ date }) => date <= asOf);
  const cut = (history: History): History => {
    if ('error' in history) return history;
    const series = sliceSeries(history.series, 0, countThrough(history.series, asOf));
    const { splits, dividends, actions } = history;
    return { ...history, series, splits: known(splits), dividends: known(dividends), actions: known(actions) };
  };
  const bars = new Map([...histories].map(([symbol, history]) => [symbol, cut(history)]));
  return marketFrom({ ...(await source.catalog()), latest: asOf }, bars, known(rates), {
    news: (symbols, fromMs, toMs) => source.news(symbols, fromMs, Math.min(toMs, closeMs)),
    earnings: async (symbol) => ((await source.earnings?.(symbol)) ?? []).filter(({ knownMs }) => knownMs <= closeMs),
    filings: async (symbol) => (await source.filings(symbol)).filter(({ knownMs }) => knownMs <= closeMs),
  });
}

/** A world on `fresh`, with the account and the memories that `world` has before `run`, and no later data. */
async function withoutFuture(fresh: Ports, { ports, data, simulation }: World, run: RunRecord): Promise<World> {
  for (const memory of await ports.store.memories.list(realmOf(run.config)))
    await fresh.store.memories.add([{ memory, event: draftEvent(run, 'memory', 'EPISODE_KEPT', {}, memory.id) }]);
  const { source, path } = run.config.data;
  const plugins = (source === 'files' && path !== null && fresh.plugins.blindTo?.(path)) || fresh.plugins;
  const blind = worldOf({ ...fresh, plugins }, await truncated(data, run));
  Object.assign(blind.simulation, { account: simulation.account, orders: simulation.orders });
  return blind;
}

/** All that a day said, by who said it and of which symbol. */
function sayings(state: PipelineState): Map<string, { agent: string; symbol: string; said: unknown }> {
  const by = (agent: string, items: { symbol: string }[] = []): { agent: string; symbol: string; said: unknown }[] =>
    items.map((said) => ({ agent, symbol: said.symbol, said }));
  const all = [
    ...by('data_quality_gate', state.excluded),
    ...by('volume_scanner', state.scan),
    ...by('position_sensor', state.exits?.decisions),
    ...state.signals.flatMap((signal) => by(signal.agent, [signal])),
    ...by('ensemble_voter', state.proposals),
    ...by('risk_sentinel', state.decision?.decisions),
    ...by('trade_executor', state.decision?.orders),
  ];
  return new Map(all.map((entry) => [`${entry.agent} ${entry.symbol}`, entry]));
}

function differencesOn(date: IsoDate, full: PipelineState, blind: PipelineState): Leak[] {
  const [seeing, unseeing] = [sayings(full), sayings(blind)];
  return [...new Map([...seeing, ...unseeing])].flatMap(([key, { agent, symbol }]) => {
    const [withFuture, withoutFuture] = [seeing.get(key)?.said ?? null, unseeing.get(key)?.said ?? null];
    const same = canonicalJson(withFuture) === canonicalJson(withoutFuture);
    return same ? [] : [{ date, agent, symbol, withFuture, withoutFuture }];
  });
}

function told(said: unknown): string {
  if (said === null) return 'nothing';
  const { signal, abstained, reason } = said as Partial<Signal>;
  return signal === undefined ? canonicalJson(said) : `${abstained ? 'an abstention' : signed(signal, 4)} (${reason})`;
}

export const describeLeak = ({ date, agent, symbol, withFuture, withoutFuture }: Leak): string =>
  `${date}, ${agent} on ${symbol}: ${told(withFuture)} with later data, and ${told(withoutFuture)} without.`;

/**
 * A backtest in which sampled days are also run, from the same account, with all later data removed. Its trace is that
 * of `runHistory`. `sandbox` is called for the pass and for each rerun, and must give each the same model answers.
 */
export async function checkLookahead(
  sandbox: () => Ports,
  settings: Settings,
  plan: HistoryPlan,
  { samples = SAMPLES, seed = 0, ...hooks }: HistoryHooks & { samples?: number; seed?: number } = {},
): Promise<Lookahead & { trace: Trace }> {
  const drawn = tradingDaysIn(settings.config, plan).map((date) => ({ date, lot: digestOf([seed, date]) }));
  const winners = drawn.sort((a, b) => compareText(a.lot, b.lot)).slice(0, samples);
  const checked = winners.map(({ date }) => date).sort();
  const differences: Leak[] = [];
  const around: HistoryHooks['around'] = async (world, run, alone) => {
    const decide = (): Promise<PipelineState> => hooks.around?.(world, run, alone) ?? alone();
    if (!checked.includes(run.asOf)) return decide();
    const blind = await runDay(await withoutFuture(sandbox(), world, run), run, plan.approvals, hooks.signal);
    const full = await decide();
    differences.push(...differencesOn(run.asOf, full, blind));
    return full;
  };
  return { trace: await runHistory(sandbox(), settings, plan, { ...hooks, around }), checked, differences };
}
