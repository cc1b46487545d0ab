import * as z from 'zod';
import { serverSchema } from './access.js';
import { alertsSchema } from './alerts/config.js';
import { isIsoDate } from './dates.js';
import { rulesOf } from './markets/index.js';
import { MARKET_IDS } from './markets/types.js';
import { retentionSchema } from './retention.js';
import { strategySchema } from './strategies/config.js';
import { agentsSchema, baseUrlSchema, modelsSchema } from './team/config.js';
import { outsideSchema } from './team/outside-config.js';

const fraction = z.number().gt(0).max(1);
const count = z.int().min(1);
const amount = z.number().positive().max(1e15);
const symbols = z.array(z.string()).default([]);
export const isoDateSchema = z.string().refine(isIsoDate, 'expected a date such as 2025-05-15');
export const marketSchema = z.enum(MARKET_IDS);

/** A limit is stricter when it is lower, unless it is entered here with how to take the stricter of two. */
const STRICTER = z.registry<{ of(a: never, b: never): unknown }>();

/** Fractions are of equity, or of `capital` where that is smaller. */
const limitsSchema = z.strictObject({
  maxOrderValue: fraction.default(0.25),
  maxVolumeShare: fraction.default(0.01),
  priceCollar: fraction.max(0.5).default(0.03),
  exitCollar: fraction.max(0.5).default(0.15),
  maxPosition: fraction.default(0.1),
  maxSector: fraction.default(0.3),
  maxGross: fraction.default(0.95),
  maxPositions: count.default(12),
  restricted: z
    .array(z.string())
    .default([])
    .register(STRICTER, { of: (a: string[], b: string[]) => [...new Set([...a, ...b])] }),
  maxOrdersPerMinute: count.default(30),
  maxOrdersPerDay: count.default(50),
  cooldownDays: z.int().min(0).max(250).default(5).register(STRICTER, { of: Math.max }),
  maxDailyLoss: fraction.default(0.03),
  maxDrawdown: fraction.default(0.15),
  canaryBudget: fraction.default(1),
});

/** The stricter of each limit. A run keeps its config, but a limit that was tightened meanwhile holds at sending. */
export function tighterLimits(pinned: Limits, current: Limits | null): Limits {
  if (current === null) return pinned;
  const stricter = Object.entries(limitsSchema.shape).map(([name, schema]) => {
    const [a, b] = [pinned, current].map((limits) => limits[name as keyof Limits] as never) as [never, never];
    return [name, (STRICTER.get(schema)?.of ?? Math.min)(a, b)];
  });
  return Object.fromEntries(stricter) as Limits;
}

const BAR_VENDORS = ['yahoo', 'alpaca', 'kis'] as const;
export const sourceSchema = z.enum(['sample', 'files', ...BAR_VENDORS]);

const vendorSchema = z.discriminatedUnion('source', [
  z.strictObject({ source: z.enum(BAR_VENDORS), baseUrl: baseUrlSchema }),
  /** The SEC asks every client for a name and an e-mail address. Null: SEC_USER_AGENT. */
  z.strictObject({
    source: z.literal('edgar'),
    baseUrl: baseUrlSchema,
    contact: z.string().max(200).nullable().default(null),
  }),
  z.strictObject({ source: z.enum(['dart', 'naver']), baseUrl: baseUrlSchema }),
  /** `{symbol}` and `{name}` in the address are filled in for each stock. */
  z.strictObject({
    source: z.literal('rss'),
    url: z.string().regex(/^https?:\/\/[^\s@/]+(\/\S*)?$/, 'expected an http or https address with no password'),
  }),
]);
export type VendorSpec = z.output<typeof vendorSchema>;

/** Every key under these sections is part of the strategy version. */
const DECISION_SETTINGS = {
  /** Absent means `team`. */
  strategy: strategySchema.optional(),
  scanner: z
    .strictObject({
      top: z.int().min(0).max(100).default(5),
      /** Average daily traded value. Null: 5,000,000 dollars or 1,000,000,000 won. */
      minTradedValue: z.number().min(0).nullable().default(null),
    })
    .prefault({}),
  news: z
    .strictObject({
      lookbackDays: count.max(60).default(3),
      maxPerSymbol: count.max(50).default(10),
      /** Hours added to an origin's times. The public StockBench set records some up to five hours early. */
      delayHours: z.record(z.string(), z.number().min(0).max(168)).default({ stockbench: 5 }),
      /** Scores by publisher, over the built-in ones. */
      credibility: z.record(z.string(), z.number().min(0).max(1)).default({}),
    })
    .prefault({}),
  vote: z
    .strictObject({
      quorum: count.max(10).default(2),
      buyAbove: fraction.default(0.2),
      sellBelow: z.number().min(-1).max(0).default(-0.1),
      /** The yearly volatility that a position at full conviction adds, as a fraction of equity. */
      positionVolatility: fraction.default(0.025),
      /** A holding within this fraction of its target is left alone. */
      rebalanceBand: fraction.default(0.3),
    })
    .prefault({}),
  /** Null turns an exit off. */
  exits: z
    .strictObject({
      stopLoss: fraction.nullable().default(0.08),
      trailingStop: fraction.nullable().default(0.12),
      takeProfit: z.number().positive().nullable().default(0.25),
      /** Absent: `intraday`, but `close` on an account from before stops could rest. */
      trigger: z.enum(['intraday', 'close']).optional(),
      /** A holding worth this many times `risk.maxPosition` is trimmed back to it. */
      concentration: z.number().min(1).nullable().default(1.5),
    })
    .prefault({}),
  risk: limitsSchema.prefault({}),
  approval: z
    .strictObject({
      mode: z.enum(['triggers', 'always']).default('triggers'),
      timeoutMinutes: z.number().positive().max(43_200).default(1440),
      /** The share of `risk.maxDailyLoss` from which a person is asked. */
      lossNear: fraction.default(0.7),
      /** A one-day rise of the volatility index that breaks the regime. */
      vixSpike: z.number().positive().default(0.25),
      /** A gap or one-day move of the benchmark that breaks the regime. */
      marketGap: fraction.default(0.03),
      largeBuy: fraction.default(0.05),
      lowCredibility: fraction.default(0.4),
    })
    .prefault({}),
};
type DecisionKey = keyof typeof DECISION_SETTINGS;

export const configSchema = z.strictObject({
  project: z
    .string()
    .regex(/^[A-Za-z0-9][\w.-]{0,39}$/, 'expected up to 40 letters, digits, dots, dashes or underscores')
    .default('demo'),
  market: marketSchema.default('us'),
  /** Extra days on which the exchange is closed. */
  closures: z.array(isoDateSchema).default([]),
  watchlist: symbols,
  /** Null: the market's own, SPY or KOSPI. */
  benchmark: z.string().min(1).nullable().default(null),
  capital: amount.nullable().default(null),
  data: z
    .strictObject({
      source: sourceSchema.default('sample'),
      baseUrl: baseUrlSchema,
      /** More sources: their news and reports are added, and their bars stand in when the first has none. */
      also: z.array(vendorSchema).max(20).default([]),
      /** For a live source. Null: the market's built-in list. */
      universe: z.array(z.string()).nullable().default(null),
      /** So many of the day's most traded names join the universe, from a source that ranks them. */
      mostActive: z.int().min(0).max(100).default(0),
      /** These three settle what a file leaves open. */
      dateOrder: z.enum(['dmy', 'mdy']).nullable().default(null),
      decimal: z.enum(['point', 'comma']).nullable().default(null),
      duplicates: z.enum(['refuse', 'first', 'last']).default('refuse'),
      /** Only for files that cannot show whether their prices include dividends. */
      dividends: z.enum(['paid', 'included']).nullable().default(null),
      path: z.string().min(1).nullable().default(null),
      seed: z.int().min(0).default(2),
      minBars: z.int().min(60).max(300).default(60),
      maxExcluded: fraction.default(0.5),
    })
    .prefault({}),
  broker: z
    .strictObject({
      kind: z.enum(['paper', 'alpaca', 'kis']).default('paper'),
      /** False: the broker's own paper account. */
      live: z.boolean().default(false),
      baseUrl: baseUrlSchema,
      /** The account's number. A run pins it, so that other keys cannot carry on its orders elsewhere. */
      account: z
        .string()
        .regex(/^[\w-]{1,64}$/, 'expected an account number such as 12345678-01')
        .nullable()
        .default(null),
      fillMinutes: z.number().positive().max(1440).default(30),
      timeoutSeconds: z.number().positive().max(60).default(10),
      /** How long the broker's books get to show an order whose reply was lost. */
      lookupSeconds: z.number().positive().max(600).default(10),
      /** Null: the broker's published limit. */
      requestsPerMinute: z.int().min(60).nullable().default(null),
      /** Opening cash of a paper account. Null: 100,000 dollars or 100,000,000 won. */
      cash: amount.nullable().default(null),
      /** Null: none in the US, 1.5 in Korea. */
      commissionBps: z.number().min(0).max(500).nullable().default(null),
      slippageBps: z.number().min(0).max(500).default(5),
      volumeShare: fraction.default(0.025),
      /** A paper account's cash earns the source's rate. */
      interest: z.boolean().default(false),
      /** Orders may be for fractions of a share. */
      fractional: z.boolean().default(false),
    })
    .prefault({}),
  server: serverSchema.prefault({}),
  models: modelsSchema.prefault({}),
  agents: agentsSchema.prefault({}),
  alerts: alertsSchema.prefault({}),
  /** Files with the user's own analysts and risk rules, relative to the config file. */
  plugins: z.array(z.string().min(1)).default([]),
  /** Remote analysts, and tools of MCP servers. Absent means none. */
  outside: outsideSchema.optional(),
  /** Only `prune` reads it. Absent means the defaults. */
  retention: retentionSchema.optional(),
  memory: z
    .strictObject({
      enabled: z.boolean().default(true),
      /** Trading days from a decision to the close at which it is scored. */
      horizonDays: count.max(120).default(5),
      /** The most memories shown for one symbol. */
      recall: z.int().min(0).max(20).default(3),
    })
    .prefault({}),
  ...DECISION_SETTINGS,
  /** A canary is rolled back once it passes any of these. */
  canary: z
    .strictObject({
      /** Both are fractions of its budget. */
      maxDrawdown: fraction.default(0.1),
      maxLag: fraction.default(0.1),
      /** Its mean shortfall less the stable version's. */
      maxSlippageBps: z.number().positive().default(100),
      /** The mean distance between the two versions' scores on the same symbols. */
      maxDrift: z.number().positive().max(2).default(0.5),
    })
    .prefault({}),
});

export type Config = z.output<typeof configSchema>;
export type Limits = Config['risk'];

export const decisionSettings = (config: Config): Pick<Config, DecisionKey> =>
  Object.fromEntries(Object.keys(DECISION_SETTINGS).map((key) => [key, config[key as DecisionKey]])) as Pick<
    Config,
    DecisionKey
  >;

export const openingCash = ({ broker, market }: Config): number => broker.cash ?? rulesOf(market).defaults.cash;

export const commissionBps = ({ broker, market }: Config): number =>
  broker.commissionBps ?? rulesOf(market).defaults.commissionBps;

export const minTradedValue = ({ scanner, market }: Config): number =>
  scanner.minTradedValue ?? rulesOf(market).defaults.minTradedValue;

export const isSimulated = ({ broker }: Config): boolean => broker.kind === 'paper';

/** The same settings on the simulated broker. */
export const onPaper = (config: Config): Config => ({
  ...config,
  broker: { ...config.broker, kind: 'paper', live: false },
});

export const isLiveData = ({ data }: Config): boolean => data.source !== 'sample' && data.source !== 'files';

export const isInvented = (config: Config): boolean => config.data.source === 'sample';

/** For a message. */
export const placeOfData = (config: Config): string =>
  isInvented(config) ? 'the invented sample market' : (config.data.path ?? config.data.source);
