import { cell, type Series } from '../../../domain/data/series.js';
import type { Headline, Instrument } from '../../../domain/data/types.js';
import { HOUR_MS, MINUTE_MS } from '../../../domain/dates.js';
import type { MarketId } from '../../../domain/market/types.js';
import { INVENTED } from './names.js';
import type { Random } from './random.js';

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
export function sampleHeadlines(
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
