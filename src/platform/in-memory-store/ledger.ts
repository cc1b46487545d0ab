import { failInvariant } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { isEnded } from '../../domain/orders/states.js';
import type { Account } from '../../domain/portfolio/account.js';
import { isFinal } from '../../domain/runs/checkpoint.js';
import type { RunSummary } from '../../domain/runs/record.js';
import type { Step } from '../../domain/runs/steps.js';
import type { MemoryWrite } from '../../ports/models.js';
import type { Kill, KillFlag, Ledger, LedgerScope, LedgerState, RunFilter, Runs } from '../../ports/store.js';
import type { Append } from './events.js';

interface Row {
  seq: number;
  order: Order;
}

const inSequence = (rows: Iterable<Row | undefined>): Order[] =>
  [...new Set(rows)]
    .filter((row) => row !== undefined)
    .sort((a, b) => a.seq - b.seq)
    .map(({ order }) => order);

export function memoryLedger(
  append: Append,
  runOf: (runId: string) => LedgerState['run'],
): { ledger: Ledger; kill: KillFlag } {
  const accounts = new Map<string, Account>();
  const rows = new Map<string, Row>();
  const byRun = new Map<string, Row[]>();
  /** All that a read must look at. An account's date never goes back, so what has left need not return. */
  const current = new Set<Row>();
  let kill: Kill | null = null;

  function stateOf({ accountId, runId = '', keys = [] }: LedgerScope): LedgerState {
    const ofAccount = [...current].filter(({ order }) => order.accountId === accountId);
    return {
      account: accounts.get(accountId) ?? null,
      orders: inSequence([...ofAccount, ...(byRun.get(runId) ?? []), ...keys.map((key) => rows.get(key))]),
      killed: kill !== null,
      run: runOf(runId),
    };
  }

  function save(account: Account | undefined, orders: Order[]): void {
    if (account !== undefined) {
      accounts.delete(account.id);
      accounts.set(account.id, account);
    }
    for (const order of orders) {
      const row = rows.get(order.key) ?? { seq: rows.size, order };
      if (!rows.has(order.key)) byRun.set(order.runId, [...(byRun.get(order.runId) ?? []), row]);
      row.order = order;
      rows.set(order.key, row);
      current.add(row);
    }
    for (const row of current) {
      const { status, session, accountId } = row.order;
      if (isEnded(status) && session <= (accounts.get(accountId)?.asOf ?? '')) current.delete(row);
    }
  }

  const ledger: Ledger = {
    read: async (scope) => stateOf(scope),
    transact: async (scope, change) => {
      const { account, orders = [], events = [], result } = change(stateOf(scope));
      save(account, orders);
      append(events);
      return result;
    },
    async orders({ key, accountId, runId, unended, limit }): Promise<Order[]> {
      const ofRun = runId === undefined ? undefined : (byRun.get(runId) ?? []);
      const found = inSequence(
        key === undefined ? (ofRun ?? (unended ? current : rows.values())) : [rows.get(key)],
      ).filter(
        (order) =>
          (accountId ?? order.accountId) === order.accountId &&
          (runId ?? order.runId) === order.runId &&
          !(unended && isEnded(order.status)),
      );
      return limit === undefined ? found : found.slice(Math.max(0, found.length - limit));
    },
    accounts: async () => [...accounts.values()].reverse(),
  };

  const set: KillFlag['set'] = async (next, event) => {
    const before = kill;
    if ((before === null) === (next === null)) return before;
    kill = next;
    append([event]);
    return before;
  };
  return { ledger, kill: { get: async () => kill, set } };
}

interface RunRow extends RunSummary {
  steps: Step[];
  approvedDigest: string | null;
}

function withStep(row: RunRow, step: Step): RunRow {
  const { head, update } = step;
  const steps = [...row.steps, step];
  if (head.status === row.status) return { ...row, steps };
  const digest = row.steps.findLast((earlier) => earlier.update.approval)?.update.approval?.digest;
  return {
    run: row.run,
    steps,
    status: head.status,
    outcome: update.outcome ?? row.outcome,
    approvedDigest: (update.answer?.decision === 'approve' ? digest : undefined) ?? row.approvedDigest,
  };
}

function fits(
  { before, status, kinds, threadId }: Partial<RunFilter>,
  rows: Map<string, RunRow>,
): (row: RunRow) => boolean {
  const ids = before === undefined ? null : [...rows.keys()];
  const earlier = ids && new Set(ids.slice(0, Math.max(0, ids.indexOf(before ?? ''))));
  return ({ run, ...row }) =>
    (earlier?.has(run.runId) ?? true) &&
    (kinds?.includes(run.kind) ?? true) &&
    (status ?? row.status) === row.status &&
    (threadId ?? run.threadId) === run.threadId;
}

export function memoryRuns(
  append: Append,
  remember: (writes: MemoryWrite[]) => void,
): { runs: Runs; runOf(runId: string): LedgerState['run'] } {
  const rows = new Map<string, RunRow>();
  const unclosed = new Set<string>();
  const rowOf = (runId: string): RunRow => rows.get(runId) ?? failInvariant(`run ${runId} is not in the store`);

  const runs: Runs = {
    async create(run, { step, events }): Promise<boolean> {
      if (rows.has(run.runId)) return false;
      rows.set(run.runId, { run, steps: [step], status: step.head.status, outcome: null, approvedDigest: null });
      unclosed.add(run.runId);
      append(events);
      return true;
    },
    async load(runId): ReturnType<Runs['load']> {
      const row = rows.get(runId);
      return row === undefined ? null : { run: row.run, steps: row.steps };
    },
    async append(runId, key, build): Promise<Step> {
      const row = rowOf(runId);
      const existing = row.steps.find((step) => step.key === key);
      if (existing !== undefined) return existing;
      const { step, events, memories = [] } = build({ run: row.run, steps: row.steps });
      rows.set(runId, withStep(row, step));
      append(events);
      remember(memories);
      return step;
    },
    async list({ limit, unfinished, ...filter }): Promise<RunSummary[]> {
      const found = unfinished ? [...unclosed].map(rowOf).filter(({ status }) => !isFinal(status)) : [...rows.values()];
      const newest = found.filter(fits(filter, rows)).reverse().slice(0, limit);
      return newest.map(({ run, status, outcome }) => ({ run, status, outcome }));
    },
    toWake: async () => [...unclosed].filter((runId) => isFinal(rowOf(runId).status)),
    markClosed: async (runId) => void unclosed.delete(runId),
  };

  function runOf(runId: string): LedgerState['run'] {
    const row = rows.get(runId);
    return { ended: row === undefined || isFinal(row.status), approvedDigest: row?.approvedDigest ?? null };
  }
  return { runs, runOf };
}
