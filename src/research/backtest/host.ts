import { setImmediate as breathe } from 'node:timers/promises';
import { NODES } from '../../activities/stage.js';
import { episodesOf } from '../../agents/calls/episodes.js';
import { contextFor } from '../../app/runs/context.js';
import { statusOf } from '../../app/runs/ending.js';
import { type Entry, recordOf, stepAfter } from '../../app/runs/journal.js';
import { dataNeeds, keepTargets, loadPrepared, STRATEGY_FAILED } from '../../app/strategies/rebalance.js';
import { type Config, isLiveData, onPaper, openingCash, placeOfData } from '../../domain/config.js';
import type { Filing } from '../../domain/data/filings.js';
import { bareInstrument, type Catalog, type Headline, type History, referencesOf } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import { failInvariant, InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec, type Money, sum } from '../../domain/money.js';
import { averagePrice, type Order } from '../../domain/orders/order.js';
import { type Account, equityOf, newAccount, profitOf, worth } from '../../domain/portfolio/account.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import { withNonTrade } from '../../domain/portfolio/entries.js';
import { questionOf } from '../../domain/portfolio/price-history.js';
import { withFlow } from '../../domain/portfolio/returns.js';
import { STAGE_NAMES, type StageName } from '../../domain/runs/nodes.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { PipelineState, Update } from '../../domain/runs/state.js';
import { applyUpdate, initialState } from '../../domain/runs/steps.js';
import { newsWindow } from '../../domain/strategies/analysis/news.js';
import type { DayRange, MarketSource } from '../../ports/data.js';
import type { Ports, Settings } from '../../ports/index.js';
import { type Host, runPipeline } from '../../workflows/pipeline.js';
import type { Trace } from './terms.js';

/**
 * One run of the pipeline, with its state in a variable. Nothing here can crash and resume, so the journal gets only
 * the steps that the ledger reads: the start, an approval and the end.
 */
export async function runDay(
  ports: Ports,
  run: RunRecord,
  answer: 'approve' | 'reject',
  signal?: AbortSignal,
): Promise<PipelineState> {
  const { runs, memories } = ports.store;
  const { config, asOf } = run;
  const ctx = contextFor(ports, run);
  let state = initialState(config, asOf);

  async function record(key: string, entry: Omit<Entry, 'events'>): Promise<void> {
    await runs.append(run.runId, key, (stored) => ({ step: stepAfter(stored, key, entry), events: [] }));
    state = applyUpdate(state, entry.update);
  }

  async function stage(name: StageName): Promise<Update> {
    const update = await NODES[name]({ state, signal, ...ctx });
    state = applyUpdate(state, update);
    if (name === 'risk_sentinel') await memories.add(await episodesOf({ state, ...ctx }));
    return update;
  }

  const askPerson: Host['askPerson'] = async () => {
    const { digest, asks } = state.decision ?? failInvariant('there is no plan to approve');
    const approval = { digest, reasons: asks, expiresAt: ctx.market.calendar.timestamp(ctx.nowMs()) };
    await record('approval', { update: { approval }, status: 'awaiting_human' });
    const update = { answer: { decision: answer, by: 'backtest', reason: null } };
    await record('answer', { update, status: 'running' });
    await keepTargets(ports, run, state);
    return answer;
  };

  await runs.create(run, { step: stepAfter({ run, steps: [] }, 'start', { update: { config, asOf } }), events: [] });
  const nodes = Object.fromEntries(STAGE_NAMES.map((name) => [name, () => stage(name)])) as Host['nodes'];
  const outcome = await runPipeline({ kind: run.kind, nodes, askPerson });
  await record('end', { update: { outcome }, status: statusOf({ outcome }) });
  return state;
}

function once<T>(kept: Map<string, T>, key: string, read: () => T): T {
  const value = kept.get(key) ?? read();
  kept.set(key, value);
  return value;
}

/** How many of the headlines, which are oldest first, were out by `ms`. */
function countBy(headlines: Headline[], ms: number): number {
  let [low, high] = [0, headlines.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((headlines[middle]?.publishedMs ?? ms) <= ms) low = middle + 1;
    else high = middle;
  }
  return low;
}

type News = MarketSource['news'];

async function frozenNews(source: MarketSource, config: Config, symbols: string[], range: DayRange): Promise<News> {
  if (isLiveData(config)) {
    // A vendor caps the headlines of one request, so it is asked day by day, as trading asks it.
    const asked = new Map<string, ReturnType<News>>();
    return (...question) => once(asked, JSON.stringify(question), () => source.news(...question));
  }
  const market = marketOf(config);
  const { fromMs } = newsWindow(config, market, market.calendar.closeMs(range.from));
  const { headlines, warnings } = await source.news(symbols, fromMs, Number.POSITIVE_INFINITY);
  const bySymbol = new Map<string, Headline[]>();
  for (const headline of headlines) once(bySymbol, headline.symbol, () => []).push(headline);
  return async (wanted, afterMs, toMs) => ({
    headlines: wanted.flatMap((symbol) => {
      const all = bySymbol.get(symbol) ?? [];
      return all.slice(countBy(all, afterMs), countBy(all, toMs));
    }),
    warnings,
  });
}

/** The source as it is now, read once. `range` begins and ends on trading days; `only` replaces its universe. */
async function freezeSource(
  source: MarketSource,
  config: Config,
  range: DayRange,
  only: string[] | undefined,
  { named, extra, from }: ReturnType<typeof dataNeeds>,
): Promise<MarketSource> {
  const offered = await source.catalog();
  const known = new Map(offered.universe.map((stock) => [stock.symbol, stock]));
  const universe = only?.map((symbol) => known.get(symbol) ?? bareInstrument(symbol));
  const catalog: Catalog = { ...offered, universe: universe ?? offered.universe };
  const chosen = named.length > 0 ? named : catalog.universe.map(({ symbol }) => symbol);
  const stocks = [...new Set([...chosen, ...extra, ...config.watchlist])];

  const histories = await source.histories([...stocks, ...referencesOf(catalog)], { ...range, from });
  const historyOf = (symbol: string): History => histories.get(symbol) ?? { error: 'It is not in this backtest.' };
  const rates = (await source.rates?.(range)) ?? [];
  const filings = new Map<string, Promise<Filing[]>>();
  return {
    catalog: async () => catalog,
    has: async (symbol) => 'series' in historyOf(symbol),
    histories: async (symbols) => new Map(symbols.map((symbol) => [symbol, historyOf(symbol)])),
    news: await frozenNews(source, config, stocks, range),
    filings: (symbol) => once(filings, symbol, () => source.filings(symbol)),
    rates: async () => rates,
  };
}

/** The nodes and the paper broker both read `source`, whatever a config names. */
export const reading = (ports: Ports, source: MarketSource): Ports => ({
  ...ports,
  sourceFor: () => source,
  brokerFor: (config, marketNowMs) => ports.brokerFor(config, marketNowMs, { source, store: ports.store }),
});

export interface HistoryPlan {
  from: IsoDate;
  to: IsoDate;
  /** In place of the source's universe, spelt our way. The watchlist is narrowed to them too. */
  symbols?: string[];
  /** Paid in at the close of each month's first trading day, from the second month on. */
  deposit?: Money;
  approvals: 'approve' | 'reject';
  /** `resume`: a person resumes the next day, with a rebased peak. */
  halts: 'resume' | 'stay';
}

export interface HistoryHooks {
  onDay?(done: number, total: number): void;
  /** The pass rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Stands around each day. `ports` read the frozen source, and `decide` must be called once. */
  around?(ports: Ports, run: RunRecord, decide: () => Promise<PipelineState>): Promise<PipelineState>;
}

/** The longest that a key press or a progress bar waits for the thread, give or take a day's work. */
const STRETCH_MS = 50;

export function tradingDaysIn(config: Config, { from, to }: Pick<HistoryPlan, 'from' | 'to'>): IsoDate[] {
  const dates = marketOf(config).calendar.between(from, to);
  if (dates.length > 0) return dates;
  throw new InputError(`The ${config.market} calendar has no trading day from ${from} to ${to}. Choose other dates.`);
}

const configFor = (config: Config, { symbols }: HistoryPlan): Config => ({
  ...onPaper(config),
  watchlist: config.watchlist.filter((symbol) => symbols?.includes(symbol) ?? true),
});

function tradesOf(orders: Order[], to: IsoDate): Trace['trades'] {
  return orders.flatMap((order) => {
    const { session: date, symbol, side, filledQuantity: quantity, fees, purpose } = order;
    const price = averagePrice(order);
    return price === null || date > to ? [] : [{ date, symbol, side, quantity, price, fees, purpose }];
  });
}

const resumed = (account: Account): Account => ({ ...account, halt: null, peakProfit: profitOf(account).toString() });

/** Adds a day to the trace, and corrects the day whose close has turned out to be a fault in the data. */
function traceDay(
  trace: Trace,
  account: Account,
  day: Pick<Trace['days'][number], 'date' | 'deposit'>,
  isLast: boolean,
): void {
  for (const [symbol, jump] of Object.entries(account.jumps)) {
    // The next open may yet undo it.
    if (jump.split !== null && (jump.date < day.date || isLast))
      throw new InputError(`The backtest cannot go on: ${questionOf(symbol, jump)}.`);
  }
  const faulty = trace.days.at(-1);
  if (faulty !== undefined && faulty.date === account.undone?.date) {
    faulty.invested = dec(faulty.invested).plus(account.undone.equity).minus(faulty.equity).toString();
    faulty.equity = account.undone.equity;
  }
  const invested = sum(Object.values(account.positions).map(worth)).toString();
  trace.days.push({ ...day, equity: equityOf(account).toString(), cash: account.cash, invested });
  trace.income = account.income;
  trace.closedOut = Object.entries(account.closedOut).map(([symbol, { date, cash, position }]) => {
    return { symbol, date, price: dec(cash).div(position.quantity).round(4).toString() };
  });
}

function tally({ days, views, counts, rebalances, limits }: Trace, state: PipelineState): void {
  const { signals, approval, outcome, targets, decision, errors, asOf } = state;
  const failed = errors.find(({ code }) => code === STRATEGY_FAILED);
  if (failed) throw new InputError(`The backtest cannot go on at ${asOf}. ${failed.message}`);
  if (targets?.date && targets.date !== rebalances.at(-1)?.date)
    rebalances.push({ date: targets.date, weights: targets.weights });
  for (const { proposed, quantity, reasons } of decision?.decisions.filter((one) => one.quantity < one.proposed) ??
    []) {
    const { rule = '' } = reasons[1] ?? {};
    const { times, deepest } = limits[rule] ?? { times: 0, deepest: 0 };
    limits[rule] = { times: times + 1, deepest: Math.max(deepest, 1 - quantity / proposed) };
  }
  for (const { agent, symbol, signal, abstained } of signals) {
    if (abstained) counts.abstentions++;
    else views.push({ day: days.length, agent, symbol, signal });
  }
  if (approval !== null) counts.approvalsAsked++;
  if (outcome === 'bad_data') counts.badDataDays++;
}

/** The trading pipeline on each day in turn. `sandbox` must be fresh: its store becomes the simulated account. */
export async function runHistory(
  sandbox: Ports,
  settings: Settings,
  plan: HistoryPlan,
  { onDay, signal, around }: HistoryHooks = {},
): Promise<Trace> {
  const config = configFor(settings.config, plan);
  const { calendar } = marketOf(config);
  const dates = tradingDaysIn(config, plan);
  const range = { from: dates[0] ?? plan.from, to: dates.at(-1) ?? plan.to };
  const needs = dataNeeds(await loadPrepared(sandbox, settings), config, range.from);
  const ports = reading(sandbox, await freezeSource(sandbox.sourceFor(config), config, range, plan.symbols, needs));
  const request = { ...settings, config, runId: 'backtest', asOf: range.from, symbols: [], order: null };
  const terms = recordOf(ports, { ...request, kind: 'run' });
  const { accountId } = terms;
  const unopened = newAccount(config, range.from, dec(openingCash(config)).toString());

  const counts = { approvalsAsked: 0, halts: 0, badDataDays: 0, abstentions: 0 };
  const trace: Trace = {
    days: [],
    trades: [],
    views: [],
    counts,
    income: '0',
    closedOut: [],
    rebalances: [],
    limits: {},
  };
  const change = (edit: (account: Account) => Account): Promise<Account> =>
    ports.store.ledger.transact({ accountId }, (state) => {
      const account = edit(state.account ?? { ...unopened, asOf: '' });
      return { account, result: account };
    });
  let fault: string | undefined;
  let halted = false;
  let haltedOn: IsoDate | undefined;
  let breathedMs = performance.now();
  for (const asOf of dates) {
    signal?.throwIfAborted();
    const run = { ...terms, runId: `backtest-${asOf}`, threadId: `backtest-${asOf}`, asOf };
    const decide = (): Promise<PipelineState> => runDay(ports, run, plan.approvals, signal);
    const state = await (around?.(ports, run, decide) ?? decide());
    tally(trace, state);
    fault ??= state.errors[0]?.message;

    const isNewMonth = (trace.days.at(-1)?.date ?? asOf).slice(0, 7) !== asOf.slice(0, 7);
    const deposit = isNewMonth ? plan.deposit : undefined;
    if (deposit !== undefined)
      await change((was) => withNonTrade(was, withFlow(was, { date: asOf, amount: deposit }, config.capital)));
    const account = settle((await ports.store.ledger.read({ accountId })).account ?? unopened, calendar.closeMs(asOf));
    traceDay(trace, account, { date: asOf, ...(deposit && { deposit }) }, asOf === range.to);
    // A halt that a faulty close brought about is none.
    if (haltedOn !== undefined && haltedOn === account.undone?.date)
      [counts.halts, haltedOn] = [counts.halts - 1, undefined];
    if (account.halt !== null && !halted) [counts.halts, haltedOn] = [counts.halts + 1, asOf];
    if (account.halt !== null && plan.halts === 'resume') await change(resumed);
    else halted = account.halt !== null;

    onDay?.(trace.days.length, dates.length);
    if (performance.now() - breathedMs < STRETCH_MS) continue;
    await breathe();
    breathedMs = performance.now();
  }
  if (counts.badDataDays === dates.length) {
    throw new InputError(
      `No day from ${range.from} to ${range.to} has usable data in ${placeOfData(config)}. Choose other dates, or see "bullpen data check". ${fault}`,
    );
  }
  return { ...trace, trades: tradesOf(await ports.store.ledger.orders({ accountId }), range.to) };
}
