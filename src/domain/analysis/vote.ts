import type { Config } from '../config.js';
import type { Listing, Snapshot } from '../data/types.js';
import { type Decimal, formatPercent } from '../money.js';
import { compareText, plural } from '../text.js';
import { usableListing } from './listings.js';
import {
  hasView,
  isAnalyst,
  mean,
  NEWS_AGENT,
  newsFor,
  pullOf,
  rounded,
  signalsFor,
  signed,
  weightedMean,
  weightOf,
} from './signal.js';
import { type Size, targetSize } from './sizing.js';
import type { Candidate, NewsItem, Proposal, Signal } from './types.js';

interface Ballot {
  snapshot: Snapshot;
  config: Config;
  scan: Candidate[];
  signals: Signal[];
  news: NewsItem[];
  equity: Decimal;
  /** Shares held, plus those being bought, less those being sold. */
  held: Record<string, number>;
  /** Symbols with a protective exit, which the vote leaves out. */
  leaving: readonly string[];
}

/** The shares to hold afterwards, and why. */
interface Aim {
  target: number;
  reason: string;
}

/** Confidence short of this sum counts as a neutral vote, so that a few unsure voters cannot make a large score. */
const LEAST_WEIGHT = 1;
const ACTION_ORDER = { sell: 0, buy: 1, hold: 2 } as const;

/** Two decimals, or four where two would make a score look equal to a threshold that it misses. */
function scoreText(score: number, { buyAbove, sellBelow }: Config['vote']): string {
  const isNearMiss = [buyAbove, sellBelow].some((bar) => score !== bar && signed(score) === signed(bar));
  return `Score ${signed(score, isNearMiss ? 4 : 2)}`;
}

function aimToBuy(
  listing: Listing | undefined,
  size: Size | undefined,
  score: number,
  held: number,
  config: Config,
): Aim {
  const lead = scoreText(score, config.vote);
  const stay = (why: string): Aim => ({ target: held, reason: `${lead}, but ${why}.` });
  if (listing !== undefined && listing.role !== 'stock') return stay('it is only watched, never traded');
  if (size === undefined) return stay('there are too few usable prices to size a position');
  const { shares, weight, volatility, capped } = size;
  if (shares === 0) return stay('its target is less than one share');
  if (held >= shares) return stay(`the holding of ${held} already meets the target of ${shares}`);
  if (held > 0 && shares - held <= shares * config.vote.rebalanceBand) {
    return stay(
      `the holding of ${held} is within ${formatPercent(config.vote.rebalanceBand)} of the target of ${shares}`,
    );
  }
  const basis = capped ? 'the position cap' : `${(volatility * 100).toFixed(0)}% volatility`;
  const owned = held > 0 ? `; ${held} held` : '';
  return {
    target: shares,
    reason: `${lead}: target ${plural(shares, 'share')}, ${formatPercent(weight)} of equity at ${basis}${owned}.`,
  };
}

/** A holding whose conviction has faded is cut to its target. */
function aimToTrim(size: Size | undefined, score: number, held: number, config: Config): Aim | undefined {
  if (size === undefined || size.shares === 0 || held - size.shares <= held * config.vote.rebalanceBand)
    return undefined;
  const target = `${plural(size.shares, 'share')}, ${formatPercent(size.weight)} of equity`;
  return { target: size.shares, reason: `${scoreText(score, config.vote)}: trim the ${held} held to ${target}.` };
}

function noQuorum(signals: Signal[], voters: number, quorum: number): string {
  const absent = signals.filter((signal) => isAnalyst(signal) && signal.abstained).map(({ agent }) => agent);
  const who = absent.length === 0 ? '' : `; ${absent.join(', ')} abstained`;
  return `No quorum: ${plural(voters, 'analyst')} voted and a buy needs ${quorum}${who}.`;
}

function propose(symbol: string, ballot: Ballot): Proposal {
  const { snapshot, config, equity } = ballot;
  const { vote } = config;
  const signals = signalsFor(symbol, ballot.signals);
  const views = signals.filter(hasView);
  const voters = new Set(views.filter(isAnalyst).map(({ agent }) => agent)).size;
  const quorum = voters >= vote.quorum;
  const score = weightedMean(views, LEAST_WEIGHT);
  const held = Math.max(0, Math.floor(ballot.held[symbol] ?? 0));

  const aim = (): Aim => {
    const lead = scoreText(score, vote);
    // Reducing risk needs no quorum, but it does need a view: silence scores 0, and `sellBelow` may be 0.
    if (held > 0 && score <= vote.sellBelow && weightOf(views) > 0) {
      return { target: 0, reason: `${lead} is at or below ${signed(vote.sellBelow)}: sell the ${held} held.` };
    }
    if (!quorum) return { target: held, reason: noQuorum(signals, voters, vote.quorum) };
    if (held === 0 && score < vote.buyAbove)
      return { target: 0, reason: `${lead} is below the ${signed(vote.buyAbove)} needed to buy.` };
    const listing = usableListing(snapshot, symbol);
    // A trim never goes below the size at which a position is opened.
    const size = listing && targetSize(listing.series, Math.max(score, vote.buyAbove), equity, config);
    const trim = aimToTrim(size, score, held, config);
    if (trim !== undefined) return trim;
    if (score >= vote.buyAbove) return aimToBuy(listing, size, score, held, config);
    return { target: held, reason: `${lead} is above the ${signed(vote.sellBelow)} to sell: keep the ${held} held.` };
  };
  const { target, reason } = aim();

  const trade = target > held ? 'buy' : 'sell';
  const action = target === held ? 'hold' : trade;
  const newsSpoke = action === 'buy' && views.some((view) => view.agent === NEWS_AGENT && pullOf(view) > 0);
  const headlines = newsSpoke ? newsFor(symbol, ballot.news) : [];
  return {
    symbol,
    action,
    quantity: Math.abs(target - held),
    target,
    score,
    confidence: rounded(mean(views.map(({ confidence }) => confidence))),
    quorum,
    reason,
    newsCredibility: headlines.length === 0 ? null : rounded(mean(headlines.map(({ credibility }) => credibility))),
  };
}

/** Sells come first, then buys by falling score, then holds: the order in which limits and cash are used up. */
export function proposeTrades(input: Ballot): Proposal[] {
  return input.scan
    .filter(({ symbol }) => !input.leaving.includes(symbol))
    .map(({ symbol }) => propose(symbol, input))
    .sort(
      (a, b) => ACTION_ORDER[a.action] - ACTION_ORDER[b.action] || b.score - a.score || compareText(a.symbol, b.symbol),
    );
}
