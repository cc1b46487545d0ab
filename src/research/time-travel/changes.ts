import { closest } from 'fastest-levenshtein';
import type { AppContext } from '../../app/context.js';
import { changesBetween } from '../../app/runs/inspect.js';
import { latest } from '../../app/runs/journal.js';
import { InputError } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { type NodeName, placeOf } from '../../domain/runs/nodes.js';
import type { ForkOrigin } from '../../domain/runs/record.js';
import { DEBATE_AGENT } from '../../domain/strategies/analysis/signal.js';
import { ANALYST_ROLES, REVIEWER_ROLES } from '../../domain/team/config.js';
import { quoted } from '../../domain/text.js';
import type { Settings } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';

type Readers = [NodeName, ...NodeName[]];

const ofRoles = (...roles: string[]): RegExp =>
  new RegExp(`^(models\\.roles|agents\\.prompts)\\.(${roles.join('|')})\\b`);

/** The nodes that act on each key of a strategy, in order. The first match counts. */
const READERS: [key: RegExp, nodes: Readers][] = [
  [/^scanner\./, ['volume_scanner']],
  [/^news\./, ['news_collector']],
  [/^(exits\.|risk\.exitCollar$)/, ['position_sensor']],
  [/^risk\.maxPosition$/, ['position_sensor', 'ensemble_voter', 'risk_sentinel']],
  [/^risk\.priceCollar$/, ['ensemble_voter', 'risk_sentinel']],
  [/^(risk|approval)\./, ['risk_sentinel']],
  [/^(vote|strategy)\./, ['ensemble_voter']],
  [/^outside\.agents$/, ['quant_analyst']],
  [/^outside\.tools$/, ['llm_analyst']],
  [/^plugins$/, ['quant_analyst', 'risk_sentinel']],
  [/^(memory\.|agents\.maxSteps$)/, ['llm_analyst']],
  [ofRoles(...ANALYST_ROLES), ['llm_analyst']],
  [/^agents\.debate\b/, ['bull_bear_debate']],
  [ofRoles('bull', 'bear', 'moderator', 'judge'), ['bull_bear_debate']],
  [ofRoles('trader'), ['ensemble_voter']],
  [ofRoles(...REVIEWER_ROLES, 'manager'), ['risk_sentinel']],
  [/^(models|agents)\./, ['llm_analyst', 'bull_bear_debate', 'ensemble_voter', 'risk_sentinel']],
];

export interface Reading {
  key: string;
  nodes: Readers;
}

function readingOf(key: string): Reading {
  const nodes = READERS.find(([pattern]) => pattern.test(key))?.[1];
  if (nodes !== undefined) return { key, nodes };
  throw new InputError(
    `A fork cannot change ${key}: it keeps its run's data, account and broker, whatever node it starts from. Set one key under strategy, scanner, news, exits, vote, risk, approval, models, agents or memory, or plugins, or a signal.`,
  );
}

function splitSetting(setting: string): [key: string, text: string] {
  const [, key, text] = /^\s*([^=]+?)\s*=(.*)$/s.exec(setting) ?? [];
  if (key !== undefined && text !== undefined) return [key, text.trim()];
  throw new InputError(`--set is ${quoted(setting)}; expected KEY=VALUE, such as vote.buyAbove=0.3.`);
}

/** The confidence of a view that is put in place of an abstention, unless one is set. */
const SOME_CONFIDENCE = 0.5;

type SetSignal = ForkOrigin['signals'][number];

function setSignal(
  past: StoredRun,
  key: string,
  text: string,
  earlier: SetSignal[],
): [SetSignal, Reading, ForkOrigin['changes'][number]] {
  const [, agent, name, ofConfidence] = /^signals\.([^.]+)\.(.+?)(\.confidence)?$/.exec(key) ?? [];
  if (agent === undefined || name === undefined) {
    throw new InputError(
      `${quoted(key)} names no signal. Write signals.AGENT.SYMBOL or signals.AGENT.SYMBOL.confidence.`,
    );
  }
  if (agent === 'ensemble_voter') {
    throw new InputError("The trader's view is formed inside the vote, so it cannot be set. Set another agent's.");
  }
  const symbol = parseSymbol(name, past.run.market);
  const views = latest(past).working.signals;
  const isIt = (view: SetSignal): boolean => view.agent === agent && view.symbol === symbol;
  const own = views.find(isIt);
  if (own === undefined) {
    const keys = views.map((view) => `signals.${view.agent}.${view.symbol}`);
    const hint = keys.length > 0 ? `Did you mean ${closest(key, keys)}?` : 'It has none.';
    throw new InputError(`Run ${past.run.runId} has no signal ${quoted(key)}. ${hint}`);
  }
  const [field, least] = ofConfidence ? (['confidence', 0] as const) : (['signal', -1] as const);
  // Adding zero turns -0, which JSON would not keep, into 0.
  const value = /^[-+]?\d*\.?\d+$/.test(text) ? Number(text) + 0 : Number.NaN;
  if (!(value >= least && value <= 1)) {
    throw new InputError(`${key} is ${quoted(text)}; expected a number from ${least} to 1.`);
  }
  const confidence = own.abstained ? SOME_CONFIDENCE : own.confidence;
  const set = { agent, symbol, signal: own.signal, confidence, ...earlier.findLast(isIt), [field]: value };
  const nodes: Readers =
    agent === DEBATE_AGENT ? ['ensemble_voter'] : ['analysis_merge', 'bull_bear_debate', 'ensemble_voter'];
  return [set, { key, nodes }, { key, before: own.abstained ? null : own[field], after: value }];
}

export interface Changes extends Pick<ForkOrigin, 'changes' | 'signals'> {
  settings: Settings;
  readings: Reading[];
}

/** Checks each `KEY=VALUE` against a run. The views that were set in that run, if it is a fork, stay set. */
export function readChanges(app: AppContext, past: StoredRun, settings: string[]): Changes {
  const { config, configPath: path, prompts, plugins, forkOf } = past.run;
  const pairs = settings.map(splitSetting);
  const isSignal = ([key]: [string, string]): boolean => /^signals?(\.|$)/.test(key);
  const keys = pairs.filter((pair) => !isSignal(pair));
  const amended = app.amend({ config, path, prompts, plugins }, keys);
  const readings = keys.map(([key]) => readingOf(key));
  const changes: Changes['changes'] = changesBetween(config, amended.config).map(
    ({ path: key, before = null, after = null }) => ({ key, before, after }),
  );
  let signals = forkOf?.signals ?? [];
  for (const [key, text] of pairs.filter(isSignal)) {
    const [set, reading, change] = setSignal(past, key, text, signals);
    signals = [...signals.filter(({ agent, symbol }) => agent !== set.agent || symbol !== set.symbol), set];
    readings.push(reading);
    changes.push(change);
  }
  return { settings: amended, readings, changes, signals };
}

/** Refuses a change that could have no effect, and names the nodes that keep a result which a change would touch. */
export function checkReach(readings: Reading[], from: NodeName): string[] {
  return readings.flatMap(({ key, nodes }) => {
    const kept = nodes.filter((node) => placeOf(node) < placeOf(from));
    if (kept.length < nodes.length) {
      return kept.length === 0 ? [] : [`${key} is also read by ${kept.join(', ')}, which did not run again.`];
    }
    throw new InputError(`No node from ${from} on reads ${key}. Pass --from ${nodes[0]}.`);
  });
}
