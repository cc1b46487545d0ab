import { existsSync } from 'node:fs';
import { marketOf } from '../domain/markets/index.js';
import { dataFiles } from '../integrations/files/data-files.js';
import { loadConfig } from '../platform/config/load.js';
import type { DataFiles, ReadSettings } from '../ports/data.js';

/** Needs no home. A config file, if there is one, gives what the flags do not; with neither, no market is assumed. */
export function openDataFiles(
  selection: { cwd: string; file?: string; market?: string },
  flags: ReadSettings,
): DataFiles {
  const { config, path } = loadConfig(selection);
  return dataFiles({
    dateOrder: flags.dateOrder ?? config.data.dateOrder,
    decimal: flags.decimal ?? config.data.decimal,
    duplicates: flags.duplicates ?? config.data.duplicates,
    dividends: config.data.dividends,
    market: selection.market !== undefined || existsSync(path) ? marketOf(config) : undefined,
  });
}

export { readBytes } from '../integrations/files/file-cache.js';
export { readPositions } from '../integrations/files/positions.js';
