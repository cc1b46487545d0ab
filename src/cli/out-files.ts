import { accessSync, constants, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { InputError, messageOf } from '../domain/errors.js';
import { quoted } from '../domain/text.js';
import type { ReportDocument } from '../report/document.js';

/** The first ending that fits a name chooses. */
export type Writers<T> = [ending: RegExp, write: (result: T) => string | Promise<string>][];

const asJson = (result: unknown): string => `${JSON.stringify(result, null, 2)}\n`;

/** Loaded here, so that only a page waits for the charts' libraries. */
export const asPage = async (report: ReportDocument): Promise<string> =>
  (await import('../report/html.js')).toHtml(report);

const unwritable = (path: string, error: unknown): InputError =>
  new InputError(`${path} cannot be written (${messageOf(error)}). Choose another file with --out.`);

/** Checks a name at once, since a backtest can be long. Gives what writes the file and resolves to its path. */
export function fileWriter<T>(name: string, writers: Writers<T>): (result: T) => Promise<string> {
  const write = /\.json$/i.test(name) ? asJson : writers.find(([ending]) => ending.test(name))?.[1];
  if (!write) throw new InputError(`--out ${quoted(name)} gives no format. End the name in .json, .csv or .html.`);
  const path = resolve(name);
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.isDirectory()) throw new Error('it is a folder');
    accessSync(found ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw unwritable(path, error);
  }
  return async (result) => {
    await writeFile(path, await write(result)).catch((error) => Promise.reject(unwritable(path, error)));
    return path;
  };
}
