import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { sha256 } from '../../domain/digest.js';
import { InputError, messageOf } from '../../domain/errors.js';
import type { MarketId } from '../../domain/market/types.js';
import { writeWhole } from '../write-whole.js';

const RECORD = '.bullpen-fetch.json';
const recordSchema = z.object({ market: z.string(), files: z.record(z.string(), z.array(z.string())) });

function readRecord(file: string, market: MarketId): z.infer<typeof recordSchema> {
  if (!existsSync(file)) return { market, files: {} };
  try {
    return recordSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    throw new InputError(`${file} cannot be read, so nothing says which files may be replaced. Pass another --out.`);
  }
}

/** Gives a file's new text from its old. False, with nothing written, if the file is someone else's work. */
export type Rewrite = (name: string, change: (text: string) => string) => boolean;

/** Writes in a folder, and keeps a record there of the hashes of what it wrote. */
export function ownFiles(folder: string, market: MarketId): Rewrite {
  const record = readRecord(join(folder, RECORD), market);
  if (record.market !== market) {
    throw new InputError(`${folder} holds ${record.market} data, and the market is ${market}. Pass another --out.`);
  }
  return (name, change) => {
    const file = join(folder, name);
    try {
      const old = existsSync(file) ? readFileSync(file, 'utf8') : null;
      if (old !== null && !record.files[name]?.includes(sha256(old))) return false;
      const text = change(old ?? '');
      if (text === (old ?? '')) return true;
      // The record goes first and holds both hashes, so that the file is still ours wherever this is broken off.
      record.files[name] = [sha256(old ?? text), sha256(text)];
      mkdirSync(dirname(file), { recursive: true });
      writeWhole(join(folder, RECORD), JSON.stringify(record));
      writeWhole(file, text);
      return true;
    } catch (error) {
      throw new InputError(`${file} cannot be written (${messageOf(error)}). Pass --out with a writable folder.`);
    }
  };
}
