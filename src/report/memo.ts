// What opens a symbol's part of a report: the conclusion, and what an investor needs in order to judge it.
import { drawdowns } from '../domain/backtest.js';
import { quartersOf, yearBefore } from '../domain/data/filings.js';
import { cell, type Series } from '../domain/data/series.js';
import type { Listing } from '../domain/data/types.js';
import { marketOf } from '../domain/markets/index.js';
import { formatPercent } from '../domain/money.js';
import { coMovement } from '../domain/strategies/analysis/co-movement.js';
import { sma, yearlyVolatility } from '../domain/strategies/analysis/indicators.js';
import { usableListing } from '../domain/strategies/analysis/scanner.js';
import { signed, signedPercent } from '../domain/strategies/analysis/signal.js';
import type { Advice } from '../domain/team/advice.js';
import { type Company, earningsView, median } from '../domain/team/company.js';
import type { Opinion } from '../domain/team/opinion.js';
import {
  type Block,
  type Card,
  cardsOf,
  headed,
  listOf,
  price,
  type RunFacts,
  said,
  type Tag,
  type Tone,
  tableOf,
} from './document.js';
import { whyDecided } from './failures.js';
import { nameOf, type Words } from './words.js';

const TONES: Record<Advice, Tone> = {
  buy: 'good',
  add: 'good',
  hold: 'quiet',
  wait: 'warn',
  trim: 'warn',
  sell: 'bad',
  avoid: 'bad',
};

export const adviceTag = (advice: Advice, words: Words): Tag => ({
  text: words.memo.advice[advice],
  tone: TONES[advice],
});

interface Subject extends RunFacts {
  symbol: string;
  listing: Listing | undefined;
  company: Company | undefined;
  words: Words;
}

const spokenBy = ({ opinions, symbol }: Subject, role: string): Opinion[] =>
  opinions.filter((one) => one.symbol === symbol && one.role === role && !one.abstained);

/** The judge's thesis, or else who was for and against. */
export function thesisOf({ opinions, state }: RunFacts, symbol: string, words: Words): string {
  const ruling = opinions.find((one) => one.symbol === symbol && one.role === 'judge' && !one.abstained);
  const report = state.reports.find((one) => one.symbol === symbol);
  const names = (agents: string[]): string =>
    agents.map((agent) => (agent === 'llm_analyst' ? words.names.news : nameOf(agent, words))).join(', ');
  return ruling?.summary ?? (report ? words.memo.byRule(names(report.bullish), names(report.bearish)) : '');
}

function conclusion(subject: Subject): Block[] {
  const { symbol, view, state, words } = subject;
  const [advice, decision] = [view.advice[symbol], view.decisions.find((one) => one.symbol === symbol)];
  if (advice === undefined) return [];
  const [ruling] = spokenBy(subject, 'judge');
  const isByHand = advice === 'sell' && decision?.action === 'hold';
  const why = isByHand ? words.memo.byHand : decision && whyDecided(decision, view.approval);
  const [trader] = spokenBy(subject, 'trader');
  const isHeldBack = state.proposals.some(
    (one) => one.symbol === symbol && one.withheld && one.withheld.cause !== 'earnings',
  );
  return [
    { kind: 'text', text: `${words.memo.advice[advice]}. ${thesisOf(subject, symbol, words)}` },
    ...said(
      [[why, isHeldBack && trader?.summary].filter(Boolean).join(' ')].filter(Boolean),
      advice === 'wait' ? 'warn' : 'quiet',
    ),
    ...said(ruling?.model ? [words.memo.writtenBy(ruling.model)] : [], 'quiet'),
  ];
}

const compact = (value: number, { locale }: Words): string =>
  value.toLocaleString(locale, { notation: 'compact', maximumSignificantDigits: 4 });
const level = (value: number, { state }: RunFacts): string => price(value.toFixed(marketOf(state.config).cashDecimals));

function priceRows(series: Series, subject: Subject): string[][] {
  const { snapshot, symbol, words } = subject;
  const market = snapshot?.benchmark === symbol ? undefined : snapshot && usableListing(snapshot, snapshot.benchmark);
  const row = (name: string, read: (one: Series) => string | false | undefined): string[][] => {
    const [own, theirs] = [read(series), market && read(market.series)];
    return own ? [[name, own, theirs ? `${market?.symbol} ${theirs}` : '']] : [];
  };
  const beta = market && coMovement(series, market.series)?.beta;
  return [
    [words.close, level(cell(series.close, -1), subject), ''],
    ...([21, 63, 252] as const).flatMap((bars) =>
      row(
        words.memo.returns[bars],
        ({ close }) => close.length > bars && signedPercent(cell(close, -1) / cell(close, -1 - bars) - 1),
      ),
    ),
    ...row(words.memo.volatility, ({ close }) => formatPercent(yearlyVolatility(close, 252) ?? 0)),
    ...row(words.memo.deepestFall, ({ close }) => signedPercent(Math.min(...drawdowns(close.subarray(-253))))),
    ...(beta ? [[words.memo.beta, beta.toFixed(2), '']] : []),
  ];
}

function valuationRows({ company, words }: Subject): string[][] {
  if (company === undefined || typeof company.multiples === 'string') return [];
  const { multiples, past, peers } = company;
  const rows = (['earnings', 'sales', 'book'] as const).flatMap((key) => {
    const [own, theirs] = [past, peers].map((some) => median(some.map((one) => one[key]))?.toFixed(1));
    const others = [
      own && `${words.memo.ownPast} ${own}`,
      theirs && `${words.memo.peers} ${theirs}`,
      key !== 'book' && words.memo.bases[multiples.basis],
    ];
    const now = multiples[key];
    return now === null ? [] : [[words.memo.multiples[key], now.toFixed(1), others.filter(Boolean).join('; ')]];
  });
  const named = peers.length > 0 ? `${words.memo.peers}: ${peers.map(({ symbol }) => symbol).join(', ')}` : '';
  return [[words.memo.marketValue, compact(multiples.marketValue, words), named], ...rows];
}

function quartersTable({ company, words }: Subject): Block[] {
  const all = quartersOf(company?.filings ?? []);
  const rows = all.slice(0, 8).map((quarter) => {
    const { endDate, revenue, operatingIncome, netIncome } = quarter;
    const before = yearBefore(quarter, all)?.revenue;
    const margins = [operatingIncome, netIncome].map((part) =>
      part !== null && revenue ? formatPercent(part / revenue) : '',
    );
    return [
      endDate,
      revenue === null ? '' : compact(revenue, words),
      revenue && before ? signedPercent(revenue / before - 1) : '',
      ...margins,
    ];
  });
  return tableOf(
    words.memo.quarters.map((name, at) => (at === 0 ? { name } : { name, kind: 'number' })),
    rows,
  );
}

/** Each side's opening claims, and its reply to the other's. */
function cases(subject: Subject): Card[] {
  const { symbol, state, words } = subject;
  const byRule = state.debate.find((one) => one.symbol === symbol);
  return (['bull', 'bear'] as const).flatMap((side): Card[] => {
    const title = side === 'bull' ? words.memo.caseFor : words.memo.caseAgainst;
    const [opening, ...later] = spokenBy(subject, side);
    const reply = later.at(-1);
    if (opening) {
      const [first = { text: '', evidence: [] }, ...more] = reply?.claims ?? [];
      const answer = { ...first, text: `${words.memo.rebuttal}: ${reply?.summary} ${first.text}`.trim() };
      const claims = [...opening.claims, ...(reply ? [answer, ...more] : [])];
      const evidence = [
        ...new Map([...opening.evidence, ...(reply?.evidence ?? [])].map((one) => [one.id, one])).values(),
      ];
      return [{ title, byline: [], text: opening.summary, claims, evidence }];
    }
    if (byRule?.method !== 'rules') return [];
    const claims = byRule[side].map((text) => ({
      text: text.replace(/^\w+(?=:)/, (agent) => nameOf(agent === 'llm_analyst' ? 'news' : agent, words)),
      evidence: [],
    }));
    return [{ title, byline: [words.byRule], text: claims.length === 0 ? words.noCase : '', claims }];
  });
}

function levels(series: Series, subject: Subject): string[] {
  const { symbol, view, state, words } = subject;
  const { memo } = words;
  const year = series.close.subarray(-252);
  const averages = [50, 200].flatMap((days) => {
    const average = sma(series.close, days);
    return average === undefined ? [] : [`${words.average(days)} ${level(average, subject)}`];
  });
  const buy = view.decisions.find((one) => one.symbol === symbol && one.action === 'buy' && one.quantity > 0);
  const fall = state.proposals.find((one) => one.symbol === symbol)?.stopLoss ?? state.config.exits.stopLoss;
  const { next, past } = earningsView(
    state.earnings?.[symbol] ?? [],
    series,
    state.asOf,
    marketOf(state.config).calendar,
  );
  const moves = past.flatMap(({ date, move }) => (move === undefined ? [] : [`${date} ${signedPercent(move)}`]));
  return [
    memo.range(level(Math.min(...year), subject), level(Math.max(...year), subject)),
    averages.length > 0 && `${averages.join(', ')}.`,
    buy &&
      [
        memo.limit(price(buy.limitPrice)),
        fall && memo.stop(level(cell(year, -1) * (1 - fall), subject), formatPercent(fall)),
      ].join(' '),
    next && memo.nextEarnings(next.date, next.tradingDays),
    moves.length > 0 && `${memo.reactions}: ${moves.join(', ')}.`,
  ].filter((line) => typeof line === 'string');
}

function mindChangers(subject: Subject): string[] {
  const { symbol, state, words } = subject;
  const { buyAbove, sellBelow } = state.config.vote;
  const proposal = state.proposals.find(
    (one) => one.symbol === symbol && state.reports.some((report) => report.symbol === symbol),
  );
  return [
    ...spokenBy(subject, 'judge').flatMap(({ wouldChange }) => wouldChange ?? []),
    ...(proposal ? [words.memo.flips(signed(proposal.score), signed(buyAbove), signed(sellBelow))] : []),
  ];
}

function keptThesis(subject: Subject): Card[] {
  const { company, words } = subject;
  if (!company?.thesis) return [];
  const { date, text, wouldChange = '', stockReturn, benchmarkReturn } = company.thesis;
  const state = spokenBy(subject, 'judge')[0]?.thesis;
  const tone = ({ intact: 'good', weakened: 'warn', broken: 'bad' } as const)[state ?? 'intact'];
  const since =
    stockReturn !== undefined &&
    benchmarkReturn !== undefined &&
    words.memo.since(signedPercent(stockReturn), signedPercent(benchmarkReturn));
  const tag = state && { text: words.memo.thesisStates[state], tone };
  return [
    { title: words.memo.keptThesis(date), tag, byline: since ? [since] : [], text: `${text} ${wouldChange}`.trim() },
  ];
}

function gaps({ symbol, listing, company, state, words }: Subject): string[] {
  const { gaps: say } = words.memo;
  const news = state.news.some((item) => item.symbol === symbol) ? [] : [say.news];
  if (listing?.type === 'etf') return news;
  const noValuation = typeof company?.multiples === 'string' && say.valuation(company.multiples);
  const reports =
    company === undefined ? say.unread : (company.fault ?? (company.filings.length === 0 ? say.reports : noValuation));
  const hasNext = state.earnings?.[symbol]?.some((date) => date >= state.asOf);
  return [...(reports ? [reports] : []), ...(hasNext ? [] : [say.earnings]), ...news];
}

export function memoOf(facts: RunFacts, symbol: string, words: Words): Block[] {
  const listing = facts.snapshot?.listings.get(symbol);
  const subject = { ...facts, symbol, listing, company: facts.companies.get(symbol), words };
  const series = listing?.series.close.length ? listing.series : undefined;
  const decision = facts.view.decisions.find((one) => one.symbol === symbol);
  const chart: Block = series
    ? { kind: 'chart', chart: { symbol, series, decision, words } }
    : { kind: 'text', text: words.noPrices, tone: 'warn' };
  const isStudied = facts.state.scan.some((one) => one.symbol === symbol);
  if (!isStudied || series === undefined) return [...conclusion(subject), chart];
  const { memo } = words;
  const columns = [
    { name: memo.figure },
    { name: memo.now, kind: 'number' as const },
    { name: memo.compared, kind: 'prose' as const },
  ];
  return [
    ...conclusion(subject),
    ...cardsOf(keptThesis(subject)),
    ...headed(memo.keyFigures, [
      ...tableOf(columns, [...priceRows(series, subject), ...valuationRows(subject)]),
      ...quartersTable(subject),
    ]),
    ...cardsOf(cases(subject)),
    ...headed(memo.levels, [chart, ...listOf(levels(series, subject))]),
    ...headed(memo.wouldChange, listOf(mindChangers(subject))),
    ...headed(memo.missing, listOf(gaps(subject))),
  ];
}
