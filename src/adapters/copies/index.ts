import type { Copies } from '../../ports/copies.js';
import type { Documents } from '../../ports/store.js';
import { copiedLimits, copyConfig, settingsAnywhere } from './config.js';
import { copyData, dataAnywhere } from './data.js';

/** `folder` is where this machine lays out the data that it lacks. */
export const storedCopies = (documents: Documents, folder: string): Copies => ({
  async refresh(configPath, dataPath): Promise<void> {
    if (configPath) await copyConfig(documents, configPath);
    if (dataPath) await copyData(documents, dataPath);
  },
  limitsOf: (run) => copiedLimits(documents, run),
  settingsOf: (selection) => settingsAnywhere(documents, selection),
  sourceAt: (path, open) => dataAnywhere(documents, path, folder, open),
});
