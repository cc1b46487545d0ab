import type { Part, Retention } from '../domain/retention.js';

export interface PruneOrder {
  policy: Retention;
  nowMs: number;
  /** Also the documents whose keys match one of these, in which `%` is any text. */
  caches: string[];
  dryRun: boolean;
}

export interface Pruned {
  /** Those that lost something. */
  runs: number;
  /** Bytes are those of the content, without the database's overhead. */
  removed: Record<Part | 'caches', { count: number; bytes: number }>;
  /** A run that has not ended and may yet use some of the content, which therefore waits for a later prune. */
  heldBy: string | null;
}

export interface Pruner {
  /** Safe beside workers, and safe to break off: the next one finishes it. */
  prune(order: PruneOrder): Promise<Pruned>;
  /** Tidies the freed space. On SQLite that shrinks the file, and nothing else can write meanwhile. */
  compact(): Promise<void>;
}
