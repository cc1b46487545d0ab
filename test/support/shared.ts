import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Real bars, news and reference values. They may not be redistributed, so they live beside the checkout. */
export const SHARED_DATA = fileURLToPath(new URL('../../../shared/data', import.meta.url));
export const hasSharedData = existsSync(SHARED_DATA);

/** The cells of a plain CSV file there, without its header. */
export const sharedRows = (path: string) =>
  readFileSync(`${SHARED_DATA}/${path}`, 'utf8')
    .trim()
    .split(/\r?\n/)
    .slice(1)
    .map((line) => line.split(','));
