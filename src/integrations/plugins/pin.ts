import { readFileSync } from 'node:fs';
import { sha256 } from '../../domain/digest.js';
import type { PluginFile } from '../../domain/plugins/plugin.js';

/** Never throws: a missing plug-in must not stop the commands, or the exits, that do not need it. */
export function pinFile(path: string): PluginFile {
  try {
    return { path, sha256: sha256(readFileSync(path)) };
  } catch {
    return { path, sha256: null };
  }
}
