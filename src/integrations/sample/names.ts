import { createHash } from 'node:crypto';
import type { Catalog, Instrument } from '../../domain/data/types.js';
import type { MarketId } from '../../domain/markets/types.js';

export interface SampleNames {
  universe: (Instrument & { sector: string })[];
  benchmark: string;
  volatilityIndex: string;
  sectorFunds: Catalog['sectorFunds'];
}

export const INVENTED = ' (invented)';

const COMPANIES: Record<MarketId, Record<string, string[]>> = {
  us: {
    Technology: ['Quillbyte Systems', 'Mothlight Chips', 'Pebblewire Software', 'Snorkel Owl Robotics'],
    'Health Care': ['Fernwhistle Pharma', 'Dozy Otter Medical', 'Plumwick Biolabs', 'Thimbleroot Clinics'],
    Financials: ['Acorn Moat Bank', 'Tuppence Toad Insurance', 'Ledgerloon Payments', 'Marblemouse Capital'],
    Energy: ['Gustwhisker Wind', 'Emberhog Oil', 'Sunpuddle Solar', 'Tidewhelk Power'],
    Industrials: ['Cogwaddle Machines', 'Rivetwren Aerospace', 'Slow Yak Freight', 'Boltbadger Tools'],
    Consumer: ['Crumbwhistle Foods', 'Odd Sock Outfitters', 'Fizzwick Drinks', 'Napping Fox Hotels'],
  },
  krx: {
    기술: ['도깨비반도체', '구름토끼소프트', '반딧불로봇', '달두꺼비전자'],
    헬스케어: ['산신령제약', '별주부바이오', '약손곰의료', '불로초랩'],
    금융: ['엽전두더지은행', '흥부박보험', '도토리곳간증권', '복두꺼비카드'],
    에너지: ['불가사리전력', '회오리깨비풍력', '해님달님태양광', '용궁정유'],
    산업재: ['무쇠거북중공업', '오작교건설', '축지법물류', '요술방망이기계'],
    소비재: ['곶감호랑이식품', '선녀날개의류', '우렁각시유통', '옹달샘토끼음료'],
  },
};

export function sampleNames(market: MarketId): SampleNames {
  const symbolAt = (index: number): string =>
    market === 'us' ? `DEMO${String(index + 1).padStart(2, '0')}` : `9Z${String(index + 1).padStart(3, '0')}0`;
  const universe = Object.entries(COMPANIES[market])
    .flatMap(([sector, names]) => names.map((name) => ({ name: name + INVENTED, sector })))
    .map((company, index) => ({ symbol: symbolAt(index), ...company }));
  if (market === 'krx') return { universe, benchmark: '9Z9000', volatilityIndex: '9Z9010', sectorFunds: [] };
  const sectorFunds = Object.keys(COMPANIES.us).map((sector, index) => ({ symbol: `DEMOF${index + 1}`, sector }));
  return { universe, benchmark: 'DEMOIDX', volatilityIndex: 'DEMOVOL', sectorFunds };
}

export interface Random {
  /** Uniform in [low, high). */
  between(low: number, high: number): number;
  chance(probability: number): boolean;
  /** Bell-shaped with unit variance, and never beyond three. */
  noise(): number;
  pick<Item>(items: readonly [Item, ...Item[]]): Item;
}

/** A repeatable stream (Mulberry32). Each name has its own, so the order in which they are drawn changes nothing. */
export function randomStream(seed: number, name: string): Random {
  let state = createHash('sha256').update(`${seed} ${name}`).digest().readInt32LE();
  const next = (): number => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return {
    between: (low, high) => low + next() * (high - low),
    chance: (probability) => next() < probability,
    noise: () => 2 * (next() + next() + next()) - 3,
    pick: (items) => items[Math.floor(next() * items.length)] ?? items[0],
  };
}
