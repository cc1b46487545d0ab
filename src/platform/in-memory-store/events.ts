import type { Account } from '../../domain/portfolio/account.js';
import { type EventDraft, type EventEnvelope, GENESIS_HASH } from '../../domain/runs/event.js';
import type { EventLog } from '../../ports/store.js';
import { envelopeOf } from '../store/events.js';

export type Append = (drafts: EventDraft[]) => void;

interface Logged {
  draft: EventDraft;
  atMs: number;
  /** Made when it is first read, which most never are. */
  envelope?: EventEnvelope;
}

function opened(logged: Logged): EventEnvelope {
  logged.envelope ??= envelopeOf(logged.draft, logged.atMs);
  return logged.envelope;
}

/** Nobody else can reach this log, so it has no hash chain. */
export function memoryEvents(accounts: () => Promise<Account[]>): { events: EventLog; append: Append } {
  const log = new Map<string, Logged>();
  const byRun = new Map<string, Logged[]>();
  const append: Append = (drafts) => {
    for (const draft of drafts) {
      if (log.has(draft.key)) continue;
      const [logged, ofRun] = [{ draft, atMs: Date.now() }, byRun.get(draft.runId) ?? []];
      log.set(draft.key, logged);
      ofRun.push(logged);
      byRun.set(draft.runId, ofRun);
    }
  };
  const events: EventLog = {
    append: async (drafts) => append(drafts),
    ofRun: async (runId) => (byRun.get(runId) ?? []).map(opened),
    ofTypes: async (types) => [...log.values()].filter(({ draft }) => types.includes(draft.type)).map(opened),
    after: async (after, { limit, runId }) =>
      [...log.values()]
        .map((logged, index) => ({ logged, seq: index + 1 }))
        .filter(({ logged, seq }) => seq > after && (runId ?? logged.draft.runId) === logged.draft.runId)
        .slice(0, limit)
        .map(({ logged, seq }) => ({ seq, event: opened(logged) })),
    lastSeq: async () => log.size,
    async verify(visit): ReturnType<EventLog['verify']> {
      for (const logged of log.values()) visit(opened(logged));
      return { events: log.size, head: GENESIS_HASH, fault: null, accounts: await accounts() };
    },
  };
  return { events, append };
}
