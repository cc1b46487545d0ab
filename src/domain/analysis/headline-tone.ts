import { remembered } from '../remembered.js';
import { plural } from '../text.js';
import { bareWords } from './credibility.js';
import { abstain, NEWS_AGENT, newsFor, opinion, total } from './signal.js';
import type { Candidate, NewsItem, Signal } from './types.js';
import { ENGLISH } from './words-english.js';
import { KOREAN } from './words-korean.js';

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
const toneOf = remembered(headlineTone);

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
