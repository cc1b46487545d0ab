import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { draftEvent } from '../../domain/runs/event.js';
import type { LedgerChange, LedgerScope, LedgerState, Store } from '../../ports/store.js';
import { writeWhole } from '../write-whole.js';

/** An event that the store once held, kept outside it. `seq` is 0 until something has happened that must not be lost. */
const markSchema = z.object({
  storeId: z.string(),
  seq: z.int().min(0),
  eventId: z.string().optional(),
  atMs: z.number().optional(),
});
type Watermark = z.infer<typeof markSchema>;

const watermarkFile = (home: string): string => join(home, 'store-mark.json');

export function readWatermark(home: string): Watermark | null {
  try {
    return markSchema.parse(JSON.parse(readFileSync(watermarkFile(home), 'utf8')));
  } catch {
    return null;
  }
}

/** Never fails: the watermark is a second guard, and must not undo a claim or a kill that has been stored. */
function writeWatermark(home: string, mark: Watermark): void {
  try {
    writeWhole(watermarkFile(home), JSON.stringify(mark), 0o600);
  } catch {
    // The previous watermark stands.
  }
}

const eventIdAt = async ({ events }: Store, seq: number): Promise<string | undefined> =>
  (await events.after(seq - 1, { limit: 1 }))[0]?.event.event_id;

async function markHead(store: Store, home: string): Promise<void> {
  const seq = await store.events.lastSeq();
  writeWatermark(home, { storeId: store.id, seq, eventId: await eventIdAt(store, seq), atMs: Date.now() });
}

/** The document that says when a restore last tripped the switch. */
const RESTORED = 'restored';

/** Each home has a mark of its own. One that comes back after a restore has been dealt with must not stop trading again. */
async function isOldNews({ documents }: Store, { atMs }: Watermark): Promise<boolean> {
  const tripped = await documents.get<{ atMs: number }>(RESTORED);
  return tripped !== null && atMs !== undefined && atMs < tripped.atMs;
}

/** What was lost may have been a kill, a halt or an order, so nothing trades until a person has looked. */
export async function killAsRestored(store: Store): Promise<void> {
  const id = `restore-${randomBytes(4).toString('hex')}`;
  const reason = 'The store has gone back to a backup. Run "bullpen reconcile" before you resume.';
  const kill = { id, by: 'bullpen', reason, atMs: Date.now() };
  await store.kill.set(
    kill,
    draftEvent({ runId: id, projectId: 'unknown', market: 'us' }, 'kill_switch', 'KILL_TRIPPED', kill),
  );
  await store.documents.transact(({ set }) => set(RESTORED, { atMs: kill.atMs }));
}

const mustNotBeLost = ({ orders = [], events = [] }: LedgerChange<unknown>): boolean =>
  events.some(
    ({ type }) => type === 'ACCOUNT_HALTED' || (type === 'ORDER_SENT' && orders.some(({ watched }) => watched)),
  );

/**
 * The store, with a mark in the home after each kill, halt and claim of a real order. Whoever reads the kill switch
 * first trips it if the store no longer holds the marked event, however it was put back.
 */
export function withWatermark(store: Store, home: string): Store {
  const { kill, ledger } = store;
  if (readWatermark(home)?.storeId !== store.id) writeWatermark(home, { storeId: store.id, seq: 0 });

  async function check(): Promise<void> {
    const mark = readWatermark(home);
    if (mark?.storeId !== store.id || mark.seq === 0) return;
    if ((await eventIdAt(store, mark.seq)) === mark.eventId) return;
    if (!(await isOldNews(store, mark))) await killAsRestored(store);
    await markHead(store, home);
  }
  const advance = (): Promise<void> =>
    check()
      .then(() => markHead(store, home))
      .catch(() => undefined);

  return {
    ...store,
    kill: {
      get: () => check().then(kill.get),
      async set(to, event): ReturnType<typeof kill.set> {
        await check();
        const before = await kill.set(to, event);
        if (to !== null) await advance();
        return before;
      },
    },
    ledger: {
      ...ledger,
      async transact<T>(scope: LedgerScope, change: (state: LedgerState) => LedgerChange<T>): Promise<T> {
        let weighty = false;
        const result = await ledger.transact(scope, (state) => {
          const changed = change(state);
          weighty = mustNotBeLost(changed);
          return changed;
        });
        if (weighty) await advance();
        return result;
      },
    },
  };
}
