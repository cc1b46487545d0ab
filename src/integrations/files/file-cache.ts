import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { InputError, messageOf, orRefusal } from '../../domain/errors.js';
import { isWorkbook } from './tables/decode.js';
import { checkLimit } from './tables/grid.js';

const HEAD_BYTES = 4096;

function opening<Value>(file: string, open: () => Value): Value {
  try {
    return open();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT')
      throw new InputError(`${file} does not exist. Check the path.`);
    throw new InputError(`${file} cannot be read (${messageOf(error)}). Check that it is a file that you may open.`);
  }
}

/** Changes whenever the file does. A file that is too large is refused here, before any of it is read. */
function stampOf(file: string): string {
  const stats = opening(file, () => statSync(file));
  if (!stats.isFile()) throw new InputError(`${file} is not a regular file. Save the data to a file and name that.`);
  checkLimit(file, 'MB', stats.size / 2 ** 20);
  // The change time also catches a copy that keeps the size and the modification time.
  return `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
}

export function readBytes(file: string): Buffer {
  stampOf(file);
  return opening(file, () => readFileSync(file));
}

/** The first few whole lines, or all of a workbook. */
export function readHead(file: string): Buffer {
  const head = Buffer.alloc(HEAD_BYTES);
  const descriptor = opening(file, () => openSync(file, 'r'));
  try {
    const length = opening(file, () => readSync(descriptor, head));
    if (isWorkbook(head)) return readBytes(file);
    return head.subarray(0, length < HEAD_BYTES ? length : head.includes(0) ? length : head.lastIndexOf('\n') + 1);
  } finally {
    closeSync(descriptor);
  }
}

/** Parses a file once, and again whenever it has changed. Its refusal is remembered too, but not a failure to open it. */
export function fileCache<Value>(
  parse: (bytes: Buffer, file: string) => Value,
  read: (file: string) => Buffer = readBytes,
): (file: string) => Value {
  const entries = new Map<string, { stamp: string; value: Value | InputError }>();
  return (file) => {
    const stamp = stampOf(file);
    let entry = entries.get(file);
    if (entry?.stamp !== stamp) {
      const bytes = read(file);
      entry = { stamp, value: orRefusal(() => parse(bytes, file)) };
      entries.set(file, entry);
    }
    if (entry.value instanceof InputError) throw entry.value;
    return entry.value;
  };
}
