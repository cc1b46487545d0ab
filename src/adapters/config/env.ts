import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { readOptionalText } from './optional-file.js';

/** Adds the variables of `folder/.env`, if there is one. A variable that is already set keeps its value. */
export function loadDotEnv(folder: string): void {
  for (const [name, value] of Object.entries(readDotEnv(folder))) {
    if (value !== undefined) process.env[name] ??= value;
  }
}

export function readDotEnv(folder: string): Record<string, string | undefined> {
  const path = join(folder, '.env');
  // Python users often keep a virtual environment under this name.
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return {};
  return parseEnv(readOptionalText(path) ?? '');
}
