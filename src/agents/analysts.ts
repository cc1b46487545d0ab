import { abstain, mean, NEWS_AGENT, opinion, signed, total } from '../domain/strategies/analysis/signal.js';
import type { Signal } from '../domain/strategies/analysis/types.js';
import { ANALYST_ROLES, type AnalystRole } from '../domain/team/config.js';
import type { Evidence, Opinion } from '../domain/team/opinion.js';
import { abstention, consult, type Task, type Team } from './consult.js';
import type { Dossier } from './evidence.js';
import type { Tool } from './tools.js';

interface Brief {
  /** The evidence without which the role has nothing to say. */
  own: Evidence[];
  missing: string;
  context: Evidence[];
  tools: Tool[];
}

const NO_NEWS = 'No recent headlines.';

const BRIEFS: Record<AnalystRole, (dossier: Dossier) => Brief> = {
  fundamental: (d) => ({
    own: d.fundamentals,
    missing: d.noReports,
    context: [...d.price, ...(d.isFund ? d.market : [...d.valuation, ...d.earnings])],
    tools: d.isFund ? [] : [d.tools.filings],
  }),
  news: (d) => ({
    own: d.headlines,
    missing: NO_NEWS,
    context: [...d.price, ...d.earnings],
    tools: [d.tools.headlines],
  }),
  // The mood toward a fund is the market's own, which volatility and breadth show.
  sentiment: (d) => ({
    own: [...d.mood, ...(d.isFund ? d.market : [])],
    missing: NO_NEWS,
    context: d.price,
    tools: [],
  }),
  technical: (d) => ({
    own: [...d.technical, ...d.market],
    missing: 'No usable prices.',
    context: [...d.price, ...d.earnings],
    tools: [d.tools.bars],
  }),
};

/** `lean` keeps the two analysts that read what the coded ones cannot. */
const PROFILES = { full: ANALYST_ROLES, lean: ['fundamental', 'news'] } as const;

export type OutsideTools = (role: AnalystRole) => Tool[];

export function consultAnalysts(team: Team, dossier: Dossier, outside: OutsideTools = () => []): Promise<Opinion[]> {
  return Promise.all(
    PROFILES[team.agents.profile].map((role) => {
      const { own, missing, context, tools: builtIn } = BRIEFS[role](dossier);
      const tools = [...builtIn, ...outside(role)];
      const task: Task = { role, form: 'view', subject: dossier.subject, evidence: [...context, ...own], tools };
      return own.length === 0 ? abstention(team, task, missing, false) : consult(team, task);
    }),
  );
}

/** One role's view as a vote of `agent`. */
export function signalOf(agent: string, { symbol, view, summary, droppedClaims, entry }: Opinion): Signal {
  if (view === null) return abstain(agent, symbol, summary, 'model');
  const terms = entry && {
    sell: view.rating === 'sell',
    wait: entry.wait,
    max_price: entry.maxPrice,
    stop_price: entry.stopPrice,
  };
  const given = Object.entries(terms ?? {}).flatMap(([name, value]) => (value ? [[name, Number(value)]] : []));
  const features = { dropped_claims: droppedClaims, ...Object.fromEntries(given) };
  return { ...opinion(agent, symbol, { ...view, reason: summary, features }), method: 'model' };
}

/** The analysts cast one vote between them, so that adding a role does not outvote the coded analysts. */
export function combinedSignal(symbol: string, opinions: Opinion[]): Signal {
  const views = opinions.flatMap(({ role, view }) => (view === null ? [] : [{ role, ...view }]));
  const failures = opinions.filter(({ failed }) => failed);
  if (views.length === 0) {
    const causes = new Set((failures.length > 0 ? failures : opinions).map(({ summary }) => summary));
    return abstain(NEWS_AGENT, symbol, [...causes].join(' '), 'model');
  }
  const weight = total(views.map(({ confidence }) => confidence));
  const stances = opinions.map(
    ({ role, view, failed }) => `${role} ${view ? signed(view.signal) : failed ? 'failed' : 'had no evidence'}`,
  );
  const combined = opinion(NEWS_AGENT, symbol, {
    signal: weight === 0 ? 0 : total(views.map(({ signal, confidence }) => signal * confidence)) / weight,
    confidence: mean([...views.map(({ confidence }) => confidence), ...failures.map(() => 0)]),
    reason: `${stances.join(', ')}.`,
    features: {
      ...Object.fromEntries(views.map(({ role, signal }) => [role, signal])),
      dropped_claims: total(opinions.map(({ droppedClaims }) => droppedClaims)),
    },
  });
  return { ...combined, method: 'model' };
}
