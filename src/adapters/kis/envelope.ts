import { plainLine, shorten } from '../../domain/text.js';
import type { HttpReply } from '../http/wire.js';
import { jsonIn } from '../json.js';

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
