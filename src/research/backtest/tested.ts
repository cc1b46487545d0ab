// What a result records of how it came about: its settings, and a hash of its data.
import { createHash } from 'node:crypto';
import { strategyVersion } from '../../app/strategies/versions.js';
import type { Tested } from '../../domain/backtest.js';
import { commissionBps, decisionSettings, isLiveData, openingCash } from '../../domain/config.js';
import { COLUMNS } from '../../domain/data/series.js';
import { type History, referencesOf } from '../../domain/data/types.js';
import { digestOf } from '../../domain/digest.js';
import { messageOf } from '../../domain/errors.js';
import { memoizeFor } from '../../domain/memoize.js';
import { strategySchema } from '../../domain/strategies/config.js';
import { periodOf } from '../../domain/strategies/weights.js';
import { chainFor, modelName, ROLES, usesModels } from '../../domain/team/config.js';
import type { Ports } from '../../ports/index.js';
import { newsOver, readsNews } from './market.js';
import type { Request, Terms } from './terms.js';

/** It holds no address, since one may carry a key. */
function settingsOf({ settings: { config }, params }: Terms): Tested['settings'] {
  const { market, benchmark, watchlist, capital, plugins, agents, memory } = config;
  const { source, path, seed, minBars, maxExcluded, dividends, duplicates } = config.data;
  const { slippageBps, volumeShare, interest, fractional } = config.broker;
  const strategy = config.strategy ?? strategySchema.parse({});
  const roles = ROLES.map((role) => [role, chainFor(config.models, role).map(modelName).join(', ')]);
  return {
    market,
    benchmark,
    watchlist,
    capital,
    plugins,
    ...decisionSettings(config),
    strategy: { ...strategy, params: params ?? {}, rebalance: periodOf(strategy) },
    data: { source, path, seed, minBars, maxExcluded, dividends, duplicates },
    broker: {
      cash: openingCash(config),
      commissionBps: commissionBps(config),
      slippageBps,
      volumeShare,
      interest,
      fractional,
    },
    ...(usesModels(config) && { models: { roles: Object.fromEntries(roles) }, agents, memory }),
  };
}

export const hashOfBars = memoizeFor((history: History): string => {
  if ('error' in history) return 'none';
  const { series, splits, dividends, actions, type } = history;
  const hash = createHash('sha256').update(JSON.stringify([splits, dividends, actions, type]));
  for (const name of COLUMNS) hash.update(series[name]);
  return hash.digest('hex').slice(0, 16);
});

const hashOfList = memoizeFor((list: object): string =>
  createHash('sha256').update(JSON.stringify(list)).digest('hex'),
);

/** Of all that the days can read. A vendor's headlines are asked for day by day, and so are not in it. */
async function dataHashOf(ports: Ports, terms: Terms): Promise<string> {
  const { config } = terms.settings;
  const { catalog, stocks, extra, rates, from, to } = terms;
  const source = ports.sourceFor(config);
  const symbols = [...new Set([...stocks, ...extra, ...referencesOf(catalog)])].sort();
  const histories = await source.histories(symbols, { from, to });
  const isRead = readsNews(config) && !isLiveData(config);
  const news = isRead ? hashOfList((await newsOver(source, config, stocks, { from, to })).headlines) : null;
  const reportsOf = async (symbol: string): Promise<string> =>
    hashOfList([await source.earnings?.(symbol), usesModels(config) && (await source.filings(symbol))]);
  const reports = isRead ? stocks.map((symbol) => reportsOf(symbol).catch(messageOf)) : [];
  return digestOf({
    bars: [...histories].map(([symbol, history]) => `${symbol} ${hashOfBars(history)}`),
    universe: hashOfList(catalog.universe),
    membership: hashOfList([...(catalog.membership ?? [])]),
    rates: hashOfList(rates),
    news,
    reports: await Promise.all(reports),
  });
}

export interface Identity {
  tested: Tested;
  /** The same for any two backtests that put one idea to one stretch of days, so that it counts as one try. */
  idea: string;
  /** The same only if they must also give the same figures. */
  key: string;
}

export async function identify(ports: Ports, terms: Terms, request: Request & { mask?: boolean }): Promise<Identity> {
  const { from, to, deposit, answers, stocks: symbols } = terms;
  const { name = null, set: changes = [], mask = false } = request;
  const settings = settingsOf(terms);
  const [version, dataHash] = [strategyVersion(terms.settings), await dataHashOf(ports, terms)];
  const code = [terms.settings.prompts, terms.settings.plugins?.map(({ sha256 }) => sha256) ?? []];
  const { source: _source, path: _path, ...reading } = settings.data as Record<string, unknown>;
  const idea = digestOf([{ ...settings, data: reading }, code, symbols, from, to, deposit, answers, mask]);
  return {
    tested: { name, settings, changes, symbols, strategyVersion: version, dataHash },
    idea,
    key: digestOf([idea, dataHash, terms.settings.config.models, terms.settings.config.closures, ports.build], 32),
  };
}
