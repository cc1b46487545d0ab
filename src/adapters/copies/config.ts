import type { Limits } from '../../domain/config.js';
import { canonicalJson } from '../../domain/digest.js';
import type { RunRecord } from '../../domain/run/record.js';
import type { Selection, Settings } from '../../ports/index.js';
import type { Documents } from '../../ports/store.js';
import { configFiles, configPathOf, loadConfig, readLimits } from '../config/load.js';
import { type ReadText, readOptionalText } from '../config/optional-file.js';

type Texts = Record<string, string | undefined>;

const keyOf = (path: string): string => `copy:config:${path}`;

export async function copyConfig(documents: Documents, path: string): Promise<void> {
  const texts = configFiles(path);
  if (texts === null || canonicalJson(texts) === canonicalJson(await documents.get(keyOf(path)))) return;
  await documents.transact(({ set }) => set(keyOf(path), texts));
}

async function readerOf(documents: Documents, path: string): Promise<ReadText | undefined> {
  const texts = await documents.get<Texts>(keyOf(path));
  return texts === null ? undefined : (file): string | undefined => texts[file];
}

export async function copiedLimits(documents: Documents, { configPath, market }: RunRecord): Promise<Limits | null> {
  const read = await readerOf(documents, configPath);
  return read === undefined ? null : readLimits(configPath, market, read);
}

/** From the file where this machine has it, and from the copy where it has not. */
export async function settingsAnywhere(documents: Documents, selection: Selection): Promise<Settings> {
  const path = configPathOf(selection);
  const read = readOptionalText(path) === undefined ? await readerOf(documents, path) : undefined;
  return loadConfig(selection, undefined, read);
}
