import { failInvariant, isStoreFault, messageOf } from '../../domain/errors.js';
import { KILLED } from '../../domain/orders/claim.js';
import { isEnded } from '../../domain/orders/states.js';
import { type Account, atLivePrices, profitOf } from '../../domain/portfolio/account.js';
import { stopViewOf } from '../../domain/portfolio/attention.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import type { Reason } from '../../domain/risk/verdict.js';
import { draftEvent, type EventScope } from '../../domain/runs/event.js';
import type { RunError } from '../../domain/runs/state.js';
import { type OrderView, orderView } from '../../domain/runs/view.js';
import { isShadowProject } from '../../domain/strategies/release.js';
import type { Ports } from '../../ports/index.js';
import type { Kill } from '../../ports/store.js';
import type { AppContext } from '../context.js';
import { guardingOf } from '../guard/attention.js';
import { holdDueExits, placeStops } from '../guard/guard.js';
import type { Sweep } from '../orders/cancel.js';
import { chooseAccount } from '../portfolio/view.js';
import { randomId } from '../random-id.js';
import { cancelEverywhere } from '../runs/ending.js';
import { signatureOf } from '../signature.js';
import { enforceKill } from './enforce.js';
import { flattenAccount } from './flatten.js';
import { cancelUnrecorded, killWithoutStore, RETRY_MS, type Switcher } from './unbooked.js';

/** The switch covers the whole home. The config only labels the event, so a broken one must not stand in the way. */
function scopeFor(app: Switcher, action: string): EventScope {
  const runId = `${action}-${randomId()}`;
  try {
    const { project, market } = app.settings?.().config ?? failInvariant('there is no config');
    return { runId, projectId: project, market };
  } catch {
    return { runId, projectId: 'unknown', market: 'us' };
  }
}

export interface KillResult extends Kill {
  killed: true;
  alreadyOn: boolean;
  haltedRuns: string[];
  ended: OrderView[];
  stillOpen: OrderView[];
  /** After flattening: its sells, and what Bullpen holds all the same. */
  flattened: { orders: OrderView[]; stillHeld: { account: string; symbol: string; quantity: number }[] } | null;
  /** The holdings that no stop guards now. */
  unguarded: { account: string; symbol: string }[];
  errors: RunError[];
}

async function cancelUntilEnded(ports: Ports, first: Sweep): Promise<Sweep> {
  let { orders, errors } = first;
  for (const pauseMs of RETRY_MS) {
    const open = orders.filter(({ status }) => !isEnded(status));
    // Asking again will not turn up an order that the broker has long failed to show.
    if (open.every(({ status, needsPerson }) => needsPerson && status === 'unknown')) break;
    await ports.sleep(pauseMs);
    const again = await cancelEverywhere(ports, open, KILLED);
    orders = [...orders.filter(({ status }) => isEnded(status)), ...again.orders];
    errors = again.errors;
  }
  return { orders, errors };
}

async function flattenAll(ports: Ports, killId: string, errors: RunError[]): Promise<KillResult['flattened']> {
  const { ledger } = ports.store;
  const sold = await Promise.all(
    (await ledger.accounts()).map((account) =>
      flattenAccount(ports, killId, account).catch((error: unknown) => {
        errors.push({ code: 'flatten_failed', message: `${account.id}: ${messageOf(error)}` });
        return [];
      }),
    ),
  );
  const stillHeld = (await ledger.accounts()).flatMap((account) =>
    Object.entries(settle(account, Number.POSITIVE_INFINITY).positions).map(([symbol, { quantity }]) => {
      return { account: account.id, symbol, quantity };
    }),
  );
  return { orders: sold.flat().map(orderView), stillHeld };
}

/** A paper account's stops are no orders, so they are cancelled here. */
async function leaveUnguarded(ports: Ports, keepStops: boolean): Promise<KillResult['unguarded']> {
  const { ledger } = ports.store;
  const unguarded: KillResult['unguarded'] = [];
  for (const found of await ledger.accounts()) {
    const guarding = await guardingOf(ports, found).catch(() => null);
    const isCancelled = guarding?.onPaper && !keepStops;
    const account = !isCancelled
      ? found
      : await ledger.transact({ accountId: found.id }, (state) => {
          const changed: Account = { ...(state.account ?? found), stopsCancelled: true };
          return { account: changed, result: changed };
        });
    const held = settle(account, Number.POSITIVE_INFINITY);
    for (const symbol of Object.keys(held.positions)) {
      if (!guarding || stopViewOf(held, symbol, guarding)?.kind !== 'resting')
        unguarded.push({ account: account.id, symbol });
    }
  }
  return unguarded.filter(({ account }) => !isShadowProject(account.split('/')[0] ?? ''));
}

/** Trips the switch, and with `flatten` sells what Bullpen holds. It needs no worker, no Temporal and no Redis. */
export async function tripKillSwitch(
  app: Switcher,
  by: string,
  reason?: string,
  flatten = false,
  keepStops = false,
): Promise<KillResult> {
  const { ports } = app;
  const scope = scopeFor(app, 'kill');
  const kill = {
    id: scope.runId,
    ...signatureOf(by, reason?.slice(0, 1000)),
    atMs: ports.nowMs(),
    ...(keepStops && { keepStops }),
  };
  const doWhatIsLeft =
    (stored: boolean) =>
    (error: unknown): Promise<never> =>
      isStoreFault(error) ? killWithoutStore(app, kill.id, error, stored) : Promise.reject(error);
  const before = await ports.store.kill
    .set(kill, draftEvent(scope, 'kill_switch', 'KILL_TRIPPED', kill))
    .catch(doWhatIsLeft(false));

  const errors: RunError[] = [];
  const bestEffort = (work: Promise<unknown> | undefined): Promise<unknown> | undefined =>
    work?.catch((error: unknown) => errors.push({ code: 'redis_unavailable', message: messageOf(error) }));
  const flagged = bestEffort(app.joinRedis().then(() => ports.bus?.setKilled(true)));
  const first = await enforceKill(ports, keepStops).catch(doWhatIsLeft(true));
  await flagged;
  if (errors.length === 0) await bestEffort(ports.bus?.announce({ kind: 'stopped', runId: null }));
  const [sweep, lacked] = await Promise.all([cancelUntilEnded(ports, first), cancelUnrecorded(app, kill.id)]);
  const orders = [...sweep.orders, ...lacked.orders];
  const flattened = flatten ? await flattenAll(ports, (before ?? kill).id, errors) : null;

  return {
    ...(before ?? kill),
    killed: true,
    alreadyOn: before !== null,
    haltedRuns: first.runs,
    ended: orders.filter(({ status }) => isEnded(status)).map(orderView),
    stillOpen: orders.filter(({ status }) => !isEnded(status)).map(orderView),
    flattened,
    unguarded: await leaveUnguarded(ports, keepStops),
    errors: [...sweep.errors, ...lacked.errors, ...errors],
  };
}

export interface ResumeResult {
  killed: false;
  by: string;
  killCleared: boolean;
  account: string | null;
  haltCleared: Reason | null;
  rebased: boolean;
  /** Other accounts of this home, each of which needs a resume of its own. */
  stillHalted: string[];
  /** The holdings whose stop would sell them at once. Each waits for `reconcile --agree`. */
  wouldSell: { account: string; symbol: string }[];
}

function clearHalt(
  app: AppContext,
  { id, project, market }: Account,
  scope: EventScope,
  by: string,
  rebase: boolean,
): Promise<Reason | null> {
  return app.ports.store.ledger.transact({ accountId: id }, ({ account }) => {
    if (account === null || (account.halt === null && !rebase)) return { result: null };
    const peakProfit = rebase ? profitOf(atLivePrices(account)).toString() : account.peakProfit;
    const payload = { account: id, by, halt: account.halt, rebase, peakProfitBefore: account.peakProfit, peakProfit };
    const event = draftEvent(
      { runId: scope.runId, projectId: project, market },
      'kill_switch',
      'ACCOUNT_RESUMED',
      payload,
    );
    return { account: { ...account, halt: null, peakProfit }, events: [event], result: account.halt };
  });
}

/** Clears the switch and the chosen account's halt, in a person's name. */
export async function resumeTrading(
  app: AppContext,
  name: string,
  rebase: boolean,
  agree: (due: ResumeResult['wouldSell']) => Promise<boolean> = async () => false,
): Promise<ResumeResult> {
  const { ports } = app;
  const { by } = signatureOf(name);
  const scope = scopeFor(app, 'resume');
  const account = await chooseAccount(app);
  await app.joinRedis();
  const wasKilled = (await ports.store.kill.get()) !== null;
  const accounts = wasKilled ? await ports.store.ledger.accounts() : [];
  const wouldSell = await holdDueExits(ports, accounts, agree);
  // Before, so that nothing changes if Redis is down; after, because a worker restores the flag until SQL is clear.
  await ports.bus?.setKilled(false);
  const kill = await ports.store.kill.set(null, draftEvent(scope, 'kill_switch', 'KILL_CLEARED', { by }));
  await ports.bus?.setKilled(false);

  for (const { id } of accounts) await placeStops(ports, id);

  const haltCleared = account && (await clearHalt(app, account, scope, by, rebase));
  const stillHalted = (await ports.store.ledger.accounts()).filter(({ halt }) => halt !== null).map(({ id }) => id);
  const rebased = rebase && account !== null;
  return {
    killed: false,
    by,
    killCleared: kill !== null,
    account: account?.id ?? null,
    haltCleared,
    rebased,
    stillHalted,
    wouldSell,
  };
}
