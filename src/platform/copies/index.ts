import { existsSync, mkdirSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import pLimit from 'p-limit';
import type { Limits } from '../../domain/config.js';
import { canonicalJson, sha256 } from '../../domain/digest.js';
import { orRefusal } from '../../domain/errors.js';
import type { RunRecord } from '../../domain/runs/record.js';
import { fileCache, readBytes } from '../../integrations/files/file-cache.js';
import { scanFolder } from '../../integrations/files/folder.js';
import type { MarketSource } from '../../ports/data.js';
import type { Copies, Selection, Settings } from '../../ports/index.js';
import type { Documents } from '../../ports/store.js';
import { configFiles, configPathOf, loadConfig, readLimits } from '../config/load.js';
import { type ReadText, readOptionalText } from '../config/optional-file.js';
import { writeWhole } from '../write-whole.js';

type Texts = Record<string, string | undefined>;

const keyOf = (path: string): string => `copy:config:${path}`;

async function copyConfig(documents: Documents, path: string): Promise<void> {
  const texts = configFiles(path);
  if (texts === null || canonicalJson(texts) === canonicalJson(await documents.get(keyOf(path)))) return;
  await documents.transact(({ set }) => set(keyOf(path), texts));
}

async function readerOf(documents: Documents, path: string): Promise<ReadText | undefined> {
  const texts = await documents.get<Texts>(keyOf(path));
  return texts === null ? undefined : (file): string | undefined => texts[file];
}

async function copiedLimits(documents: Documents, { configPath, market }: RunRecord): Promise<Limits | null> {
  const read = await readerOf(documents, configPath);
  return read === undefined ? null : readLimits(configPath, market, read);
}

/** From the file where this machine has it, and from the copy where it has not. */
async function settingsAnywhere(documents: Documents, selection: Selection): Promise<Settings> {
  const path = configPathOf(selection);
  const read = readOptionalText(path) === undefined ? await readerOf(documents, path) : undefined;
  return loadConfig(selection, undefined, read);
}

/** Each file's hash, by its path from the folder that holds the data. */
type Listing = Record<string, string>;

const listingKey = (path: string): string => `copy:data:${path}`;
const fileKey = (path: string, name: string): string => `copy:file:${path}:${name}`;

const hashOf = fileCache(sha256);

/** A file that cannot be read is left out, as a run leaves it out. */
function listingOf(path: string, files: string[]): Listing {
  const hashed = files.map((file) => [relative(dirname(path), file), orRefusal(() => hashOf(file))]);
  return Object.fromEntries(hashed.filter(([, hash]) => typeof hash === 'string'));
}

/** The names of the files that were added, changed or removed. */
const changesBetween = (before: Listing, now: Listing): string[] =>
  Object.keys({ ...before, ...now }).filter((name) => now[name] !== before[name]);

/** Only what a run would read, and of that only what has changed. One file at a time, since a write holds the lock. */
async function copyData(documents: Documents, path: string): Promise<void> {
  if (!existsSync(path)) return;
  const put = (key: string, value: object): Promise<void> => documents.transact(({ set }) => set(key, value));
  const now = listingOf(path, scanFolder(path).all);
  const before = await documents.get<Listing>(listingKey(path));
  const changed = changesBetween(before ?? {}, now);
  if (changed.length === 0) return;
  if (before !== null) {
    // If this is broken off and the user then puts the old files back, they must not pass for copied.
    const doubted = changed.filter((name) => name in before).map((name) => [name, 'in doubt']);
    await put(listingKey(path), { ...before, ...Object.fromEntries(doubted) });
  }
  for (const name of changed) {
    const gzip = name in now ? gzipSync(readBytes(join(dirname(path), name))).toString('base64') : undefined;
    await put(fileKey(path, name), { gzip });
  }
  await put(listingKey(path), now);
}

/** Its folder goes too once it is empty: an empty `bars` would hide the files beside it. */
function remove(file: string): void {
  rmSync(file, { force: true });
  try {
    rmdirSync(dirname(file));
  } catch {
    // It still holds files.
  }
}

async function fetchChanges(documents: Documents, path: string, mirror: string, wanted: Listing): Promise<void> {
  const found = orRefusal(() => scanFolder(mirror).all);
  const had = listingOf(mirror, Array.isArray(found) ? found : []);
  for (const name of changesBetween(had, wanted)) {
    const file = join(dirname(mirror), name);
    const gzip = name in wanted ? (await documents.get<{ gzip?: string }>(fileKey(path, name)))?.gzip : undefined;
    if (gzip === undefined) {
      remove(file);
      continue;
    }
    mkdirSync(dirname(file), { recursive: true });
    writeWhole(file, gunzipSync(Buffer.from(gzip, 'base64')));
  }
}

/** Reads `path` where this machine has it. Elsewhere it reads the store's copy, laid out under `folder`. */
function dataAnywhere(
  documents: Documents,
  path: string,
  folder: string,
  open: (path: string) => MarketSource,
): MarketSource {
  const mirror = join(folder, sha256(path).slice(0, 16), basename(path));
  const [here, mirrored] = [open(path), open(mirror)];
  const inTurn = pLimit(1);
  async function source(): Promise<MarketSource> {
    const wanted = existsSync(path) ? null : await documents.get<Listing>(listingKey(path));
    if (wanted === null) return here;
    await inTurn(fetchChanges, documents, path, mirror, wanted);
    return mirrored;
  }
  return {
    catalog: async (...args) => (await source()).catalog(...args),
    has: async (...args) => (await source()).has(...args),
    histories: async (...args) => (await source()).histories(...args),
    news: async (...args) => (await source()).news(...args),
    filings: async (...args) => (await source()).filings(...args),
    earnings: async (symbol) => (await source()).earnings?.(symbol) ?? [],
    rates: async (range) => (await source()).rates?.(range) ?? [],
  };
}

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
