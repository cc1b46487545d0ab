import { setImmediate as breathe } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import type { LiveItem, LiveMode, StreamMode } from '../../domain/run/stream.js';
import type { Beacon } from '../../ports/beacon.js';
import type { Ports } from '../../ports/index.js';
import { doorbell } from '../doorbell.js';
import { type Batch, batchesAfter, PAGE } from './items.js';

export interface Member {
  modes: ReadonlySet<StreamMode>;
  onBatch(batch: Batch): void;
  onLive(item: LiveItem): void;
}

/** For a nudge that was lost, and for a home with no Redis. One indexed read that finds nothing costs little. */
const POLL_MS = 100;

type Topic = LiveMode | 'nudges';

/** The one reader of the log in a process. It reads while it has members. */
export class Hub {
  /** Every event up to this one has been handed out. */
  seq = 0;
  private readonly members = new Set<Member>();
  private readonly bell = doorbell(POLL_MS);
  private readonly heard = new Map<Topic, Promise<(() => void) | undefined>>();
  private beacon: Beacon | null = null;
  private reading = false;

  constructor(private readonly ports: Ports) {}

  /** `head` is a recent end of the log, where an idle hub begins. Resolves once Redis has been asked for live items. */
  async join(member: Member, head: number): Promise<void> {
    this.members.add(member);
    if (!this.reading) {
      this.seq = head;
      void this.read();
    }
    this.tune();
    await Promise.all(this.heard.values());
  }

  leave(member: Member): void {
    this.members.delete(member);
    this.tune();
    if (this.members.size === 0) this.bell.ring();
  }

  /** Listens for no more than the members want: a worker streams from a model only while someone listens. */
  private tune(): void {
    const { beacon } = this.ports;
    const members = [...this.members];
    for (const topic of ['nudges', 'tasks', 'messages'] as const) {
      const wanted = members.some(({ modes }) => topic === 'nudges' || modes.has(topic));
      if (!wanted || beacon !== this.beacon) {
        void this.heard.get(topic)?.then((stop) => stop?.());
        this.heard.delete(topic);
      }
      if (wanted && beacon !== null && !this.heard.has(topic)) this.listen(beacon, topic);
    }
    this.beacon = beacon;
  }

  private listen(beacon: Beacon, topic: Topic): void {
    const pass = (item: LiveItem): void => {
      for (const member of this.members) member.onLive(item);
    };
    const asked = topic === 'nudges' ? beacon.listen(this.bell.ring) : beacon.live.listen(topic, pass);
    const listening: Promise<(() => void) | undefined> = asked.catch(() => {
      // Redis is down. The next turn of the loop asks again.
      if (this.heard.get(topic) === listening) this.heard.delete(topic);
      return undefined;
    });
    this.heard.set(topic, listening);
  }

  private async read(): Promise<void> {
    this.reading = true;
    while (this.members.size > 0) {
      const batches = await batchesAfter(this.ports.store, this.seq).catch((error: unknown) => {
        this.ports.log.warn({ seq: this.seq }, `The log cannot be read for streams: ${messageOf(error)}`);
        return [];
      });
      for (const batch of batches) {
        this.seq = batch.seq;
        for (const member of this.members) member.onBatch(batch);
      }
      // SQLite answers without a turn of the event loop, in which the clients' sockets would drain.
      await (batches.length === PAGE ? breathe() : this.bell.wait());
      this.tune();
    }
    this.reading = false;
  }
}

const hubs = new WeakMap<Ports, Hub>();

export function hubOf(ports: Ports): Hub {
  const hub = hubs.get(ports) ?? new Hub(ports);
  hubs.set(ports, hub);
  return hub;
}
