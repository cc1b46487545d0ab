import type * as z from 'zod';
import type { Config } from '../../domain/config.js';
import { InputError, messageOf, UnavailableError } from '../../domain/errors.js';
import type { HttpContext } from '../../platform/http/context.js';
import { type Answer, type Body, NOT_ON_PAPER } from './envelope.js';
import { type Gateway, type KisCall, type KisOptions, kisGateway, type Page, sharing } from './gateway.js';

export interface KisClient extends Omit<Gateway, 'exchange'> {
  /** The first page. */
  read<T>(call: KisCall, schema: z.ZodType<T>): Promise<T>;
  /** Every page of a call that takes `CTX_AREA_FK100` and `CTX_AREA_NK100`. */
  pages<T>(call: KisCall, schema: z.ZodType<T>): Promise<T[]>;
  /** One request at most, begun by `byMs` or `unsent`. Never rejects. */
  post(call: KisCall, byMs: number): Promise<Answer | { kind: 'unsent'; words: string }>;
}

/** KIS has understood a read and said no. */
export class KisRefusal extends UnavailableError {}

export const TURN_WAIT_MS = 30_000;
const RETRY_MS = [200, 500, 1100];
const MAX_PAGES = 100;
const NO_TURN = 'the rate limit left no turn in time';
const BAD_FIELD = 'OPSQ2000';
const BAD_VALUE = 'OPSQ2001';

const unavailable = ({ path }: KisCall, why: string): Error =>
  new UnavailableError('kis_unavailable', `KIS did not answer ${path} (${why}). Try again shortly.`);

function refusal({ path }: KisCall, { code, words }: Answer): Error {
  const cause = `KIS refused ${path} (${words}).`;
  if (code === BAD_VALUE)
    return new InputError(`${cause} It no longer takes this request, so trying again will not help. Update Bullpen.`);
  if (code !== NOT_ON_PAPER && code !== BAD_FIELD) return new KisRefusal(code, `${cause} Try again later.`);
  return new InputError(`${cause} Check that the keys, the account number and the server belong together.`);
}

function parsed<T>(call: KisCall, schema: z.ZodType<T>, body: Body): T {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  throw unavailable(call, `its reply has no readable ${result.error.issues[0]?.path.join('.')}`);
}

/** Throws an `InputError` if a key is missing or the address is unsafe. Calls nobody until it is asked to. */
export function kisClient(options: KisOptions, http: HttpContext): KisClient {
  const { exchange, ...gateway } = kisGateway(options, http);
  const share = sharing<Body[]>();

  async function page(call: KisCall, continued: boolean): Promise<Page> {
    for (let attempt = 0; ; attempt++) {
      const answer = await exchange('GET', call, http.nowMs() + TURN_WAIT_MS, continued);
      if (answer === null) throw unavailable(call, NO_TURN);
      if (answer.kind === 'done') return answer;
      if (answer.kind === 'refused') throw refusal(call, answer);
      const waitMs = RETRY_MS[attempt];
      if (waitMs === undefined) throw unavailable(call, answer.words);
      await http.sleep(waitMs);
    }
  }

  async function everyPage(call: KisCall): Promise<Body[]> {
    const bodies: Body[] = [];
    const seen = new Set<string>();
    let [fk, nk] = ['', ''];
    while (bodies.length < MAX_PAGES) {
      seen.add(nk.trim());
      const params = { ...call.params, CTX_AREA_FK100: fk, CTX_AREA_NK100: nk };
      const { body, hasMore } = await page({ ...call, params }, bodies.length > 0);
      bodies.push(body);
      if (!hasMore) return bodies;
      [fk, nk] = [String(body.ctx_area_fk100 ?? ''), String(body.ctx_area_nk100 ?? '')];
      if (seen.has(nk.trim())) throw unavailable(call, 'its page cursor does not advance');
    }
    throw unavailable(call, `it has more than ${MAX_PAGES} pages`);
  }

  return {
    ...gateway,
    async read<T>(call: KisCall, schema: z.ZodType<T>): Promise<T> {
      const [body = {}] = await share(JSON.stringify(call), async () => [(await page(call, false)).body]);
      return parsed(call, schema, body);
    },
    async pages<T>(call: KisCall, schema: z.ZodType<T>): Promise<T[]> {
      const bodies = await share(`all ${JSON.stringify(call)}`, () => everyPage(call));
      return bodies.map((body) => parsed(call, schema, body));
    },
    post: (call, byMs) =>
      exchange('POST', { ...call, urgent: true }, byMs).then(
        (answer) => answer ?? { kind: 'unsent', words: NO_TURN },
        (error) => ({ kind: 'unsent', words: messageOf(error) }),
      ),
  };
}

/** One account at KIS, and the means to reach it. */
export interface Link {
  config: Config;
  http: HttpContext;
  client: KisClient;
  account: { CANO: string; ACNT_PRDT_CD: string };
}

/** The product code of an ordinary stock account. */
const STOCKS = '01';

function accountOf({ broker }: Config, env: HttpContext['env']): Link['account'] {
  const number = (broker.account || env.KIS_ACCOUNT || env.KIS_ACCOUNT_NO || '').trim();
  const [, CANO, ACNT_PRDT_CD = STOCKS] = /^(\d{8})(?:-?(\d{2}))?$/.exec(number) ?? [];
  if (CANO !== undefined) return { CANO, ACNT_PRDT_CD };
  const fault = number === '' ? 'is not set' : 'is not eight digits and a two-digit product code';
  throw new InputError(`The KIS account number ${fault}. Set broker.account or KIS_ACCOUNT to one like 12345678-01.`);
}

export function kisLink(config: Config, http: HttpContext): Link {
  if (config.market !== 'krx') throw new InputError('KIS trades the Korean market only. Set market: krx.');
  const { live, baseUrl, timeoutSeconds, requestsPerMinute } = config.broker;
  const client = kisClient({ real: live, baseUrl, timeoutMs: timeoutSeconds * 1000, requestsPerMinute }, http);
  return { config, http, client, account: accountOf(config, http.env) };
}
