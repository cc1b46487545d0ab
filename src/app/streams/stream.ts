import { setImmediate as breathe } from 'node:timers/promises';
import { InputError, messageOf } from '../../domain/errors.js';
import { isFinal } from '../../domain/runs/checkpoint.js';
import {
  endOf,
  idOf,
  isAfter,
  type LiveItem,
  type LiveMode,
  type Position,
  parseModes,
  positionOf,
  type StreamMode,
} from '../../domain/runs/stream.js';
import type { RunView } from '../../domain/runs/view.js';
import type { EventBus } from '../../ports/event-bus.js';
import type { Ports } from '../../ports/index.js';
import type { AppContext } from '../context.js';
import { findRun, showRun } from '../runs/inspect.js';
import { wakeablePoll } from '../wakeable-poll.js';
import { type Batch, batchesAfter, PAGE, type StreamItem } from './items.js';

export interface Member {
  modes: ReadonlySet<StreamMode>;
  onBatch(batch: Batch): void;
  onLive(item: LiveItem): void;
}

/** For a nudge that was lost, and for a home with no Redis. One indexed read that finds nothing costs little. */
const POLL_MS = 100;

type Topic = LiveMode | 'nudges';

/** The one reader of the log in a process. It reads while it has members. */
class Hub {
  /** Every event up to this one has been handed out. */
  seq = 0;
  private readonly members = new Set<Member>();
  private readonly poll = wakeablePoll(POLL_MS);
  private readonly heard = new Map<Topic, Promise<(() => void) | undefined>>();
  private bus: EventBus | null = null;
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
    if (this.members.size === 0) this.poll.ring();
  }

  /** Listens for no more than the members want: a worker streams from a model only while someone listens. */
  private tune(): void {
    const { bus } = this.ports;
    const members = [...this.members];
    for (const topic of ['nudges', 'tasks', 'messages'] as const) {
      const wanted = members.some(({ modes }) => topic === 'nudges' || modes.has(topic));
      if (!wanted || bus !== this.bus) {
        void this.heard.get(topic)?.then((stop) => stop?.());
        this.heard.delete(topic);
      }
      if (wanted && bus !== null && !this.heard.has(topic)) this.listen(bus, topic);
    }
    this.bus = bus;
  }

  private listen(bus: EventBus, topic: Topic): void {
    const pass = (item: LiveItem): void => {
      for (const member of this.members) member.onLive(item);
    };
    const asked = topic === 'nudges' ? bus.listen(this.poll.ring) : bus.live.listen(topic, pass);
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
      await (batches.length === PAGE ? breathe() : this.poll.wait());
      this.tune();
    }
    this.reading = false;
  }
}

const hubs = new WeakMap<Ports, Hub>();

function hubOf(ports: Ports): Hub {
  const hub = hubs.get(ports) ?? new Hub(ports);
  hubs.set(ports, hub);
  return hub;
}

export interface StreamRequest {
  modes: string[];
  /** This run from its start. Without it, the whole home from now. */
  runId?: string | undefined;
  /** The id of the last item that the client has. */
  after?: string | undefined;
}

export interface Stream {
  /** The id from which it goes on, for a client that is cut off before its first item. */
  from: string;
  items: AsyncGenerator<StreamItem, void>;
  /** Aborts when the stream is closed, or dropped because its reader has fallen too far behind. */
  over: AbortSignal;
  close(): void;
}

/** Items are shared between clients, so this bounds the memory that the slowest can hold. */
const MOST_WAITING = 2000;

async function startOf(app: AppContext, { runId, after }: StreamRequest, head: number): Promise<Position> {
  if (runId !== undefined) await findRun(app, runId);
  if (after === undefined) return endOf(runId === undefined ? head : 0);
  const position = positionOf(after);
  if (position.seq <= head) return position;
  throw new InputError(`The id ${after} is past the end of this home's log. Connect again without it.`);
}

/** Reads at the client's own pace what the hub has already handed out, and calls `caughtUp` with nothing in between. */
async function* backlog(
  { ports }: AppContext,
  hub: Hub,
  { runId, from }: { runId: string | undefined; from: Position },
  caughtUp: () => void,
): AsyncGenerator<Batch> {
  for (let seq = Number.isFinite(from.index) ? from.seq - 1 : from.seq; seq < hub.seq; await breathe()) {
    const goal = hub.seq;
    const batches = (await batchesAfter(ports.store, seq, runId)).filter((batch) => batch.seq <= goal);
    yield* batches;
    seq = batches[PAGE - 1]?.seq ?? goal;
  }
  caughtUp();
}

/** Every stored item once and in the log's order, with live ones in between. The caller must close it. */
export async function openStream(app: AppContext, request: StreamRequest): Promise<Stream> {
  const { runId } = request;
  const modes = parseModes(request.modes);
  const head = await app.ports.store.events.lastSeq();
  const from = await startOf(app, request, head);
  const hub = hubOf(app.ports);
  const over = new AbortController();
  const waiting: StreamItem[] = [];
  let live = false;
  let wake = (): void => undefined;

  const wanted = (item: StreamItem): boolean => modes.has(item.mode) && (runId ?? item.runId) === item.runId;
  const fresh = ({ seq, items }: Batch): StreamItem[] =>
    items.filter((item, index) => wanted(item) && isAfter({ seq, index }, from));
  const offer = (items: StreamItem[]): void => {
    if (live && waiting.push(...items) > MOST_WAITING) close();
    wake();
  };
  const member: Member = {
    modes,
    onBatch: (batch) => offer(fresh(batch)),
    onLive: (item) => offer([{ id: null, ...item }].filter(wanted)),
  };
  function close(): void {
    hub.leave(member);
    waiting.length = 0;
    over.abort();
    wake();
  }
  async function* items(): AsyncGenerator<StreamItem, void> {
    for await (const batch of backlog(app, hub, { runId, from }, () => (live = true))) {
      if (over.signal.aborted) return;
      yield* fresh(batch);
    }
    while (!over.signal.aborted) {
      const item = waiting.shift();
      if (item === undefined) await new Promise<void>((resolve) => (wake = resolve));
      else yield item;
    }
  }

  await hub.join(member, head);
  return { from: idOf(from), items: items(), over: over.signal, close };
}

const REJOIN_MS = 2000;

/** Shows a run from its start to its end. It starts no service, and takes up Redis whenever one is running. */
export async function streamRun(
  app: AppContext,
  runId: string,
  modes: ReadonlySet<StreamMode>,
  show: (item: StreamItem) => void,
): Promise<RunView> {
  const join = (): Promise<void> => app.joinRedis().catch(() => undefined);
  if (!isFinal((await showRun(app, runId)).status)) await join();
  const rejoin = setInterval(join, REJOIN_MS);
  try {
    // A stream that was dropped in a burst is opened again where it broke off.
    for (let after: string | undefined; ; ) {
      // A checkpoint is the last item of its step, so the final one ends the run in every mode.
      const stream = await openStream(app, { modes: [...modes, 'checkpoints'], runId, after });
      try {
        for await (const item of stream.items) {
          after = item.id ?? after;
          if (modes.has(item.mode)) show(item);
          if (item.mode === 'checkpoints' && isFinal(item.data.status)) return await showRun(app, runId);
        }
      } finally {
        stream.close();
      }
    }
  } finally {
    clearInterval(rejoin);
  }
}
