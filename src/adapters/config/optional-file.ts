import { readFileSync } from 'node:fs';
import { InputError, messageOf } from '../../domain/errors.js';
import { decodeText } from '../data/tables/decode.js';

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
