/** Model-written tiers: a judgement of editorial checking, not a measurement. Lowest first, and the first match wins. */
const TIERS: readonly (readonly [score: number, names: string])[] = [
  [
    0.2,
    'forum, forums, blog, blogs, blogspot, substack, reddit, stocktwits, twitter, x com, youtube, tiktok, telegram, ' +
      'discord, message board, tistory, 블로그, 카페, 토론방, 토론실, 커뮤니티, 유튜브, 텔레그램, 디시인사이드',
  ],
  // Opinion pieces, and what companies say of themselves.
  [
    0.45,
    'seeking alpha, motley fool, fool com, zacks, investorplace, marketbeat, tipranks, gurufocus, simply wall st, ' +
      'insider monkey, pr newswire, business wire, globe newswire, accesswire, press release, 뉴스와이어, 보도자료',
  ],
  [
    0.9,
    'reuters, bloomberg, dow jones, wall street journal, wsj, financial times, ft com, associated press, ap, ' +
      'ap news, sec gov, nikkei, yonhap, yna, 연합뉴스, 연합인포맥스, 로이터, 블룸버그, 전자공시, 한국거래소',
  ],
  [
    0.75,
    'wire, newswire, cnbc, marketwatch, barrons, new york times, nytimes, washington post, economist, bbc, cnn, ' +
      'fortune, axios, morningstar, investors business daily, korea herald, hankyung, mk co kr, 한국경제, 매일경제, ' +
      '서울경제, 머니투데이, 이데일리, 조선비즈, 조선일보, 중앙일보, 동아일보, 한겨레, 파이낸셜뉴스, 아시아경제, ' +
      '헤럴드경제, 전자신문, 뉴스1, 뉴시스, kbs, mbc, sbs, ytn',
  ],
];
const UNKNOWN = 0.5;
const HEARSAY_CAP = 0.3;

const HEARSAY =
  /\b(rumou?r(s|ed)?|unconfirmed|unverified|sponsored|guaranteed|millionaires?|to the moon|must[- ]buy|no[- ]brainer|screaming buy|hot (stock|tip)s?|get rich|(could|will|set to) (skyrocket|explode)|to buy (right )?now|before it.s too late)\b|!!|루머|찌라시|지라시|소문|카더라|인수설|매각설|합병설|급등주|추천주|리딩방|대박|\[광고\]/i;

/** Whole words, so that "Wired" is no wire, with optional spaces, so that "SeekingAlpha" is Seeking Alpha. */
const PATTERNS = TIERS.map(([score, names]) => ({
  score,
  pattern: new RegExp(`(?<![a-z])(${names.replaceAll(', ', '|').replaceAll(' ', ' ?')})(?![a-z])`),
}));

/** Lower-case words and numbers with single spaces between them. */
export const bareWords = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/['’]/g, '')
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();

/** In [0, 1]. The user's score for a publisher is final; otherwise rumour or sales wording caps the tier's. */
export function credibilityOf(publisher: string | null, headline: string, overrides: Record<string, number>): number {
  const name = bareWords(publisher ?? '');
  const chosen = Object.entries(overrides).filter(([key]) => bareWords(key) === name);
  if (chosen.length > 0) return Math.min(...chosen.map(([, score]) => score));
  const score = PATTERNS.find(({ pattern }) => pattern.test(name))?.score ?? UNKNOWN;
  return HEARSAY.test(headline) ? Math.min(score, HEARSAY_CAP) : score;
}
