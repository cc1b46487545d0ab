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
import type { MarketSource } from '../../ports/data.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { DocumentAccess, Documents } from '../../ports/store.js';
import { type HistoryHooks, type HistoryPlan, reading, runDay, runHistory, tradingDaysIn } from './host.js';
import type { Trace } from './terms.js';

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

/** The source as it stood at the close of the run's day. */
function truncated(source: MarketSource, { asOf, config }: RunRecord): MarketSource {
  const closeMs = marketOf(config).calendar.closeMs(asOf);
  const known = <T extends { date: IsoDate }>(items: T[] = []): T[] => items.filter(({ date }) => date <= asOf);
  const cut = (history: History): History => {
    if ('error' in history) return history;
    const series = sliceSeries(history.series, 0, countThrough(history.series, asOf));
    const { splits, dividends, actions } = history;
    return { ...history, series, splits: known(splits), dividends: known(dividends), actions: known(actions) };
  };
  return {
    has: source.has,
    catalog: async () => ({ ...(await source.catalog()), latest: asOf }),
    histories: async (symbols) =>
      new Map([...(await source.histories(symbols))].map(([symbol, history]) => [symbol, cut(history)])),
    news: (symbols, fromMs, toMs) => source.news(symbols, fromMs, Math.min(toMs, closeMs)),
    filings: async (symbol) => (await source.filings(symbol)).filter(({ knownMs }) => knownMs <= closeMs),
    rates: async (range) => known(await source.rates?.(range)),
  };
}

/** Reads `base` where `own` has nothing, and writes only to `own`. */
function overlay(own: Documents, base: Documents): Documents {
  const through = (first: Pick<DocumentAccess, 'get'>): Pick<DocumentAccess, 'get'> => ({
    get: async <T>(key: string) => (await first.get<T>(key)) ?? base.get<T>(key),
  });
  return { ...through(own), transact: (work) => own.transact((access) => work({ ...access, ...through(access) })) };
}

/** `fresh`, with the account, the broker's books and the memories that `ports` have before `run`, and no later data. */
async function withoutFuture(fresh: Ports, ports: Ports, run: RunRecord): Promise<Ports> {
  const store = { ...fresh.store, documents: overlay(fresh.store.documents, ports.store.documents) };
  const scope = { accountId: run.accountId };
  const { account, orders } = await ports.store.ledger.read(scope);
  await store.ledger.transact(scope, () => ({ account: account ?? undefined, orders, result: undefined }));
  for (const memory of await ports.store.memories.list(realmOf(run.config)))
    await store.memories.add([{ memory, event: draftEvent(run, 'memory', 'EPISODE_KEPT', {}, memory.id) }]);

  const { source, path } = run.config.data;
  const plugins = (source === 'files' && path !== null && fresh.plugins.blindTo?.(path)) || fresh.plugins;
  return reading({ ...fresh, store, plugins }, truncated(ports.sourceFor(run.config), run));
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
  const around: HistoryHooks['around'] = async (ports, run, alone) => {
    const decide = (): Promise<PipelineState> => hooks.around?.(ports, run, alone) ?? alone();
    if (!checked.includes(run.asOf)) return decide();
    const blind = await runDay(await withoutFuture(sandbox(), ports, run), run, plan.approvals, hooks.signal);
    const full = await decide();
    differences.push(...differencesOn(run.asOf, full, blind));
    return full;
  };
  return { trace: await runHistory(sandbox(), settings, plan, { ...hooks, around }), checked, differences };
}
