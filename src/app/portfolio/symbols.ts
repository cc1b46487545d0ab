import * as z from 'zod';
import type { Config } from '../../domain/config.js';
import { freezeSnapshot } from '../../domain/data/gate.js';
import { barsOf } from '../../domain/data/series.js';
import { bareInstrument, type Listing } from '../../domain/data/types.js';
import { dateOf, dayOf } from '../../domain/dates.js';
import { messageOf, NotFoundError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { moneySchema } from '../../domain/money.js';
import type { Account } from '../../domain/portfolio/account.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import { symbolProfitSchema } from '../../domain/portfolio/profits.js';
import type { AppContext } from '../context.js';
import { loadRun } from '../runs/journal.js';
import { activityOf, activitySchema } from './activity.js';
import { pastDecisionSchema } from './history.js';
import { chooseAccount } from './view.js';

/** With no config file, the account that was used last need not be on the default data. */
const configOf = async (app: AppContext, account: Account | null): Promise<Config> =>
  account?.lastRunId && !app.hasConfigFile()
    ? (await loadRun(app.ports, account.lastRunId)).run.config
    : app.settings().config;

/** By symbol, the names in the universe, and those that the account's last run got from a vendor. */
export async function symbolNames(app: AppContext): Promise<Record<string, string>> {
  const { store, sourceFor } = app.ports;
  const account = await chooseAccount(app);
  const last = account?.lastRunId ? await loadRun(app.ports, account.lastRunId) : null;
  const hash = last?.run.pruned ? null : last?.steps.find(({ update }) => update.snapshot)?.update.snapshot;
  const seen = hash ? (await store.snapshots.get(hash)).listings.values() : [];
  const config = await configOf(app, account);
  const { universe } = await sourceFor(config)
    .catalog()
    .catch(() => ({ universe: [] }));
  return Object.fromEntries([...universe, ...seen].map(({ symbol, name }) => [symbol, name]));
}

export const symbolViewSchema = z.strictObject({
  symbol: z.string(),
  name: z.string(),
  sector: z.string().nullable(),
  /** Adjusted for splits and dividends, up to the account's last day. */
  closes: z.array(z.strictObject({ date: z.string(), close: z.number() })),
  /** Why there are none. */
  fault: z.string().nullable(),
  lots: z.array(z.strictObject({ date: z.string().nullable(), quantity: z.number(), cost: moneySchema })),
  profit: symbolProfitSchema.nullable(),
  /** Both newest first. */
  activity: z.array(activitySchema),
  decisions: z.array(pastDecisionSchema),
});
export type SymbolView = z.infer<typeof symbolViewSchema>;

const CHART_YEARS = 5;

/** A paper account on files sees no price from after `through`. */
async function listingOf(app: AppContext, config: Config, symbol: string, through?: string): Promise<Listing | string> {
  const [source, market] = [app.ports.sourceFor(config), marketOf(config)];
  const catalog = await source.catalog();
  const last = through && through < catalog.latest ? through : catalog.latest;
  const asOf = market.calendar.isOpen(last) ? last : market.calendar.previous(last);
  const histories = await source.histories([symbol], { from: dateOf(dayOf(asOf) - 365 * CHART_YEARS), to: asOf });
  const { snapshot } = freezeSnapshot({
    ...{ config, market, asOf, histories, decisionMs: app.ports.nowMs(), bars: 252 * CHART_YEARS },
    catalog: { ...catalog, benchmark: null, volatilityIndex: null, sectorFunds: [] },
    stocks: [catalog.universe.find((one) => one.symbol === symbol) ?? bareInstrument(symbol)],
    judged: new Set(),
  });
  const listing = snapshot.listings.get(symbol);
  return listing?.series.close.length ? listing : (listing?.excluded ?? 'The data has no prices for it.');
}

/** All that the account knows of one symbol, held or not. */
export async function symbolView(app: AppContext, text: string): Promise<SymbolView> {
  const account = await chooseAccount(app);
  const config = await configOf(app, account);
  const symbol = parseSymbol(text, config.market);
  const { lines = [], decisions = [], profits = [] } = account ? await activityOf(app.ports, account, symbol) : {};
  const listing = await listingOf(app, config, symbol, account?.asOf).catch(messageOf);
  const isKnown = lines.length + decisions.length > 0 || account?.foreign[symbol] !== undefined;
  if (typeof listing === 'string' && !isKnown) throw new NotFoundError(`Nothing is known of ${symbol}. ${listing}`);
  const found = typeof listing === 'string' ? undefined : listing;
  const lots = (account && settle(account, Number.POSITIVE_INFINITY).positions[symbol]?.lots) ?? [];
  return {
    symbol,
    name: found?.name ?? symbol,
    sector: found?.sector ?? null,
    closes: (found ? barsOf(found.series) : []).map(({ date, close }) => ({ date, close })),
    fault: typeof listing === 'string' ? listing : null,
    lots: lots.map(({ date, adopted, quantity, cost }) => ({ date: adopted ? null : date, quantity, cost })),
    profit: profits.find((one) => one.symbol === symbol) ?? null,
    activity: lines,
    decisions: decisions.reverse(),
  };
}
