import type { Filing } from '../../domain/data/filings.js';
import { cell, type Series } from '../../domain/data/series.js';
import {
  type Catalog,
  type Headline,
  type History,
  type Instrument,
  publishedBetween,
} from '../../domain/data/types.js';
import { DAY_MS, dateOf, HOUR_MS, MINUTE_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { Market, MarketId } from '../../domain/markets/types.js';
import { memoize } from '../../domain/memoize.js';
import { quoted } from '../../domain/text.js';
import type { MarketSource } from '../../ports/data.js';
import { INVENTED, type Random, randomStream, sampleNames } from './names.js';
import { samplePrices } from './prices.js';

const FIRST_YEAR = 2022;
const QUARTERS = 15;
const REVENUE = { us: [4e8, 6e9], krx: [2e11, 4e12] } as const;

/** Invented quarterly reports, each filed some weeks after its quarter. They are drawn apart from the prices. */
function sampleFilings(random: Random, market: Market, firstClose: number): Filing[] {
  let revenue = random.between(REVENUE[market.id][0], REVENUE[market.id][1]);
  const [growth, gross, operating] = [
    random.between(-0.01, 0.04),
    random.between(0.3, 0.6),
    random.between(0.04, 0.25),
  ];
  const [size, leverage, liquidity] = [random.between(4, 8), random.between(0.3, 0.7), random.between(0.9, 2.2)];
  // Its first price is 18 times its first year's earnings.
  const shares = Math.round((18 * 4 * 0.78 * operating * revenue) / firstClose);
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
      shares,
    };
  });
}

type Tone = 'good' | 'bad' | 'plain';

/** Each follows a company's name. */
const PHRASES: Record<MarketId, Record<Tone, [string, ...string[]]>> = {
  us: {
    good: [
      'shares rise on strong demand',
      'wins a large contract',
      'raises its profit outlook',
      'gains after an analyst upgrade',
      'beats sales estimates',
      'rallies as margins improve',
    ],
    bad: [
      'shares fall on weak demand',
      'loses a major customer',
      'cuts its profit outlook',
      'drops after an analyst downgrade',
      'misses sales estimates',
      'slides as a lawsuit widens',
    ],
    plain: [
      'sets the date of its shareholder meeting',
      'to present at an industry conference',
      'names a new head of operations',
      'moves a regional office',
      'publishes its supplier list',
    ],
  },
  krx: {
    good: [
      '수요 호조에 주가 상승',
      '대규모 수주 성공',
      '이익 전망 상향',
      '목표가 상향에 강세',
      '매출 예상치 상회',
      '수익성 개선에 반등',
    ],
    bad: [
      '수요 부진에 주가 하락',
      '주요 고객 이탈 우려',
      '이익 전망 하향',
      '목표가 하향에 약세',
      '매출 예상치 하회',
      '소송 확대에 손실 우려',
    ],
    plain: ['주주총회 일정 공고', '산업 박람회 참가', '운영 책임자 선임', '지역 사무소 이전', '협력사 명단 공개'],
  },
};
const PUBLISHERS = ['Invented Wire', 'Invented Wire', 'Invented Journal', 'Invented Forum'] as const;
const NOTABLE_MOVE = 0.008;

/** Headlines in the last hour of most days. They tell of that day's move and know nothing of the next. */
function sampleHeadlines(
  random: Random,
  market: MarketId,
  { symbol, name }: Instrument,
  { close }: Series,
  closesMs: number[],
): Headline[] {
  const subject = name.replace(INVENTED, market === 'krx' ? ',' : '');
  return closesMs.flatMap((closeMs, index) => {
    const move = index === 0 ? 0 : cell(close, index) / cell(close, index - 1) - 1;
    const count = Number(random.chance(0.75)) + Number(Math.abs(move) > 3 * NOTABLE_MOVE);
    return Array.from({ length: count }, () => {
      const felt = move + 0.005 * random.noise();
      const direction = felt > 0 ? 'good' : 'bad';
      return {
        symbol,
        text: `${subject} ${random.pick(PHRASES[market][Math.abs(felt) < NOTABLE_MOVE ? 'plain' : direction])}`,
        source: random.pick(PUBLISHERS),
        origin: 'sample',
        publishedMs: closeMs - Math.round(random.between(MINUTE_MS, HOUR_MS) / MINUTE_MS) * MINUTE_MS,
      };
    });
  });
}

const FIRST = '2024-01-02';
const LAST = '2025-12-31';
// Well before the last bar, so that the default run has a next open to fill at and later days can be run.
const LATEST = '2025-06-30';

/** An invented market on the real calendar. The same seed always gives the same bars, headlines and reports. */
export function sampleSource(seed: number, market: Market, wantedBenchmark: string | null = null): MarketSource {
  const names = sampleNames(market.id);
  const dates = market.calendar.between(FIRST, LAST);
  const prices = samplePrices(seed, market, names, dates);
  const funds = new Set(names.sectorFunds.map(({ symbol }) => symbol));
  let closesMs: number[] | undefined;

  const headlinesOf = memoize((symbol: string): Headline[] => {
    const [stock, series] = [names.universe.find((each) => each.symbol === symbol), prices.get(symbol)];
    if (stock === undefined || series === undefined) return [];
    closesMs ??= dates.map((date) => market.calendar.closeMs(date));
    return sampleHeadlines(randomStream(seed, `${symbol} news`), market.id, stock, series, closesMs);
  });

  function historyOf(symbol: string): History {
    const series = prices.get(symbol);
    if (series !== undefined)
      return { series, splits: [], knowsSplits: true, ...(funds.has(symbol) && { type: 'etf' }) };
    return { error: `${symbol} is not in the invented sample market. Pass --data with a folder of real bars.` };
  }

  return {
    async catalog(): Promise<Catalog> {
      const benchmark = wantedBenchmark?.trim().toUpperCase() ?? names.benchmark;
      // A config that spells out the market's own benchmark still runs on the sample, against its stand-in.
      if (benchmark === market.benchmark) return { ...names, latest: LATEST };
      if (prices.has(benchmark)) return { ...names, benchmark, latest: LATEST };
      throw new InputError(
        `The benchmark ${quoted(benchmark)} is not in the invented sample market. ` +
          'Pass --data with a folder of real bars, or remove benchmark from the config.',
      );
    },
    has: async (symbol) => prices.has(symbol),
    histories: async (symbols) => new Map(symbols.map((symbol) => [symbol, historyOf(symbol)])),
    filings: async (symbol) =>
      names.universe.some((stock) => stock.symbol === symbol)
        ? sampleFilings(randomStream(seed, `${symbol} filings`), market, prices.get(symbol)?.close[0] ?? 1)
        : [],
    news: async (symbols, fromMs, toMs) => ({
      headlines: publishedBetween([...new Set(symbols)].map(headlinesOf), fromMs, toMs),
      warnings: [],
    }),
  };
}
