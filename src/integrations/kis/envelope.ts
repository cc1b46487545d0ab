import * as z from 'zod';
import { DAY_MS, dateOf, HOUR_MS, type IsoDate } from '../../domain/dates.js';
import { dec, moneySchema } from '../../domain/money.js';
import { plainLine, shorten } from '../../domain/text.js';
import type { HttpReply } from '../../platform/http/context.js';
import { jsonIn } from '../../platform/json.js';

export type Body = Record<string, unknown>;

export interface Answer {
  /** `throttled` and `stale` (the token) were stopped at the gateway. After `unclear`, anything may have happened. */
  kind: 'done' | 'throttled' | 'stale' | 'refused' | 'unclear';
  code: string;
  /** KIS's own, on one line and with no secret. */
  words: string;
  body: Body;
}

export const NOT_ON_PAPER = 'EGW02006';
export const UNKNOWN_SYMBOL = 'APBK0656';
export const JSON_TYPE = 'application/json; charset=utf-8';

const KINDS = new Map<string, Answer['kind']>([
  ['EGW00201', 'throttled'],
  ['EGW00215', 'throttled'],
  ['EGW00123', 'stale'],
  ['EGW00121', 'stale'],
  [NOT_ON_PAPER, 'refused'],
]);

const ADVICE = new Map([
  [
    'APBK1943',
    " First confirm in KIS's app that you have received its best-execution statement (최선집행기준 설명서).",
  ],
]);

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/** The status alone says little: a refusal comes as HTTP 200 and a throttle as 500. */
export function answerOf({ status, text }: HttpReply, secrets: string[]): Answer {
  const body = (jsonIn(text) ?? {}) as Body;
  const code = textOf(body.msg_cd ?? body.error_code);
  if (status === 200 && body.rt_cd === '0') return { kind: 'done', code, words: '', body };

  const message = textOf(body.msg1 ?? body.error_description).trim();
  const said = code + message === '' ? `HTTP ${status} with no readable answer` : `${code} ${message}`;
  const words = shorten(plainLine(secrets.reduce((rest, secret) => rest.replaceAll(secret, '…'), said)), 200);
  const advice = ADVICE.get(code) ?? '';
  const isRefusal = status === 200 && textOf(body.rt_cd) !== '';
  return { kind: KINDS.get(code) ?? (isRefusal ? 'refused' : 'unclear'), code, words: words + advice, body };
}

/** Every value is a string, perhaps padded with spaces or zeros. */
export const text = z.string().trim();
export const count = text.regex(/^\d+$/).transform(Number);
export const amount = text.pipe(moneySchema).transform(dec);

const isBlank = (row: unknown, key: string): boolean => (row as Record<string, unknown> | null)?.[key] === '';

/** A table without its blank rows, which are those with an empty `key`. */
export const rowsOf = <T>(key: string, row: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess((rows) => (Array.isArray(rows) ? rows.filter((each) => !isBlank(each, key)) : rows), z.array(row));

/** Korea has no summer time. */
export const kstDate = (ms: number): IsoDate => dateOf(Math.floor((ms + 9 * HOUR_MS) / DAY_MS));

/** KIS writes a date as `YYYYMMDD`. */
export const toKisDate = (date: IsoDate): string => date.replaceAll('-', '');
export const fromKisDate = (text: string): IsoDate => `${text.slice(0, 4)}-${text.slice(4, 6)}-${text.slice(6, 8)}`;

/** The instant of a local `HHMMSS`. */
export const kstMs = (date: IsoDate, time: string): number =>
  Date.parse(`${date}T${time.slice(0, 2)}:${time.slice(2, 4)}:${time.slice(4, 6)}+09:00`);
