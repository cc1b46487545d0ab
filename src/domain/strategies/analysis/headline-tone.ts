import { memoize } from '../../memoize.js';
import { plural } from '../../text.js';
import { bareWords } from './credibility.js';
import { abstain, NEWS_AGENT, newsFor, opinion, total } from './signal.js';
import type { Candidate, NewsItem, Signal } from './types.js';

// Model-written from general knowledge of financial headlines, and fitted to no labelled set.
// Regular endings (-s, -ed, -ing) are added by the reader; irregular forms are listed.

const words = (text: string): string[] => text.trim().split(/\s+/);

export const ENGLISH = {
  /** Good or bad according to what moves: profit that rises, or costs that do. */
  up: words(`
    rise rose risen gain jump surge soar climb rally increase grow grew grown growth higher up raise lift boost hike
    expand widen double triple accelerate spike skyrocket advance swell mount leap leapt pop`),
  down: words(`
    fall fell fallen drop decline slip slide slid sink sank sunk plunge plummet tumble slump dip decrease lower down
    cut slash reduce trim shrink shrank shrunk narrow ease slow halve retreat tank dive skid shed`),
  /** Things of which less is better. Alone they say nothing, unless they are also listed as bad. */
  burdens: words(`
    loss cost expense debt deficit inflation unemployment tariff tax risk fear concern worry pressure uncertainty
    tension default`),
  good: words(`
    beat exceed surpass outperform outperformer outpace upgrade overweight bullish bull strong stronger strongest
    strength strengthen robust solid upbeat optimistic optimism positive improve improvement recover recovery rebound
    turnaround profitable win won winner award approve approval breakthrough success successful buyback repurchase
    upside undervalued attractive boom thrive shine stellar blowout impressive favorable favourable benefit tailwind
    resilient confident better gainer breakout milestone accumulate cheer`),
  bad: words(`
    miss downgrade underperform underweight bearish bear weak weaker weakest weakness weaken poor disappoint
    disappointment negative pessimistic warn loss lose lost loser lawsuit sue probe investigate investigation subpoena
    fraud scandal fined penalty recall bankrupt bankruptcy insolvency default layoff halt suspend delay ban breach
    hack outage crash collapse crisis recession slowdown downturn selloff rout fear concern worry headwind downside
    overvalued struggle trouble woe hurt threat threaten fail failure reject resign resignation oust delist writedown
    impairment dilution shortfall shortage worse worst worsen falter stumble lag drag sluggish gloomy bleak caution
    cautious violation indict antitrust boycott setback disrupt disruption`),
  /** Read before the single words, with any ending on either word. */
  goodPairs: `record high, record profit, record revenue, record sale, record quarter, time high, week high, new high,
    top estimate, top expectation, top forecast, above estimate, above expectation, above forecast, buy rating,
    strong buy, top pick, new contract, secure contract, secure order, special dividend, to profit`,
  badPairs: `record low, time low, week low, new low, below estimate, below expectation, below forecast, sell rating,
    sell off, job cut, cut job, lay off, laid off, step down, shut down, going concern, class action, short seller,
    under pressure, withdraw guidance, withdraw forecast, pull guidance, write down, on strike,
    low growth, slow growth, slower growth, growth slow`,
  /** Turns of phrase whose words would mislead. */
  idlePairs: `set up, sign up, team up, up to, up for, up with, line up, wrap up, come up, break down, double down,
    price hike, price increase, higher price, advanced micro, not only, not just`,
  negators: words(`
    not no never without cannot cant wont isnt arent wasnt werent doesnt dont didnt hasnt havent unlikely deny denies
    denied avoid avoids avoided`),
};

// Model-written from general knowledge of financial headlines, and fitted to no labelled set.
// Korean joins particles and endings to a word, so these are stems, found anywhere in the text.

const koreanWords = (text: string): string[] => text.trim().split(/\s+/);

export const KOREAN = {
  up: koreanWords(`
    상승 급등 폭등 증가 급증 확대 상향 성장 오름 올라 올랐 오른 늘어 늘었 껑충 치솟 뛰었 고조 ↑`),
  down: koreanWords(`
    하락 급락 폭락 감소 급감 축소 하향 둔화 내림 떨어 줄어 줄었 절감 완화 삭감 반토막 ↓`),
  burdens: koreanWords('적자 손실 비용 부채 원가 관세 우려 리스크 불확실성 부담'),
  good: koreanWords(`
    호실적 호조 호재 호황 강세 반등 회복 개선 흑자 신고가 상한가 최고치 사상최대 역대최대 최대실적 서프라이즈 상회 웃돌
    돌파 수주 순매수 매수세 매수추천 자사주매입 자사주소각 주주환원 승인 성공 수혜 기대감 긍정 낙관 저평가 훈풍 순항
    선방 견조 턴어라운드 랠리 공급계약 계약체결 타결`),
  bad: koreanWords(`
    부진 악재 악화 불황 약세 적자 손실 신저가 하한가 최저치 쇼크 하회 밑돌 역성장 순매도 매도세 우려 리스크 불확실성 위기
    침체 소송 피소 제재 과징금 벌금 압수수색 기소 횡령 배임 분식 리콜 결함 파업 화재 해킹 유출 중단 지연 차질 철회 취소
    유상증자 상장폐지 거래정지 파산 부도 구조조정 경고 부정적 비관 고평가 타격 먹구름 논란 패소 실패 무산 불발`),
  /** They follow the word that they reverse: 개선되지 않아, 우려 해소, 수주 실패. */
  negators: koreanWords('않 없 못 아니 아냐 해소 탈출 벗어 실패 무산 불발 취소 철회'),
};

/** A `move` takes its meaning from what moves; a `burden` is a thing of which less is better. */
interface Meaning {
  tone: number;
  move?: boolean;
  burden?: boolean;
}

/** A word that was found, and where: in words for English, in characters for Korean. */
interface Hit extends Meaning {
  at: number;
  negated: boolean;
}

function lexicon(lists: typeof KOREAN, formsOf: (word: string) => string[]): Map<string, Meaning> {
  const meanings = new Map<string, Meaning>();
  const add = (words: string[], meaning: Partial<Meaning>): void => {
    for (const form of words.flatMap(formsOf)) meanings.set(form, { tone: 0, ...meanings.get(form), ...meaning });
  };
  add(lists.up, { tone: 1, move: true });
  add(lists.down, { tone: -1, move: true });
  add(lists.good, { tone: 1 });
  add(lists.bad, { tone: -1 });
  add(lists.burdens, { burden: true });
  return meanings;
}

/** More forms than English has; those that do not exist never match. */
function inflections(word: string): string[] {
  const stems = [word.replace(/e$/, ''), word.replace(/y$/, 'i'), word + word.slice(-1)];
  return [word, `${word}s`, ...stems.flatMap((stem) => [`${stem}es`, `${stem}ed`, `${stem}ing`])];
}

const pairs = (list: string, tone: number): [string, Meaning][] =>
  list.split(/,\s+/).flatMap((pair) => {
    const [first = '', second = ''] = pair.split(' ');
    return inflections(first).flatMap((a) =>
      inflections(second).map((b): [string, Meaning] => [`${a} ${b}`, { tone }]),
    );
  });

const ENGLISH_WORDS = lexicon(ENGLISH, inflections);
for (const lookalike of ['ups', 'wines', 'popes', 'bearing', 'bearings']) ENGLISH_WORDS.delete(lookalike);
const ENGLISH_PAIRS = new Map([
  ...pairs(ENGLISH.goodPairs, 1),
  ...pairs(ENGLISH.badPairs, -1),
  ...pairs(ENGLISH.idlePairs, 0),
]);
const PAIR_OPENERS = new Set([...ENGLISH_PAIRS.keys()].map((pair) => pair.split(' ')[0]));
const ENGLISH_NEGATORS = new Set(ENGLISH.negators);
const KOREAN_WORDS = lexicon(KOREAN, (word) => [word]);
// Longest first, so that 역성장 is not read as 성장. A compound may be written with spaces.
const KOREAN_STEMS = [...KOREAN_WORDS.keys()]
  .sort((a, b) => b.length - a.length)
  .map((word) => (word.length > 3 ? [...word].join(' ?') : word));
const KOREAN_PATTERN = new RegExp(`(${KOREAN_STEMS.join('|')})(.{0,4}?(?:${KOREAN.negators.join('|')}))?`, 'g');

function englishHits(clause: string): Hit[] {
  const words = bareWords(clause).split(' ');
  const hits: Hit[] = [];
  let negatedThrough = -1;
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? '';
    const pair = PAIR_OPENERS.has(word) ? ENGLISH_PAIRS.get(`${word} ${words[at + 1]}`) : undefined;
    const meaning = pair ?? ENGLISH_WORDS.get(word);
    if (meaning !== undefined) hits.push({ at, negated: at <= negatedThrough, ...meaning });
    if (pair !== undefined) at++;
    else if (ENGLISH_NEGATORS.has(word) || (word.startsWith('fail') && words[at + 1] === 'to')) negatedThrough = at + 3;
  }
  return hits;
}

const koreanHits = (clause: string): Hit[] =>
  [...clause.matchAll(KOREAN_PATTERN)].map(({ 1: stem = '', 2: negator, index }) => ({
    tone: 0,
    ...KOREAN_WORDS.get(stem.replaceAll(' ', '')),
    at: index,
    negated: negator !== undefined,
  }));

/** One vote a word. A move next to a burden is one vote the other way: "loss narrows" is good news. */
function votesOf(hits: Hit[], reach: number): number[] {
  const votes: number[] = [];
  for (let i = 0; i < hits.length; i++) {
    const [hit, next] = [hits[i], hits[i + 1]];
    if (hit === undefined) break;
    const near = next !== undefined && next.at - hit.at <= reach;
    const move = near && (hit.burden || next.burden) ? [hit, next].find((word) => word.move) : undefined;
    if (move !== undefined) i++;
    const tone = move === undefined ? hit.tone : -move.tone;
    if (tone !== 0) votes.push(hit.negated || move?.negated ? -tone : tone);
  }
  return votes;
}

/** Neither a negation nor a burden reaches past these: in "falls on tariff fears" it is not the tariff that falls. */
const CLAUSE_END = /[,;:!?…]|\.\s|\s[-–—]\s|\s(?:but|as|after|amid|despite|while|on(?! strike))\s/i;

/** In [-1, 1]: good words less bad ones, over their number plus one. A question counts half. */
export function headlineTone(text: string): number {
  const votes = text
    .normalize('NFKC')
    .split(CLAUSE_END)
    .flatMap((clause) => [
      ...votesOf(englishHits(clause), 2),
      ...(/[가-힣]/.test(clause) ? votesOf(koreanHits(clause), 10) : []),
    ]);
  return (total(votes) / (votes.length + 1)) * (text.includes('?') ? 0.5 : 1);
}

/** A headline is read on each day of the look-back. */
const toneOf = memoize(headlineTone);

/** A word list misreads often, so it is never trusted as far as this. */
const CONFIDENCE_CEILING = 0.6;

function readHeadlines(symbol: string, items: NewsItem[]): Signal {
  if (items.length === 0) return abstain(NEWS_AGENT, symbol, 'No recent headlines.');
  const read = items.map(({ headline, credibility }) => ({ tone: toneOf(headline), credibility }));
  const weight = total(read.map(({ credibility }) => credibility));
  if (weight === 0) return abstain(NEWS_AGENT, symbol, 'No recent headline has any credibility.');
  const positive = read.filter(({ tone }) => tone > 0).length;
  const negative = read.filter(({ tone }) => tone < 0).length;
  // Finding no listed word says little: the headline may be neutral, or merely beyond the list.
  const evidence = total(read.map(({ tone, credibility }) => (tone === 0 ? credibility / 10 : credibility)));
  const credibility = weight / read.length;
  return opinion(NEWS_AGENT, symbol, {
    signal: total(read.map((item) => item.tone * item.credibility)) / weight,
    confidence: (CONFIDENCE_CEILING * evidence) / (evidence + 1),
    reason: `${plural(read.length, 'headline')} by word list: ${positive} positive, ${negative} negative; credibility ${credibility.toFixed(2)}.`,
    features: { headlines: read.length, positive, negative, credibility },
  });
}

/** The news analyst when no model is set. */
export const headlineSignals = (news: NewsItem[], scan: Candidate[]): Signal[] =>
  scan.map(({ symbol }) => readHeadlines(symbol, newsFor(symbol, news)));
