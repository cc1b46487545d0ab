import { type Config, configSchema } from '../../src/domain/config.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { exactShares } from '../../src/domain/money.js';
import type { Intent } from '../../src/domain/orders/order.js';
import { limitPrice } from '../../src/domain/orders/pricing.js';
import { type Random, randomStream } from '../../src/integrations/sample/names.js';

export const SESSION = '2025-05-16';
/** How long faults last. Runs, kills and the owner's orders begin within it. */
export const STORM_MS = 45_000;
/** A price stays within this fraction of where it began. */
export const PRICE_RANGE = 0.002;
/** One share of it is held, which is little enough to leave the limits as the judge knows them. */
export const QUIET = '999980';

const VENUES = {
  alpaca: { market: 'us', price: 100, tick: 0.1, symbols: [...'ABCDEFGH'].map((letter) => letter.repeat(3)) },
  kis: { market: 'krx', price: 100_000, tick: 100, symbols: [...'12345678'].map((digit) => `00${digit}000`) },
} as const;
/** In shares, which all cost the same. */
const CASH = 1000;

export type Scenario = ReturnType<typeof scenarioOf>;
export type Script = Scenario['runs'][number];

export const whole = (random: Random, low: number, high: number) => Math.floor(random.between(low, high + 1));

/** Each kind is off in some seeds, since a bug that needs a calm moment never shows under all faults at once. */
function ratesOf(random: Random) {
  const rate = (most: number) => (random.chance(0.5) ? random.between(0, most) : 0);
  return {
    writeFault: random.between(0, 0.7),
    readFault: rate(0.3),
    crash: rate(0.004),
    stall: rate(0.01),
    storeFault: rate(0.01),
    overlap: rate(0.6),
    lag: rate(0.9),
    failedCancel: rate(0.5),
    refusal: rate(0.1),
    lookAlike: rate(0.4),
    fill: random.pick([0, 0.05, 0.3, 0.7]),
    redisOutage: rate(0.05),
  };
}

/** Far too large together, and sometimes alone, so that the claim is all that keeps the limits. */
function intentOf(random: Random, symbol: string, held: number, price: number, config: Config): Intent {
  const side = random.chance(held > 0 ? 0.45 : 0.05) ? 'sell' : 'buy';
  const purpose = side === 'sell' && random.chance(0.6) ? 'exit' : random.pick(['plan', 'manual'] as const);
  const quantity = side === 'buy' ? random.pick([40, 100, 250, 400]) : random.pick([20, held + 1, held + 60]);
  const pricing = { market: marketOf(config), session: SESSION, limits: config.risk };
  const referencePrice = String(price);
  return {
    symbol,
    side,
    purpose,
    quantity,
    target: purpose === 'manual' ? null : side === 'buy' ? held + quantity : 0,
    referencePrice,
    limitPrice: limitPrice({ side, purpose }, { price: referencePrice, previousClose: referencePrice }, pricing),
    sector: symbol,
    averageVolume: 1e7,
  };
}

function configOf(random: Random, kind: keyof typeof VENUES, killed: boolean, exits: object) {
  return configSchema.parse({
    market: VENUES[kind].market,
    broker: {
      kind,
      baseUrl: 'http://127.0.0.1:1',
      timeoutSeconds: 2,
      lookupSeconds: 3,
      // No deadline may do a kill's work for it.
      fillMinutes: killed ? 120 : random.pick([0.1, 0.5]),
      requestsPerMinute: random.chance(0.1) ? null : 1200,
    },
    risk: {
      maxOrderValue: 1,
      maxPosition: random.pick([0.2, 0.35, 1]),
      maxSector: 1,
      maxGross: random.pick([0.6, 0.8, 1]),
      cooldownDays: 0,
    },
    approval: { timeoutMinutes: 0.25 },
    exits,
  });
}

/** All of a seed that is fixed before it begins. */
export function scenarioOf(seed: number) {
  const random = randomStream(seed, 'scenario');
  const kind = seed % 2 === 0 ? 'alpaca' : 'kis';
  const { price, tick, symbols: all } = VENUES[kind];
  const crowded = random.chance(0.08);
  const symbols: string[] = all.slice(0, crowded ? 8 : whole(random, 2, 4));
  const kill = random.chance(crowded ? 0.8 : 0.45)
    ? {
        atMs: random.between(0, STORM_MS),
        onSend: !crowded && random.chance(0.6),
        flatten: random.chance(0.5),
        repeated: random.chance(0.4),
      }
    : null;
  // A stop this near is reached within the storm. Half of the seeds have none that rests.
  const stopLoss = randomStream(seed, 'stops').pick([null, null, 0.08, 0.001]);
  const config = configOf(random, kind, kill !== null, { stopLoss, trailingStop: null });
  const shares = (chance: number) =>
    new Map(symbols.map((symbol) => [symbol, random.chance(chance) ? whole(random, 10, 120) : 0]));
  const [ours, owners] = [shares(0.6), shares(0.3)];
  const style = randomStream(seed, 'rebalance');
  const [rebalances, fractions] = [style.chance(0.35), kind === 'alpaca' && style.chance(0.5)];
  const styled = (intent: Intent): Intent => {
    if (intent.purpose !== 'plan') return intent;
    const part = fractions ? 0.123457 : 0;
    const target = intent.side === 'buy' ? exactShares(intent.target - part) : 0;
    const flags = { ...(rebalances && { rebalance: true }), ...(fractions && { fractional: true }) };
    return { ...intent, ...flags, quantity: exactShares(intent.quantity - part), target };
  };
  const runs = Array.from({ length: whole(random, 2, 4) }, (_, index) => ({
    runId: `run-${index + 1}`,
    atMs: random.pick([0, 0, 1]) * random.between(0, STORM_MS * 0.7),
    answer: random.pick([
      'unasked',
      'unasked',
      'unasked',
      'approve',
      'approve',
      'reject',
      'silence',
      'wrong-digest',
    ] as const),
    intents: symbols
      .filter(() => random.chance(crowded ? 0.9 : 0.55))
      .map((symbol) => intentOf(random, symbol, ours.get(symbol) ?? 0, price, config))
      .map((intent) => (crowded ? { ...intent, quantity: Math.min(intent.quantity, 40) } : intent))
      .map(styled),
  }));
  const { calendar } = marketOf(config);
  const [openMs, closeMs] = [calendar.openMs(SESSION), calendar.closeMs(SESSION)];
  const pollMs = random.chance(0.75) ? openMs + 3_600_000 : random.pick([openMs, openMs, openMs, closeMs]);
  const startMs = pollMs - whole(random, 8000, STORM_MS);
  const skewMs = random.pick([0, 1]) * whole(random, -3000, 3000);
  return {
    kind,
    config,
    symbols,
    price,
    tick,
    cash: CASH * price,
    ours,
    owners,
    runs,
    kill,
    startMs,
    skewMs,
    rates: ratesOf(random),
  };
}
