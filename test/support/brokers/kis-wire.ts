import type { HttpReply } from '../../../src/platform/http/context.js';

export type Fields = Record<string, string>;
export type Reply = { status: number; body: object; headers?: Fields };

/** `YYYY-MM-DD HH:MM:SS` in Seoul. */
export const seoulTime = (ms: number) => new Date(ms + 9 * 3_600_000).toISOString().slice(0, 19).replace('T', ' ');

export function stampOf(ms: number) {
  const digits = seoulTime(ms).replace(/\D/g, '');
  return { date: digits.slice(0, 8), time: digits.slice(8) };
}

export const done = (body: object, msg_cd = 'MCA00000', headers?: Fields): Reply => ({
  status: 200,
  body: { rt_cd: '0', msg_cd, msg1: '정상처리 되었습니다.', ...body },
  headers,
});

export const refused = (msg_cd: string, msg1: string, rt_cd = '1'): Reply => ({
  status: 200,
  body: { rt_cd, msg_cd, msg1 },
});

export const stopped = (msg_cd: string, msg1: string): Reply => ({ ...refused(msg_cd, msg1), status: 500 });

export const toHttp = ({ status, body, headers }: Reply, nowMs: number): HttpReply => ({
  status,
  headers: { 'content-type': 'application/json; charset=utf-8', date: new Date(nowMs).toUTCString(), ...headers },
  text: JSON.stringify(body),
});

/** One page of `rows`. The cursor counts only with the header `tr_cont: N`, and comes back padded. */
export function paged(rows: object[], size: number, query: Fields, headers: Fields, isStuck: boolean, output2: object) {
  const from = headers.tr_cont === 'N' && !isStuck ? Number(query.CTX_AREA_NK100) : 0;
  const hasMore = from + size < rows.length;
  const body = {
    ctx_area_fk100: `${query.CANO}^`.padEnd(20),
    ctx_area_nk100: (hasMore ? String(from + size) : '').padEnd(20),
    output1: rows.slice(from, from + size),
    output2,
  };
  const tr_cont = hasMore ? (from === 0 ? 'F' : 'M') : from === 0 ? 'D' : 'E';
  return done(body, rows.length === 0 ? '70070000' : 'KIOK0000', { tr_cont });
}

/** Tokens age by `elapsedMs`, which a jump of the market's clock does not move. */
export function tokenOffice(env: Fields, elapsedMs: () => number, nowMs: () => number) {
  const issuedAt = new Map<string, number>();
  let latest = { token: '', askedAtMs: Number.NEGATIVE_INFINITY };
  const ageOf = (token: string) => elapsedMs() - (issuedAt.get(token) ?? Number.NEGATIVE_INFINITY);
  const denied = (error_code: string, error_description: string) => ({
    status: 403,
    body: { error_code, error_description },
  });
  const office = {
    /** Token requests that were granted. */
    issues: 0,
    all: () => [...issuedAt.keys()],
    /** From now on they get EGW00123. A new one still comes only once a minute. */
    expire() {
      for (const token of issuedAt.keys()) issuedAt.set(token, Number.NEGATIVE_INFINITY);
    },
    /** From now on they get EGW00121. */
    revoke: () => issuedAt.clear(),
    issue({ grant_type, appkey, appsecret }: Fields): Reply {
      if (grant_type !== 'client_credentials') return denied('EGW00002', 'grant_type이 올바르지 않습니다.');
      if (appkey !== env.KIS_APP_KEY) return denied('EGW00103', '유효하지 않은 AppKey입니다.');
      if (appsecret !== env.KIS_APP_SECRET) return denied('EGW00105', '유효하지 않은 AppSecret입니다.');
      if (elapsedMs() - latest.askedAtMs < 60_000) {
        return denied('EGW00133', '접근토큰 발급 잠시 후 다시 시도하세요(1분당 1회)');
      }
      office.issues++;
      const token = ageOf(latest.token) < 6 * 3_600_000 ? latest.token : `fake-kis-token-${office.issues}`;
      if (token !== latest.token) issuedAt.set(token, elapsedMs());
      latest = { token, askedAtMs: elapsedMs() };
      const access_token_token_expired = seoulTime(nowMs() + 86_400_000 - ageOf(token));
      const body = { access_token: token, token_type: 'Bearer', expires_in: 86_400, access_token_token_expired };
      return { status: 200, body };
    },
    check({ authorization = '', appkey, appsecret }: Fields): Reply | null {
      const token = authorization.slice('Bearer '.length);
      const isOurs = issuedAt.has(token) && appkey === env.KIS_APP_KEY && appsecret === env.KIS_APP_SECRET;
      if (!isOurs) return stopped('EGW00121', '유효하지 않은 token 입니다.');
      return ageOf(token) < 86_400_000 ? null : stopped('EGW00123', '기간이 만료된 token 입니다.');
    },
  };
  return office;
}
