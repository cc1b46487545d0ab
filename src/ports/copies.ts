import type { Limits } from '../domain/config.js';
import type { RunRecord } from '../domain/run/record.js';
import type { MarketSource } from './data.js';
import type { Selection, Settings } from './index.js';

/** The store's copies of a user's config and data files, for workers on machines that do not have them. */
export interface Copies {
  /** Does nothing about a null path, or a file that this machine does not have. */
  refresh(configPath: string | null, dataPath?: string | null): Promise<void>;
  /** The limits in the copy of a run's config file, if there is one. */
  limitsOf(run: RunRecord): Promise<Limits | null>;
  settingsOf(selection: Selection): Promise<Settings>;
  sourceAt(path: string, open: (path: string) => MarketSource): MarketSource;
}
