/** A `doc` column holds JSON. The columns beside it repeat what is searched for. */
export interface Tables {
  meta: { name: string; value: string };
  events: { seq: number; run_id: string; key: string; envelope: string; hash: string };
  runs: {
    run_id: string;
    thread_id: string;
    kind: string;
    seq: number;
    status: string;
    outcome: string | null;
    approved_digest: string | null;
    /** 1 once the workflow has seen the run's end. */
    closed: number;
    doc: string;
  };
  steps: { run_id: string; step: number; key: string; doc: string };
  /** `put_seq` is the write that last put it, new or not. `base` is set for a packed snapshot: the one that it builds on, or empty. */
  blobs: { hash: string; content: Uint8Array; put_seq: number; base: string | null };
  accounts: { id: string; seq: number; doc: string };
  orders: {
    key: string;
    seq: number;
    account_id: string;
    run_id: string;
    /** The order's session once it has ended; until then a date after every other. */
    current_until: string;
    doc: string;
  };
  model_calls: {
    key: string;
    seq: number;
    run_id: string;
    project_day: string;
    tokens: number;
    cost_micros: number;
    /** When a call that is out will have timed out; 0 once it has ended. */
    out_until_ms: number;
    doc: string;
  };
  memories: {
    id: string;
    seq: number;
    realm: string;
    /** An episode is `unscored`, then `scored`. Notes and lessons are `recallable`. */
    stage: string;
    known_ms: number;
    /** The episode from which a lesson was drawn. */
    episode: string | null;
    forgotten: number;
    doc: string;
  };
  documents: { key: string; doc: string };
}
