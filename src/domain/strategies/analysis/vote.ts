import type { Config } from '../../config.js';
import { cell, type Series } from '../../data/series.js';
import type { Listing, Snapshot } from '../../data/types.js';
import { type Decimal, dec, exactShares, formatPercent, priceOf, shareDecimals, sharesFor } from '../../money.js';
import { compareText, plural } from '../../text.js';
import { yearlyVolatility } from './indicators.js';
import { usableListing } from './scanner.js';
import {
  abstain,
  clamp,
  DEBATE_AGENT,
  hasView,
  isAnalyst,
  mean,
  NEUTRAL,
  NEWS_AGENT,
  newsFor,
  opinion,
  pullOf,
  rounded,
  signalsFor,
  signed,
  total,
  weightedMean,
  weightOf,
} from './signal.js';
import type { Candidate, Debate, NewsItem, Proposal, Report, Signal } from './types.js';

const VOLATILITY_DAYS = 60;
/** A quiet spell understates a stock's risk, and dividing by it would ask for a huge position. */
const LEAST_VOLATILITY = 0.1;
/** A mean of several views seldom passes this, so it counts as full conviction. */
const FULL_CONVICTION = 0.5;

export interface Size {
  shares: number;
  /** Of equity, at the close. */
  weight: number;
  volatility: number;
  /** Whether `risk.maxPosition` set the size. */
  capped: boolean;
}

/** The position that a score earns, or undefined with too few bars to measure volatility. */
function targetSize(series: Series, score: number, equity: Decimal, config: Config): Size | undefined {
  const { vote, risk } = config;
  const measured = yearlyVolatility(series.close, VOLATILITY_DAYS);
  const close = priceOf(cell(series.close, -1) || 0);
  if (measured === undefined || close.lte(0)) return undefined;
  const volatility = Math.max(measured, LEAST_VOLATILITY);
  const share = (vote.positionVolatility / volatility) * clamp(score / FULL_CONVICTION, 0, 1);
  const wanted = sharesFor(equity.times(share.toFixed(6)), close, shareDecimals(config));
  // The cap holds at the highest price that the order may pay.
  const most = sharesFor(
    equity.times(risk.maxPosition),
    close.times(dec(risk.priceCollar).plus(1)),
    shareDecimals(config),
  );
  const shares = Math.min(wanted, most);
  const weight = shares === 0 ? 0 : close.times(shares).toNumber() / equity.toNumber();
  return { shares, weight, volatility, capped: wanted > most };
}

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
  const held = Math.max(0, ballot.held[symbol] ?? 0);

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
    quantity: exactShares(Math.abs(target - held)),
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

const agentOf = ({ agent }: Signal): string => agent;
const stance = ({ agent, signal }: Signal): string => `${agent} ${signed(signal)}`;

/** One report per scanned symbol. `bullish`, `bearish` and `abstained` name agents. */
export function mergeSignals(scan: Candidate[], signals: Signal[]): Report[] {
  return scan.map(({ symbol }) => {
    const analysts = signalsFor(symbol, signals).filter(isAnalyst);
    const views = analysts.filter(hasView);
    const bulls = views.filter(({ signal }) => signal >= NEUTRAL);
    const bears = views.filter(({ signal }) => signal <= -NEUTRAL);
    return {
      symbol,
      lean: weightedMean(views),
      bullish: bulls.map(agentOf),
      bearish: bears.map(agentOf),
      abstained: analysts.filter(({ abstained }) => abstained).map(agentOf),
      disagreements: bulls.flatMap((bull) => bears.map((bear) => `${stance(bull)} against ${stance(bear)}`)),
    };
  });
}

/** The ruling brings no evidence of its own, so it weighs half as much as an average analyst. */
const ECHO = 0.5;

const argument = ({ agent, reason }: Signal): string => `${agent}: ${reason}`;

function verdictOf(bull: number, bear: number): string {
  if (bull + bear === 0) return 'Neither side has a case';
  const [high, low] = [Math.max(bull, bear).toFixed(2), Math.min(bull, bear).toFixed(2)];
  if (high === low) return `The sides are even at ${high}`;
  return `The ${bull > bear ? 'bull' : 'bear'} case leads, ${high} to ${low}`;
}

function weigh(report: Report, all: Signal[]): { debate: Debate; signal: Signal } {
  const { symbol } = report;
  const views = signalsFor(symbol, all).filter(isAnalyst).filter(hasView);
  const side = (sign: number): Signal[] =>
    views.filter(({ signal }) => sign * signal >= NEUTRAL).sort((a, b) => sign * (pullOf(b) - pullOf(a)));
  const [bulls, bears] = [side(1), side(-1)];
  const [bull, bear] = [total(bulls.map(pullOf)), Math.abs(total(bears.map(pullOf)))];
  const verdict = views.length === 0 ? 'No analyst gave a view' : verdictOf(bull, bear);
  const ruling = `${verdict} (by rule; no model took part).`;
  const debate: Debate = { symbol, method: 'rules', bull: bulls.map(argument), bear: bears.map(argument), ruling };
  if (views.length === 0) return { debate, signal: abstain(DEBATE_AGENT, symbol, ruling) };

  // A contested lean is drawn toward zero, and a one-sided one stands.
  const margin = bull + bear === 0 ? 0 : Math.abs(bull - bear) / (bull + bear);
  const confidence = (ECHO * weightOf(views)) / views.length;
  const features = { bull, bear };
  const signal = opinion(DEBATE_AGENT, symbol, { signal: report.lean * margin, confidence, reason: ruling, features });
  return { debate, signal };
}

/** The debate when no model is set: the analysts' evidence for and against, strongest first, weighed by rule. */
export function debateByRule(reports: Report[], signals: Signal[]): { debate: Debate[]; signals: Signal[] } {
  const results = reports.map((report) => weigh(report, signals));
  return { debate: results.map(({ debate }) => debate), signals: results.map(({ signal }) => signal) };
}
