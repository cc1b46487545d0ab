import { UNATTENDED } from '../../bench/support.js';
import { configSchema } from '../../src/domain/config.js';
import { cell, countThrough } from '../../src/domain/data/series.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { accountIdOf } from '../../src/domain/portfolio/account.js';
import { IMPATIENT } from '../chaos/venue.js';
import type { Rig } from '../durability/rig.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { type FakeBroker, serveFake } from '../support/brokers/fake.js';
import { fakeKis } from '../support/brokers/kis.js';
import { marketFiles } from '../support/market.js';
import type { Terms } from './limits.js';

const [FIRST_DAY, LAST_DAY] = ['2025-01-06', '2025-12-30'];
const MARKETS = ['us', 'krx'] as const;
/** Of every so many projects, the first has its two accounts at the fake brokers. */
const AT_BROKERS = 10;
const SAMPLE_SEEDS = 5;
/** Half of an account's cash, so that a limit is a fixed sum that the judge need not ask the product for. */
const CAPITAL = { us: 50_000, krx: 50_000_000 };
const LIMITS = { maxOrdersPerDay: 3, maxPositions: 6, maxOrderValue: 0.15, maxPosition: 0.25, maxSector: 0.4 };

/** Ten stocks that rise, each with a fall every 15 days that sets off its stop and makes room for another. */
function brokerMarket(market: FakeBroker['market']) {
  const { calendar } = marketOf({ market, closures: [] });
  const dates = calendar.between('2024-09-02', LAST_DAY);
  const start = market === 'us' ? 60 : 60_000;
  const paths = Array.from({ length: 10 }, (_, index) => {
    const falls = dates.filter((date, day) => date > FIRST_DAY && (day + index * 4) % 15 === 0);
    const days = Object.fromEntries(falls.map((date) => [date, { close: start * 1.2 }]));
    return [market === 'us' ? `S${index}` : `1000${index + 10}`, { start, drift: 0.003, to: LAST_DAY, days }];
  });
  const benchmark = [market === 'us' ? 'SPY' : 'KOSPI', { start: 2000, to: LAST_DAY }];
  return marketFiles(Object.fromEntries([...paths, benchmark]), market);
}

/** The closes and sectors that the runs are given. */
async function marketFacts(rig: Rig, config: object) {
  const source = rig.ports.sourceFor(configSchema.parse(config));
  const { universe } = await source.catalog();
  const histories = await source.histories(universe.map(({ symbol }) => symbol));
  return {
    sectors: Object.fromEntries(universe.map(({ symbol, sector }) => [symbol, sector])),
    closeOf(symbol: string, date: string) {
      const history = histories.get(symbol);
      if (history === undefined || !('series' in history)) throw new Error(`${symbol} has no bars`);
      return cell(history.series.close, countThrough(history.series, date) - 1);
    },
  };
}

async function openAccount(rig: Rig, index: number) {
  const [project, market] = [Math.floor(index / 2), MARKETS[index % 2]];
  const fake = project % AT_BROKERS === 0 ? { us: fakeAlpaca, krx: fakeKis }[market]() : null;
  const server = fake && (await serveFake(fake));
  Object.assign(process.env, fake?.env);
  const config = {
    ...UNATTENDED,
    project: `desk${project}`,
    market,
    capital: CAPITAL[market],
    // A relative path: each worker reads a copy in its own working folder.
    data: fake ? { source: 'files', path: `${market}/market` } : { source: 'sample', seed: project % SAMPLE_SEEDS },
    broker: fake ? { ...IMPATIENT, kind: fake.kind, baseUrl: server?.url, timeoutSeconds: 5, fillMinutes: 1 } : {},
    risk: { ...UNATTENDED.risk, ...LIMITS, cooldownDays: 0 },
    exits: { stopLoss: 0.03, trailingStop: 0.03, takeProfit: 0.04 },
    vote: { positionVolatility: 0.2 },
  };
  const own = { ...config, data: { ...config.data, ...(fake && { path: `${rig.cwd}/${config.data.path}` }) } };
  const facts = await marketFacts(rig, own);
  const { calendar } = marketOf({ market, closures: [] });
  const terms: Terms = { ...LIMITS, ...facts, capital: config.capital, fillsAtNextOpen: fake === null };
  return {
    name: `${config.project}-${market}`,
    /** A real broker's number follows it. */
    idPrefix: accountIdOf(configSchema.parse(config)),
    days: calendar.between(FIRST_DAY, LAST_DAY).slice(0, -1),
    config,
    terms,
    fake,
    /** Moves a fake to the morning after `asOf`, at that day's closes. */
    dawn(asOf: string) {
      fake?.setTime(calendar.openMs(calendar.next(asOf)) + 3_600_000);
      for (const symbol of Object.keys(facts.sectors)) fake?.prices.set(symbol, facts.closeOf(symbol, asOf));
    },
    close: async () => server?.close(),
  };
}

export type ScaleAccount = Awaited<ReturnType<typeof openAccount>>;

/** Each project has an account in each market. Workers must start afterwards, in `folders`. */
export async function openAccounts(rig: Rig, count: number, folders: string[]) {
  for (const market of MARKETS) {
    for (const [name, text] of Object.entries(brokerMarket(market))) {
      for (const folder of ['.', ...folders]) rig.write(`${folder}/${market}/${name}`, text);
    }
  }
  return Promise.all(Array.from({ length: count }, (_, index) => openAccount(rig, index)));
}
