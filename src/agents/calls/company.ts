import { knownByMs, type NodeContext, snapshotOf } from '../../app/runs/context.js';
import { type Filing, filingsKnownAt } from '../../domain/data/filings.js';
import { type Multiples, multiplesOn } from '../../domain/data/valuation.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { messageOf } from '../../domain/errors.js';
import { barsIn } from '../../domain/portfolio/paper-events.js';
import { isOurs } from '../../domain/portfolio/risk-view.js';
import type { Company } from '../../domain/team/company.js';
import { episodeIn, realmOf, returnOf } from '../../domain/team/memory.js';
import { pinned } from './pinned.js';

/** Each costs two requests a day at a vendor. */
const MOST_PEERS = 6;
const QUARTERS_BACK = 12;
const QUARTER_DAYS = 91;
/** Eight quarters, the year before each, and their annual reports. */
const REPORTS_KEPT = 16;

/** Gives the multiples of a symbol on any date, from what was known by its end. */
async function valuer(
  context: NodeContext,
  symbol: string,
): Promise<{ all: Filing[]; on(date: IsoDate): Multiples | string }> {
  const { ports, run, market } = context;
  const source = ports.sourceFor(run.config);
  const all = await source.filings(symbol);
  const range = { from: run.asOf, to: run.asOf };
  const history = all.length > 0 ? barsIn((await source.histories([symbol], range)).get(symbol)) : undefined;
  const knownAt = (date: IsoDate): number => (date < run.asOf ? market.calendar.endOfDayMs(date) : knownByMs(context));
  return { all, on: (date) => (history ? multiplesOn(history, all, date, knownAt(date)) : 'there is no report') };
}

async function peersOf(context: NodeContext, symbol: string, sector: string | null): Promise<Company['peers']> {
  const { ports, run } = context;
  const { universe } = await ports.sourceFor(run.config).catalog();
  const peers: Company['peers'] = [];
  for (const other of universe
    .filter((one) => sector !== null && one.sector === sector && one.symbol !== symbol && !one.type)
    .slice(0, 3 * MOST_PEERS)) {
    const multiples = await valuer(context, other.symbol).then(({ on }) => on(run.asOf), messageOf);
    if (typeof multiples !== 'string' && peers.push({ symbol: other.symbol, ...multiples }) === MOST_PEERS) break;
  }
  return peers;
}

async function reportsOf(context: NodeContext, symbol: string): Promise<Omit<Company, 'rate' | 'thesis'>> {
  const { asOf } = context.run;
  const { sector = null, type } = (await snapshotOf(context)).listings.get(symbol) ?? {};
  const none = { filings: [], past: [], peers: [] };
  if (type === 'etf') return { ...none, multiples: 'it is a fund' };
  try {
    const { all, on } = await valuer(context, symbol);
    const filings = filingsKnownAt(all, knownByMs(context)).slice(0, REPORTS_KEPT);
    const multiples = filings.length === 0 ? 'there is no report' : on(asOf);
    if (typeof multiples === 'string') return { ...none, filings, multiples };
    const past = Array.from({ length: QUARTERS_BACK }, (_, back) =>
      dateOf(dayOf(asOf) - (back + 1) * QUARTER_DAYS),
    ).flatMap((date) => {
      const then = on(date);
      return typeof then === 'string' ? [] : [{ date, ...then }];
    });
    return { filings, multiples, past, peers: await peersOf(context, symbol, sector) };
  } catch (error) {
    return {
      ...none,
      multiples: 'the reports could not be read',
      fault: `The run went on without fundamentals: ${messageOf(error)}`,
    };
  }
}

async function rateOf({ ports, run }: NodeContext): Promise<Company['rate']> {
  const from = dateOf(dayOf(run.asOf) - QUARTER_DAYS);
  const rates = ((await ports.sourceFor(run.config).rates?.({ from, to: run.asOf })) ?? []).filter(
    ({ date }) => date <= run.asOf,
  );
  const [now, before = rates[0]] = [rates.at(-1), rates.findLast(({ date }) => date <= from)];
  return now && before && now.date > from ? { now: now.rate, before: before.rate } : null;
}

/** The case that was made at the first buy since the holding was last sold. */
async function thesisOf(context: NodeContext, symbol: string): Promise<Company['thesis']> {
  const { ports, run, state } = context;
  if (!run.config.memory.enabled || !state.book?.holdings.some((one) => one.symbol === symbol && isOurs(one)))
    return undefined;
  const snapshot = await snapshotOf(context);
  const memories = await ports.store.memories.list(realmOf(run.config), { knownByMs: snapshot.decisionMs });
  const since = state.book.lastExit[symbol] ?? '';
  const bought = memories
    .flatMap((memory) => (memory.scope.symbol === symbol && episodeIn(memory)) || [])
    .find(({ runKind, date, thesis }) => runKind === 'run' && thesis && date >= since && date < run.asOf);
  if (!bought?.thesis) return undefined;
  const [stockReturn, benchmarkReturn] = [symbol, snapshot.benchmark].map((one) =>
    returnOf(snapshot, one, bought.date, run.asOf),
  );
  return { date: bought.date, ...bought.thesis, stockReturn, benchmarkReturn };
}

export const companyKey = (symbol: string): string => `company/${symbol}`;

export const companyOf = (context: NodeContext, symbol: string): Promise<Company> =>
  pinned(context, companyKey(symbol), async () => ({
    ...(await reportsOf(context, symbol)),
    rate: await rateOf(context).catch(() => null),
    thesis: await thesisOf(context, symbol),
  }));
