import { setTimeout as sleep } from 'node:timers/promises';
import type { Launch, Rig } from '../durability/rig.js';
import type { Venue } from './venue.js';

/** Beyond this many open runs, the customers wait. */
const MOST_OPEN = 24;

export const unfinishedRuns = ({ ports }: Rig) => ports.store.runs.list({ limit: 100_000, unfinished: true });

export const ledgerAt = async ({ ports }: Rig, { fake }: Venue) =>
  (await ports.store.ledger.orders({})).filter(({ accountId }) => accountId.includes(`/${fake.kind}`));

/** Repeats `work` until the function that this returns is called. What fails is tried again, as a user would. */
export function every(pauseMs: number, work: () => unknown) {
  let stopped = false;
  const done = (async () => {
    for (; !stopped; await sleep(pauseMs)) await (async () => work())().catch(() => undefined);
  })();
  return () => {
    stopped = true;
    return done;
  };
}

/** Customers who start runs, markets that fill orders, and a person who settles unknown ones. */
export function startTraffic(rig: Rig, venues: Venue[]) {
  const runIds: string[] = [];
  const starting = new Map<Venue, Launch>();
  let closing = false;
  const customers = venues.map((venue) => {
    let serial = 0;
    return every(700, async () => {
      if (!starting.has(venue) && ((await unfinishedRuns(rig)).length >= MOST_OPEN || closing)) return;
      const next = starting.get(venue) ?? venue.nextRun();
      starting.set(venue, next);
      const runId = `${venue.fake.kind}-${next.order ? 'order' : 'run'}-${serial}`;
      await rig.launch(runId, next);
      runIds.push(runId);
      starting.delete(venue);
      serial++;
    });
  });
  const markets = venues.map((venue) => every(200, venue.trade));
  const people = venues.map((venue) =>
    every(1000, async () => {
      const ledger = await ledgerAt(rig, venue);
      for (const order of ledger.filter(({ needsPerson }) => needsPerson)) await venue.settle(order, ledger);
    }),
  );
  return {
    /** Those whose workflow has been started. */
    runIds,
    /** No new run is begun. One whose start has failed is still repeated. */
    close() {
      closing = true;
      return rig.wait(() => starting.size === 0, 'the last runs to start');
    },
    stop: () => Promise.all([...customers, ...markets, ...people].map((stop) => stop())),
  };
}
