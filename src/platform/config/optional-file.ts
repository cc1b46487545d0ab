import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { InputError, messageOf } from '../../domain/errors.js';
import { decodeText } from '../../integrations/files/tables/decode.js';

export type ReadText = typeof readOptionalText;

/** A file's text, or undefined when there is no such file. */
export function readOptionalText(path: string): string | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    if (code === 'EISDIR') throw new InputError(`${path} is a folder. Name a file instead.`);
    throw new InputError(`${path} cannot be read (${messageOf(error)}). Check the file's permissions.`);
  }
  return decodeText(bytes, path);
}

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
