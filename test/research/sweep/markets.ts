import { marketOf } from '../../../src/domain/markets/index.js';
import { normal, seeded } from '../../support/random.js';

export const DATES = marketOf({ market: 'us', closures: [] }).calendar.between('2021-01-04', '2024-12-31');

/**
 * The daily returns of a market that drifts upward, and of stocks that follow it with noise of their own. With `edge`,
 * each stock also has a lasting drift of that size, which momentum can find.
 */
export function randomMarket(seed: number, stocks: number, { edge = 0, days = DATES.length } = {}) {
  const random = seeded(seed);
  const market = Array.from({ length: days - 1 }, () => 0.0006 + 0.01 * normal(random));
  const own = Array.from({ length: stocks }, (_, at) => {
    const [beta, drift] = [0.6 + 0.9 * random(), edge * ((2 * at) / (stocks - 1) - 1)];
    return market.map((change) => beta * change + drift + 0.015 * normal(random));
  });
  return { market, stocks: own };
}

function barsOf(returns: number[]) {
  let close = 100;
  const rows = [0, ...returns].map((change, day) => {
    const open = close;
    close = Number((close * (1 + change)).toFixed(4));
    return [DATES[day], open, Math.max(open, close), Math.min(open, close), close, 1e8].join(',');
  });
  return `date,open,high,low,close,volume\n${rows.join('\n')}\n`;
}

/** A data folder under `market/`. */
export const filesOf = ({ market, stocks }: ReturnType<typeof randomMarket>) => ({
  'market/bars/SPY.csv': barsOf(market),
  ...Object.fromEntries(stocks.map((returns, at) => [`market/bars/S${at}.csv`, barsOf(returns)])),
});
