import type { EventDraft } from '../domain/runs/event.js';
import type { Charge, ModelCall, ModelResult } from '../domain/team/call.js';
import type { ModelSpec, Role } from '../domain/team/config.js';
import type { Memory, Realm } from '../domain/team/memory.js';
import type { RemoteAgent, ToolServerSpec } from '../domain/team/outside-config.js';
import type { Question } from '../domain/team/outside-task.js';

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema. */
  input: object;
}

/** One turn, with no history: a tool's result comes back as more evidence in the next prompt. */
export interface ModelRequest {
  system: string;
  /** Also describes the answer's shape in words, for a server that cannot take `answer`. */
  prompt: string;
  answer: { name: string; schema: object };
  tools: ToolSpec[];
}

export interface ModelClient {
  /**
   * One attempt: no retry and no fallback. It never rejects; once `signal` aborts, the failure is `interrupted`.
   * With `onText` the reply is streamed, and the result is the same.
   */
  complete(
    spec: ModelSpec,
    request: ModelRequest,
    signal: AbortSignal,
    onText?: (piece: string) => void,
  ): Promise<ModelResult>;
}

export interface Spending {
  /** Ended calls at what they cost, and the others at the most that they could. */
  total: Charge;
  /** The part of `total` that belongs to calls still out. */
  inFlight: Charge;
}

export interface ModelCalls {
  get(key: string): Promise<ModelCall | null>;
  /**
   * Enters a call, with its texts, unless `refuse` objects to what has been spent; resolves to that objection.
   * One transaction, so parallel calls cannot share the last of a budget. `taken`: the key is there already.
   */
  begin<T>(
    call: ModelCall,
    texts: string[],
    refuse: (spent: { run: Spending; day: Spending }) => T | undefined,
  ): Promise<T | 'taken' | undefined>;
  end(call: ModelCall, texts: string[], event: EventDraft): Promise<void>;
  /** In the order in which they began. */
  ofRun(runId: string): Promise<ModelCall[]>;
}

/** Text by its SHA-256. */
export interface Texts {
  put(text: string): Promise<string>;
  get(hash: string): Promise<string>;
}

export interface MemoryWrite {
  memory: Memory;
  event: EventDraft;
}

export interface MemoryFilter {
  /** Only what is known at or before this market time. */
  knownByMs?: number;
  /** `recallable`: notes and lessons. `unscored`: episodes from which no lesson was ever drawn. */
  only?: 'recallable' | 'unscored';
}

/** A forgotten memory keeps its row, so that its id stays valid in checkpoints and cannot be written again. */
export interface Memories {
  /** The first write of an id wins. The lesson of a forgotten episode is dropped. */
  add(writes: MemoryWrite[]): Promise<void>;
  /** Oldest first, without the forgotten. */
  list(realm: Realm, filter?: MemoryFilter): Promise<Memory[]>;
  /** Those of the ids that were ever written. */
  get(ids: string[]): Promise<Map<string, { memory: Memory; forgotten: boolean }>>;
  /** An episode takes its lesson with it. Resolves to the ids that this call forgot; the event is written if any. */
  forget(id: string, event: (ids: string[]) => EventDraft): Promise<string[]>;
}

/** An MCP server. Nothing is started or sent before the first call. */
export interface ToolServer {
  list(signal: AbortSignal): Promise<ToolSpec[]>;
  /** The text of the result. A result that is an error rejects. */
  call(tool: string, input: Record<string, unknown>, signal: AbortSignal): Promise<string>;
  close(): Promise<void>;
}

export interface RemoteTask {
  /** Null when the agent answered with a message and made no task. */
  id: string | null;
  /** `failed` is any end but completion, and any wait for more input. */
  state: 'working' | 'completed' | 'failed';
  note: string;
  data: unknown[];
}

/** An A2A agent. */
export interface AgentLink {
  send(messageId: string, question: Question, signal: AbortSignal): Promise<RemoteTask>;
  get(taskId: string, signal: AbortSignal): Promise<RemoteTask>;
  cancel(taskId: string, signal: AbortSignal): Promise<void>;
}

/** Other people's tools and agents. Neither results nor errors hold a secret that was given to them. */
export interface OutsideWorld {
  /** A command runs in the folder of `configPath`. */
  toolServer(spec: ToolServerSpec, configPath: string): Promise<ToolServer>;
  agent(spec: RemoteAgent): Promise<AgentLink>;
}

export type Attempt = (ModelResult & { stored: boolean }) | { refused: string };

/** In a fork or a replay, gives what came of the same request before. Undefined has the request sent. */
export type RecordedCall = (
  key: string,
  spec: ModelSpec,
  question: { role: Role; symbol: string; request: ModelRequest },
) => Promise<Attempt | undefined>;
