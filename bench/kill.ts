import { setTimeout as sleep } from 'node:timers/promises';
import { sendOrders } from '../src/app/orders/execute.js';
import { reconcileAccount } from '../src/app/portfolio/reconcile.js';
import { contextFor } from '../src/app/runs/context.js';
import { createRun, loadRun } from '../src/app/runs/journal.js';
import { pinAccount } from '../src/app/runs/opening.js';
import { configSchema } from '../src/domain/config.js';
import { failInvariant } from '../src/domain/errors.js';
import { atBroker, MANY_ORDERS } from '../test/durability/at-broker.js';
import { DAY, openRig, type Rig } from '../test/durability/rig.js';
import { fakeAlpaca } from '../test/support/brokers/alpaca.js';
import { against, bullpen, percentile } from './support.js';

const ORDERS = 100;
const TRIALS = 5;
const TARGET_MS = 1000;
const PUBLISHED_LIMIT = 200;
/** Long enough for every order's workflow to have started and looked at the broker. */
const WATCH_MS = 10_000;
const SYMBOLS = Array.from({ length: ORDERS }, (_, index) => `S${index}`);

/** Through the real claim and send, but around the rate limit, which would spread that over minutes. */
async function placeOrders({ ports }: Rig, config: object): Promise<void> {
  const sharedCache = ports.bus?.sharedCache ?? failInvariant('the rig has no Redis');
  sharedCache.take = async () => 0;
  const pinned = await pinAccount(ports, 'run', configSchema.parse(config), DAY);
  await createRun(ports, { ...pinned, runId: 'open', kind: 'run', symbols: [], order: null, prompts: {}, path: '' });
  const ctx = contextFor(ports, (await loadRun(ports, 'open')).run);
  await reconcileAccount(ctx);
  const terms = { side: 'buy', purpose: 'manual', quantity: 1, target: null, sector: null } as const;
  const prices = { referencePrice: '100', limitPrice: '101', averageVolume: 2_000_000 };
  const intents = SYMBOLS.map((symbol) => ({ symbol, ...terms, ...prices }));
  await sendOrders(ctx, intents, null);
}

interface Case {
  label: string;
  watched: boolean;
  ownersOrder: boolean;
}

/** Milliseconds from spawning the command until the fake's books have none of our orders open. */
async function trial({ watched, ownersOrder }: Case): Promise<number> {
  const rig = await openRig({});
  const fake = fakeAlpaca();
  const server = await atBroker(rig, fake, {});
  try {
    fake.settings.autoFill = false;
    for (const symbol of SYMBOLS) fake.prices.set(symbol, 100);
    await placeOrders(rig, server.config({}, { risk: MANY_ORDERS }));
    const ours = (): number => fake.openOrders().filter(({ byHand }) => !byHand).length;
    if (ours() !== ORDERS) throw new Error(`${ours()} orders are open, not ${ORDERS}.`);
    const owners = ownersOrder ? fake.placeByHand({ symbol: 'OWN', side: 'buy', quantity: 5, limitPrice: 20 }) : null;
    fake.settings.requestsPerMinute = PUBLISHED_LIMIT;
    if (watched) await rig.worker.startStock().then(() => sleep(WATCH_MS));

    let lastMs = 0;
    const { handle } = fake;
    fake.handle = (request) => {
      const reply = handle(request);
      if (lastMs === 0 && ours() === 0) lastMs = performance.now();
      return reply;
    };
    const startMs = performance.now();
    await bullpen(rig.cwd, ['kill'], { REDIS_URL: rig.redis.url });
    if (lastMs === 0) throw new Error(`${ours()} orders are still open.`);
    if (owners !== null && owners.state !== 'open') throw new Error("The owner's order was cancelled.");
    return lastMs - startMs;
  } finally {
    await Promise.all([rig.close(), server.close()]);
  }
}

const CASES: Case[] = [
  { label: 'no worker', watched: false, ownersOrder: false },
  { label: "no worker, an owner's order open", watched: false, ownersOrder: true },
  { label: 'a worker watching', watched: true, ownersOrder: false },
  { label: "a worker watching, an owner's order open", watched: true, ownersOrder: true },
];

export async function kill(): Promise<void> {
  console.log(
    `From spawning "bullpen kill" to the last of ${ORDERS} cancels at the Alpaca fake, ${TRIALS} trials each`,
  );
  for (const one of CASES) {
    const times: number[] = [];
    while (times.length < TRIALS) times.push(await trial(one));
    const [median = 0, worst = 0] = [0.5, 1].map((fraction) => Math.round(percentile(times, fraction)));
    console.log(
      `  ${one.label.padEnd(42)}median ${median} ms, worst ${worst} ms; ${TARGET_MS} ms ${against(worst, TARGET_MS)}`,
    );
  }
}
