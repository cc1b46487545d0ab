import * as z from 'zod';
import type { Config } from '../config.js';
import type { Instrument } from '../data/types.js';
import type { IsoDate } from '../dates.js';
import { digestOf } from '../digest.js';
import type { Money } from '../money.js';

/** What the risk rules know of a canary. */
export const canaryScopeSchema = z.strictObject({
  version: z.string(),
  /** The most that it may hold, as a fraction of equity or of `capital`. */
  budget: z.number(),
  symbols: z.array(z.string()),
  sectors: z.array(z.string()),
});
export type CanaryScope = z.infer<typeof canaryScopeSchema>;

export const TRIAL_ROLES = ['canary', 'shadow'] as const;
export type TrialRole = (typeof TRIAL_ROLES)[number];

export interface Trial {
  /** Names its record and, for a shadow, its account. */
  id: string;
  version: string;
  /** The account's date when it began. */
  since: IsoDate;
  /** The profit of each side on that date. Without it, returns count from the first day on record. */
  startProfit?: { stable: Money; trial: Money };
}

/** Which strategy versions trade an account. It is part of the account, so that a claim sees a rollback. */
export interface Release {
  /** Null until a version is pinned: the config file then rules. */
  stable: string | null;
  previous: string | null;
  canary: (Trial & CanaryScope & { thresholds: Config['canary'] }) | null;
  shadow: (Trial & { cash: Money }) | null;
}

export const NO_RELEASE: Release = { stable: null, previous: null, canary: null, shadow: null };

type Stock = Pick<Instrument, 'symbol' | 'sector'>;

export const inScope = ({ symbols, sectors }: CanaryScope, { symbol, sector }: Stock): boolean =>
  symbols.includes(symbol) || (sector !== null && sectors.includes(sector));

const DRAWN_SHARE = 0.2;

/** Two versions that shared their symbols would race for the same ones, so a canary with none named is dealt some. */
export const drawSymbols = (version: string, universe: Stock[]): string[] =>
  universe
    .map(({ symbol }) => ({ symbol, lot: digestOf([version, symbol]) }))
    .sort((a, b) => (a.lot < b.lot ? -1 : 1))
    .slice(0, Math.ceil(universe.length * DRAWN_SHARE))
    .map(({ symbol }) => symbol)
    .sort();

const SHADOW_MARK = '.shadow-';

/** A shadow's account is a paper one under a project of its own. */
export const shadowProject = (project: string, { id }: Trial): string => `${project.slice(0, 24)}${SHADOW_MARK}${id}`;
export const isShadowProject = (project: string): boolean => project.includes(SHADOW_MARK);

export const trialRunId = (runId: string, role: TrialRole): string => `${runId.slice(0, 110)}-${role}`;

/** A version's hash, or its start. */
export const KEPT_VERSION = /^[0-9a-f]{4,12}$/;

/** What a strategy last decided, and what is left to do about it. */
export const targetsSchema = z.strictObject({
  version: z.string(),
  /** The close that the weights were decided on; empty before the first decision. */
  date: z.string(),
  weights: z.record(z.string(), z.number()),
  /** The symbols that later runs go on trading: in which direction, and until how many shares are held. */
  open: z.record(z.string(), z.strictObject({ side: z.enum(['buy', 'sell']), target: z.number() })),
  /** Why a rebalance that is due has not happened, and since when. */
  overdue: z.strictObject({ since: z.string(), message: z.string() }).optional(),
});
export type Targets = z.infer<typeof targetsSchema>;
