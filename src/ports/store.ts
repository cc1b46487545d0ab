import type { Snapshot } from '../domain/data/types.js';
import type { ClaimFacts } from '../domain/orders/claim.js';
import type { Order } from '../domain/orders/order.js';
import type { Account } from '../domain/portfolio/account.js';
import type { EventDraft, EventEnvelope } from '../domain/runs/event.js';
import type { RunRecord, RunSummary } from '../domain/runs/record.js';
import type { Step } from '../domain/runs/steps.js';
import type { Pruner } from './index.js';
import type { Memories, MemoryWrite, ModelCalls, Texts } from './models.js';

export interface StoredRun {
  run: RunRecord;
  steps: Step[];
}

export interface StepWrite {
  step: Step;
  events: EventDraft[];
  memories?: MemoryWrite[];
}

export interface RunFilter {
  limit: number;
  unfinished?: boolean;
  /** Only runs that were entered before this one. */
  before?: string;
  status?: RunSummary['status'];
  kinds?: RunRecord['kind'][];
  threadId?: string;
}

export interface Runs {
  /** The first write of an id wins. Resolves to whether this one did. */
  create(run: RunRecord, first: StepWrite): Promise<boolean>;
  load(runId: string): Promise<StoredRun | null>;
  /**
   * Writes the step that `build` makes of the run, in one transaction, unless `key` is there: then returns that.
   * `seen` is the run as the caller loaded it, which need not be read again.
   */
  append(runId: string, key: string, build: (stored: StoredRun) => StepWrite, seen?: StoredRun): Promise<Step>;
  /** Newest first. */
  list(filter: RunFilter): Promise<RunSummary[]>;
  /** Runs that were ended from outside, whose workflows may still be waiting. */
  toWake(): Promise<string[]>;
  markClosed(runId: string): Promise<void>;
}

/** `orders` holds those that have not ended, those for a session after the account's date, and those asked for. */
export interface LedgerState extends Omit<ClaimFacts, 'account'> {
  account: Account | null;
}

export interface LedgerScope {
  accountId: string;
  /** Also load this run's state and all of its orders. */
  runId?: string;
  /** Also load these orders. */
  keys?: string[];
}

export interface LedgerChange<T> {
  account?: Account;
  orders?: Order[];
  events?: EventDraft[];
  result: T;
}

export interface Ledger {
  read(scope: LedgerScope): Promise<LedgerState>;
  /** Reads, decides and writes as one step that no other writer, in any process, can come between. */
  transact<T>(scope: LedgerScope, change: (state: LedgerState) => LedgerChange<T>): Promise<T>;
  /** Oldest first. With `limit`, the newest that many. */
  orders(filter: {
    key?: string;
    accountId?: string;
    runId?: string;
    unended?: boolean;
    limit?: number;
  }): Promise<Order[]>;
  /** The most recently changed first. */
  accounts(): Promise<Account[]>;
}

export interface Kill {
  id: string;
  by: string;
  reason: string | null;
  atMs: number;
  /** The resting stops were left standing. */
  keepStops?: true;
}

/** The durable copy of the kill switch. */
export interface KillFlag {
  get(): Promise<Kill | null>;
  /** Resolves to what it held before. Setting what is set, or clearing what is clear, writes nothing. */
  set(kill: Kill | null, event: EventDraft): Promise<Kill | null>;
}

export interface ChainReport {
  events: number;
  head: string;
  /** The first fault, if any. */
  fault: string | null;
}

export interface EventLog {
  append(events: EventDraft[]): Promise<void>;
  ofRun(runId: string): Promise<EventEnvelope[]>;
  /** Oldest first. The chain is not checked. */
  ofTypes(types: readonly string[]): Promise<readonly EventEnvelope[]>;
  /** The next events in the log's order, which is that of their commits. `seq` counts from 1 with no gap. */
  after(seq: number, filter: { limit: number; runId?: string }): Promise<{ seq: number; event: EventEnvelope }[]>;
  lastSeq(): Promise<number>;
  /** Walks the chain from its start, showing each sound event to `visit`; `accounts` are as of the last one. */
  verify(visit: (event: EventEnvelope) => void): Promise<ChainReport & { accounts: Account[] }>;
}

export interface Snapshots {
  /** Resolves to its content hash. */
  put(snapshot: Snapshot): Promise<string>;
  get(hash: string): Promise<Snapshot>;
}

export interface DocumentAccess {
  get<T>(key: string): Promise<T | null>;
  set(key: string, value: object): Promise<void>;
}

/** JSON by key, for an adapter that keeps books of its own. */
export interface Documents extends Pick<DocumentAccess, 'get'> {
  transact<T>(work: (access: DocumentAccess) => Promise<T>): Promise<T>;
}

export interface Store {
  /** Made when the store is. It tells this store's runs from another's on a shared Temporal. */
  readonly id: string;
  runs: Runs;
  ledger: Ledger;
  kill: KillFlag;
  events: EventLog;
  snapshots: Snapshots;
  texts: Texts;
  modelCalls: ModelCalls;
  memories: Memories;
  documents: Documents;
  /** Absent from a store that ends with its process. */
  pruner?: Pruner;
  close(): Promise<void>;
}
