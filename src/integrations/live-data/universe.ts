import type { Catalog, Instrument } from '../../domain/data/types.js';
import type { MarketId } from '../../domain/markets/types.js';

/** By sector, as `SYMBOL Name`. Large and liquid in 2025, which flatters any look at earlier years. */
const COMPANIES: Record<MarketId, Record<string, string[]>> = {
  us: {
    Technology: ['AAPL Apple', 'MSFT Microsoft', 'NVDA Nvidia', 'AVGO Broadcom', 'AMD AMD', 'ORCL Oracle'],
    'Communication Services': ['GOOGL Alphabet', 'META Meta Platforms', 'NFLX Netflix', 'DIS Walt Disney'],
    'Consumer Discretionary': ['AMZN Amazon', 'TSLA Tesla', 'HD Home Depot', "MCD McDonald's"],
    'Consumer Staples': ['WMT Walmart', 'COST Costco', 'PG Procter & Gamble', 'KO Coca-Cola'],
    Financials: ['JPM JPMorgan Chase', 'BAC Bank of America', 'GS Goldman Sachs', 'V Visa', 'MA Mastercard'],
    'Health Care': ['LLY Eli Lilly', 'UNH UnitedHealth', 'JNJ Johnson & Johnson', 'ABBV AbbVie', 'MRK Merck'],
    Industrials: ['CAT Caterpillar', 'GE GE Aerospace', 'BA Boeing', 'UNP Union Pacific'],
    Energy: ['XOM Exxon Mobil', 'CVX Chevron'],
    Materials: ['LIN Linde', 'FCX Freeport-McMoRan'],
    Utilities: ['NEE NextEra Energy', 'DUK Duke Energy'],
    'Real Estate': ['PLD Prologis', 'AMT American Tower'],
  },
  krx: {
    기술: ['005930 삼성전자', '000660 SK하이닉스', '009150 삼성전기', '042700 한미반도체', '066570 LG전자'],
    이차전지: ['373220 LG에너지솔루션', '006400 삼성SDI', '003670 포스코퓨처엠'],
    커뮤니케이션: ['035420 NAVER', '035720 카카오', '259960 크래프톤', '017670 SK텔레콤', '030200 KT'],
    자동차: ['005380 현대차', '000270 기아', '012330 현대모비스'],
    금융: ['105560 KB금융', '055550 신한지주', '086790 하나금융지주', '316140 우리금융지주', '032830 삼성생명'],
    헬스케어: ['207940 삼성바이오로직스', '068270 셀트리온', '000100 유한양행', '128940 한미약품'],
    산업재: [
      '012450 한화에어로스페이스',
      '034020 두산에너빌리티',
      '329180 HD현대중공업',
      '028260 삼성물산',
      '011200 HMM',
    ],
    소재: ['005490 POSCO홀딩스', '051910 LG화학', '010130 고려아연'],
    에너지: ['096770 SK이노베이션', '010950 S-Oil', '015760 한국전력'],
    소비재: ['033780 KT&G', '090430 아모레퍼시픽', '097950 CJ제일제당', '271560 오리온'],
  },
};

const US_FUNDS = {
  XLK: 'Technology',
  XLC: 'Communication Services',
  XLY: 'Consumer Discretionary',
  XLP: 'Consumer Staples',
  XLF: 'Financials',
  XLV: 'Health Care',
  XLI: 'Industrials',
  XLE: 'Energy',
  XLB: 'Materials',
  XLU: 'Utilities',
  XLRE: 'Real Estate',
};

export const isBuiltInFund = (symbol: string): boolean => symbol === 'SPY' || Object.hasOwn(US_FUNDS, symbol);

export const defaultUniverse = (market: MarketId): Instrument[] =>
  Object.entries(COMPANIES[market]).flatMap(([sector, entries]) =>
    entries.map((entry) => {
      const [symbol = '', ...words] = entry.split(' ');
      return { symbol, name: words.join(' '), sector };
    }),
  );

export const referencesOf = (market: MarketId): Pick<Catalog, 'volatilityIndex' | 'sectorFunds'> =>
  market === 'us'
    ? { volatilityIndex: 'VIX', sectorFunds: Object.entries(US_FUNDS).map(([symbol, sector]) => ({ symbol, sector })) }
    : { volatilityIndex: null, sectorFunds: [] };
