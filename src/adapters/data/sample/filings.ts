import type { Filing } from '../../../domain/data/filings.js';
import { DAY_MS, dateOf } from '../../../domain/dates.js';
import type { Market } from '../../../domain/market/types.js';
import type { Random } from './random.js';

const FIRST_YEAR = 2022;
const QUARTERS = 15;
const REVENUE = { us: [4e8, 6e9], krx: [2e11, 4e12] } as const;

/** Invented quarterly reports, each filed some weeks after its quarter. They are drawn apart from the prices. */
export function sampleFilings(random: Random, market: Market): Filing[] {
  let revenue = random.between(REVENUE[market.id][0], REVENUE[market.id][1]);
  const [growth, gross, operating] = [
    random.between(-0.01, 0.04),
    random.between(0.3, 0.6),
    random.between(0.04, 0.25),
  ];
  const [size, leverage, liquidity] = [random.between(4, 8), random.between(0.3, 0.7), random.between(0.9, 2.2)];
  return Array.from({ length: QUARTERS }, (_none, quarter) => {
    revenue *= 1 + growth + 0.025 * random.noise();
    const endDay = Date.UTC(FIRST_YEAR, 3 * (quarter + 1), 0) / DAY_MS;
    const filedOn = dateOf(endDay + Math.round(random.between(25, 44)));
    const margin = operating + 0.02 * random.noise();
    const ofRevenue = (share: number): number => Math.round(revenue * share);
    return {
      period: 'quarter',
      endDate: dateOf(endDay),
      knownMs: market.calendar.endOfDayMs(filedOn),
      filedOn,
      revenue: ofRevenue(1),
      grossProfit: ofRevenue(gross + margin - operating),
      operatingIncome: ofRevenue(margin),
      netIncome: ofRevenue(0.78 * margin),
      operatingCashFlow: ofRevenue(margin + 0.03 * random.noise()),
      assets: ofRevenue(size),
      liabilities: ofRevenue(size * leverage),
      equity: ofRevenue(size) - ofRevenue(size * leverage),
      currentAssets: ofRevenue(size * leverage * 0.35 * liquidity),
      currentLiabilities: ofRevenue(size * leverage * 0.35),
      longTermDebt: ofRevenue(size * leverage * 0.5),
    };
  });
}
