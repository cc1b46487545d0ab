import { createRequire } from 'node:module';
import type Iconv from 'iconv-lite';

/** Loaded on first use, since nearly all text is UTF-8 and every command would wait for the tables. */
export const codePages = (): typeof Iconv => createRequire(import.meta.url)('iconv-lite');
