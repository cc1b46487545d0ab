import { buildSeries, type Series } from '../../domain/data/series.js';
import { dayOf, type IsoDate } from '../../domain/dates.js';
import type { Market } from '../../domain/markets/types.js';
import { memoize } from '../../domain/memoize.js';
import { dec } from '../../domain/money.js';
import type { SampleNames } from './names.js';
import { type Random, randomStream } from './names.js';

interface Shape {
  /** One log return for each day. */
  returns: number[];
  start: number;
  /** The usual volume; NaN for an index that has none. */
  shares: number;
  round: (price: number) => number;
}

const SCALES = {
  us: { price: [30, 300], tradedValue: [6e7, 6e8], index: 500 },
  krx: { price: [15_000, 180_000], tradedValue: [2e10, 2e11], index: 2500 },
} as const;
const DAILY_DRIFT = 0.0003;
const TREND_DAYS = 60;
// With the gap and the wicks on top, a day stays well inside Korea's 30% band.
const MOVE_MAX = 0.12;

const toCents = (price: number): number => Math.round(price * 100) / 100;

/** Tick sizes change only at round prices, so the market is asked once for each leading digit, not for each bar. */
function tickRounder(market: Market, date: IsoDate): (price: number) => number {
  const tickAbove = memoize((floor: number) =>
    market.toTick(dec(floor).plus('0.00001'), date, 'up').minus(floor).toNumber(),
  );
  return (price) => {
    const magnitude = 10 ** Math.floor(Math.log10(price));
    const tick = tickAbove(Math.floor(price / magnitude) * magnitude);
    return toCents(Math.round(price / tick) * tick);
  };
}

/** Noise around a drift that is drawn again every few months. */
function trending(random: Random, volatility: number[], trendSize: number): number[] {
  let trend = trendSize * random.noise();
  return volatility.map((size) => {
    if (random.chance(1 / TREND_DAYS)) trend = trendSize * random.noise();
    return trend + size * random.noise();
  });
}

/** Calm most of the time, with rare shocks that fade. */
function marketVolatility(random: Random, days: number[]): number[] {
  let stress = 0;
  return days.map(() => {
    stress = 0.94 * stress + 0.04 * random.noise() + (random.chance(0.01) ? random.between(0.2, 0.6) : 0);
    return 0.008 * Math.exp(stress);
  });
}

function barsOf(random: Random, days: number[], { returns, start, shares, round }: Shape): Series {
  const series = buildSeries((name) => (name === 'day' ? new Float64Array(days) : new Float64Array(days.length)));
  let [level, burst] = [start, 0];
  for (const [index, move] of returns.entries()) {
    const open = level * Math.exp(0.3 * move + 0.002 * random.noise());
    level *= Math.exp(move);
    burst = 0.5 * burst + (random.chance(0.03) ? random.between(0.5, 2.5) : 0);
    series.open[index] = round(open);
    series.high[index] = round(Math.max(open, level) * random.between(1, 1.008));
    series.low[index] = round(Math.min(open, level) * random.between(0.992, 1));
    series.close[index] = round(level);
    series.volume[index] = Math.round(shares * Math.exp(0.2 * random.noise()) * (0.8 + 15 * Math.abs(move) + burst));
  }
  return series;
}

/** A stock moves with the market, with its sector and by itself; funds and the benchmark average their members. */
export function samplePrices(seed: number, market: Market, names: SampleNames, dates: IsoDate[]): Map<string, Series> {
  const stream = (name: string): Random => randomStream(seed, `${market.id} ${name}`);
  const days = dates.map(dayOf);
  const scale = SCALES[market.id];
  const round = tickRounder(market, dates.at(-1) ?? '');
  const volatility = marketVolatility(stream('volatility'), days);
  const marketMoves = trending(stream('market'), volatility, 0.0005);
  const factor = (random: Random, size: number, trendSize: number): number[] =>
    trending(random, new Array<number>(days.length).fill(size), trendSize);

  const stocks = names.universe.map(({ symbol, sector }) => {
    const random = stream(symbol);
    const beta = random.between(0.7, 1.3);
    const sectorMoves = factor(stream(sector), 0.005, 0.0007);
    const returns = factor(random, random.between(0.007, 0.015), 0.001).map((own, index) => {
      const surprise = random.chance(0.015) ? 0.03 * random.noise() : 0;
      const move = DAILY_DRIFT + beta * (marketMoves[index] ?? 0) + (sectorMoves[index] ?? 0) + own + surprise;
      return Math.max(-MOVE_MAX, Math.min(MOVE_MAX, move));
    });
    const start = random.between(scale.price[0], scale.price[1]);
    const shares = random.between(scale.tradedValue[0], scale.tradedValue[1]) / start;
    return { symbol, sector, returns, start, shares, round };
  });

  const basket = (members: Shape[], start: number): Shape => ({
    returns: days.map((_, index) =>
      Math.log1p(members.reduce((total, { returns }) => total + Math.expm1(returns[index] ?? 0), 0) / members.length),
    ),
    start,
    shares: 20_000_000,
    round: toCents,
  });
  const fear = volatility.map((size, index) => Math.log(size / (volatility[index - 1] ?? 0.008)));
  const shapes = [
    ...stocks,
    ...names.sectorFunds.map(({ symbol, sector }) => ({
      symbol,
      ...basket(
        stocks.filter((stock) => stock.sector === sector),
        100,
      ),
    })),
    { symbol: names.benchmark, ...basket(stocks, scale.index) },
    { symbol: names.volatilityIndex, returns: fear, start: 15, shares: Number.NaN, round: toCents },
  ];
  return new Map(shapes.map((shape) => [shape.symbol, barsOf(stream(`${shape.symbol} bars`), days, shape)]));
}
