import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { audit } from '../../src/app/portfolio/books.js';
import { showRun } from '../../src/app/runs/inspect.js';
import { messageOf } from '../../src/domain/errors.js';
import { openRig, type Rig } from '../durability/rig.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { fakeKis } from '../support/brokers/kis.js';
import { type Dice, diceOf } from './dice.js';
import { judge } from './judge.js';
import { tally } from './script.js';
import { ledgerAt, startTraffic, unfinishedRuns } from './traffic.js';
import { openVenue, type Venue } from './venue.js';

const VICTIMS = ['worker', 'temporal', 'redis'] as const;
/** Each process alone, each pair and all three: twelve kills in a round. */
const STRIKES = [1, 2, 3, 4, 5, 6, 7].map((bits) => VICTIMS.filter((_, index) => bits & (1 << index)));

/** Resets a workflow, open or closed, to any of its tasks. False if it has none yet, or Temporal is not ready. */
async function reset({ client }: Rig, dice: Dice, workflowId: string) {
  try {
    const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
    const task = dice.pick(events?.filter((event) => event.workflowTaskCompletedEventAttributes) ?? []);
    await client.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId },
      workflowTaskFinishEventId: task.eventId,
      reason: 'chaos',
      requestId: randomUUID(),
    });
    return true;
  } catch {
    return false;
  }
}

function openArena(rig: Rig, dice: Dice) {
  const kills: { victim: string; inFlight: boolean; atSubmit: boolean }[] = [];
  const resets: string[] = [];
  const faults: string[] = [];
  const restart = { worker: rig.worker.startStock, temporal: rig.temporal.restart, redis: rig.redis.restart };
  let armed: (() => boolean) | undefined;

  /** Waits for a submit, which shows that the last strike has been got over. Strikes at it, or a little after it. */
  async function strike(venues: Venue[], victims: (typeof VICTIMS)[number][], atSubmit: boolean) {
    const anyOpen = () => venues.some((venue) => venue.open().length > 0);
    let restarted: Promise<unknown> | undefined;
    const fire = () => {
      if (!rig.worker.isAlive()) faults.push('the worker ended by itself');
      kills.push(...victims.map((victim) => ({ victim, atSubmit, inFlight: atSubmit || anyOpen() })));
      // Each sends its SIGKILL before it first waits.
      restarted = Promise.all(victims.map((victim) => restart[victim]()));
    };
    armed = () => {
      armed = undefined;
      if (atSubmit) fire();
      return atSubmit;
    };
    await rig.wait(() => armed === undefined, 'a submit');
    if (!atSubmit) {
      await sleep(dice.next() * 500);
      await rig.wait(anyOpen, 'an open order');
      fire();
    }
    await restarted;
  }

  async function resetSome(runIds: string[]) {
    const orders = await rig.ports.store.ledger.orders({ limit: 12 });
    const keys = orders
      .filter(({ status, purpose }) => status !== 'denied' && purpose !== 'stop')
      .map(({ key }) => key);
    for (const [kind, ids] of Object.entries({ run: runIds.slice(-16), order: keys })) {
      if (ids.length > 0 && (await reset(rig, dice, dice.pick(ids)))) resets.push(kind);
    }
  }
  return { kills, resets, faults, strike, resetSome, onSubmit: () => armed?.() ?? false };
}

/** What a workflow that will not close is waiting for. Its history goes with the home. */
async function standstill({ client }: Rig, id: string) {
  const handle = client.workflow.getHandle(id);
  const [{ raw }, { events }] = await Promise.all([handle.describe(), handle.fetchHistory()]);
  const { pendingActivities, pendingWorkflowTask } = raw;
  return JSON.stringify({ pendingActivities, pendingWorkflowTask, lastEvents: events?.slice(-8) });
}

/** Until every run, every order and every workflow has ended by itself, but for the resting stops and their guard. */
async function drain(rig: Rig) {
  const { ledger, runs } = rig.ports.store;
  const isQuiet = async () =>
    (await unfinishedRuns(rig)).length +
      (await ledger.orders({ unended: true })).filter(
        ({ purpose, status, cancelAtMs }) => purpose !== 'stop' || status !== 'working' || cancelAtMs !== null,
      ).length ===
    0;
  await rig.wait(isQuiet, 'every run and order to end');
  const runIds = (await runs.list({ limit: 100_000 })).map(({ run }) => run.runId);
  for (const id of [...runIds, ...(await ledger.orders({})).map(({ key }) => key)]) {
    await rig
      .wait(() => rig.engine.closedAs(id).catch(() => null), id)
      .catch(async () => Promise.reject(new Error(`the workflow ${id} did not close: ${await standstill(rig, id)}`)));
  }
}

async function verdictOn(rig: Rig, venue: Venue) {
  const { fake, asked, counts } = venue;
  const ledger = await ledgerAt(rig, venue);
  const { account } = await rig.ports.store.ledger.read({ accountId: ledger[0]?.accountId ?? '' });
  return {
    broker: fake.kind,
    atBroker: fake.orders.length,
    partlyFilled: fake.orders.filter(({ filled, quantity }) => filled > 0 && filled < quantity).length,
    states: tally(ledger.map(({ status }) => status)),
    purposes: tally(ledger.filter(({ brokerId }) => brokerId !== null).map(({ purpose }) => purpose)),
    denials: tally(ledger.flatMap(({ status, reasons }) => (status === 'denied' ? (reasons.at(-1)?.rule ?? []) : []))),
    ...counts,
    ...judge({ fake, asked, ledger, positions: account?.positions ?? {} }),
  };
}

async function reportOn(rig: Rig, venues: Venue[], { kills, resets, faults }: ReturnType<typeof openArena>) {
  const brokers = await Promise.all(venues.map((venue) => verdictOn(rig, venue)));
  const listed = await rig.ports.store.runs.list({ limit: 100_000 });
  const runs = await Promise.all(listed.map(({ run }) => showRun(rig.app, run.runId)));
  const audited = await audit(rig.app);
  return {
    kills: tally(kills.map(({ victim }) => victim)),
    inFlight: kills.filter(({ inFlight }) => inFlight).length,
    atSubmit: kills.filter(({ atSubmit }) => atSubmit).length,
    resets: tally(resets),
    runs: tally(runs.map(({ status }) => status)),
    failures: tally(runs.flatMap(({ status, errors }) => (status === 'failed' ? (errors.at(-1)?.code ?? '') : []))),
    brokers,
    events: audited.events,
    faults: [
      ...faults,
      ...brokers.flatMap(({ broker, atBroker, duplicates, lost }) => [
        ...duplicates.map((what) => `duplicate at ${broker}: ${what}`),
        ...lost.map((what) => `lost at ${broker}: ${what}`),
        ...(atBroker === 0 ? [`no order reached ${broker}, so nothing was shown`] : []),
      ]),
      ...audited.faults.map((what) => `audit: ${what}`),
    ],
  };
}

/** The seed fixes the order of the strikes. Real processes keep their own time, so no two runs are the same. */
export async function chaos(least: number, seed: number, onKills = (_count: number) => {}) {
  const rig = await openRig({});
  const [plan, dice] = [diceOf(seed), diceOf(seed + 1)];
  const arena = openArena(rig, dice);
  const venues = await Promise.all([fakeAlpaca(), fakeKis()].map((fake) => openVenue(rig, fake, dice, arena.onSubmit)));
  const traffic = startTraffic(rig, venues);
  try {
    await rig.worker.startStock();
    for (let round: typeof STRIKES = [], count = 0; arena.kills.length < least; count++) {
      if (round.length === 0) round = [...STRIKES];
      const [victims] = round.splice(Math.floor(plan.next() * round.length), 1);
      await Promise.all([arena.resetSome(traffic.runIds), arena.strike(venues, victims, count % 2 === 1)]);
      onKills(arena.kills.length);
    }
    await traffic.close();
    await drain(rig);
  } catch (error) {
    arena.faults.push(messageOf(error));
  }
  try {
    await traffic.stop();
    return await reportOn(rig, venues, arena);
  } finally {
    await Promise.all([rig.close(), ...venues.map((venue) => venue.close())]);
  }
}
