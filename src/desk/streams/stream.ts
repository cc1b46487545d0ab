import { setImmediate as breathe } from 'node:timers/promises';
import { InputError } from '../../domain/errors.js';
import { isFinal } from '../../domain/run/checkpoint.js';
import {
  endOf,
  idOf,
  isAfter,
  type Position,
  parseModes,
  positionOf,
  type StreamMode,
} from '../../domain/run/stream.js';
import type { RunView } from '../../domain/run/view.js';
import type { Desk } from '../desk.js';
import { findRun, showRun } from '../inspect.js';
import { type Hub, hubOf, type Member } from './hub.js';
import { type Batch, batchesAfter, PAGE, type StreamItem } from './items.js';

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

async function startOf(desk: Desk, { runId, after }: StreamRequest, head: number): Promise<Position> {
  if (runId !== undefined) await findRun(desk, runId);
  if (after === undefined) return endOf(runId === undefined ? head : 0);
  const position = positionOf(after);
  if (position.seq <= head) return position;
  throw new InputError(`The id ${after} is past the end of this home's log. Connect again without it.`);
}

/** Reads at the client's own pace what the hub has already handed out, and calls `caughtUp` with nothing in between. */
async function* backlog(
  { ports }: Desk,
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
export async function openStream(desk: Desk, request: StreamRequest): Promise<Stream> {
  const { runId } = request;
  const modes = parseModes(request.modes);
  const head = await desk.ports.store.events.lastSeq();
  const from = await startOf(desk, request, head);
  const hub = hubOf(desk.ports);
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
    for await (const batch of backlog(desk, hub, { runId, from }, () => (live = true))) {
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
  desk: Desk,
  runId: string,
  modes: ReadonlySet<StreamMode>,
  show: (item: StreamItem) => void,
): Promise<RunView> {
  const join = (): Promise<void> => desk.joinRedis().catch(() => undefined);
  if (!isFinal((await showRun(desk, runId)).status)) await join();
  const rejoin = setInterval(join, REJOIN_MS);
  try {
    // A stream that was dropped in a burst is opened again where it broke off.
    for (let after: string | undefined; ; ) {
      // A checkpoint is the last item of its step, so the final one ends the run in every mode.
      const stream = await openStream(desk, { modes: [...modes, 'checkpoints'], runId, after });
      try {
        for await (const item of stream.items) {
          after = item.id ?? after;
          if (modes.has(item.mode)) show(item);
          if (item.mode === 'checkpoints' && isFinal(item.data.status)) return await showRun(desk, runId);
        }
      } finally {
        stream.close();
      }
    }
  } finally {
    clearInterval(rejoin);
  }
}
