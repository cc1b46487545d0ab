import type { CallKind, FakeBroker, FakeOptions, FakeRequest } from './fake.js';
import { rights, schedule } from './kis-actions.js';
import {
  balanceRows,
  bandAround,
  inquiryRows,
  type KisBooks,
  kisBooks,
  takeCancel,
  takeOrder,
  tickAt,
} from './kis-books.js';
import { done, type Fields, paged, type Reply, refused, seoulTime, stopped, toHttp, tokenOffice } from './kis-wire.js';

const ENV = { KIS_APP_KEY: 'PSfakeKisAppKey', KIS_APP_SECRET: 'fakeKisAppSecret/0+1=', KIS_ACCOUNT: '50123456-01' };
const THROTTLED = stopped('EGW00201', '초당 거래건수를 초과하였습니다.');
/** The symbol whose price the adapter asks only to learn the time. */
const CLOCK_SYMBOL = '069500';

interface Route {
  kind: CallKind;
  method: FakeRequest['method'];
  real: string[];
  paper: string[];
  /** KIS wants even the unused ones. */
  fields: string;
  answer(books: KisBooks, fields: Fields, headers: Fields): Reply;
}

function balance(books: KisBooks, query: Fields, headers: Fields): Reply {
  if (query.INQR_DVSN !== '01') return refused('OPSQ2001', 'ERROR : INPUT_FIELD_NAME INQR_DVSN', '2');
  const spent = books.orders.reduce((sum, { side, filledValue }) => sum + (side === 'buy' ? 1 : -1) * filledValue, 0);
  const totals = { dnca_tot_amt: String(books.cash + spent), prvs_rcdl_excc_amt: String(books.cash) };
  return paged(balanceRows(books), books.real ? 50 : 20, query, headers, books.quirks.stuckCursor, [totals]);
}

/** A symbol with no price gets zeros. */
function price(books: KisBooks, { FID_INPUT_ISCD: symbol = '' }: Fields): Reply {
  const last = books.prices.get(symbol) ?? 0;
  const base = books.bases.get(symbol) ?? last;
  const { lower, upper } = bandAround(base);
  const output = {
    stck_prpr: String(last),
    stck_sdpr: String(base),
    stck_mxpr: String(upper),
    stck_llam: String(lower),
    aspr_unit: String(tickAt(last)),
    iscd_stat_cls_code: '55',
    temp_stop_yn: books.suspended.has(symbol) ? 'Y' : 'N',
  };
  return done({ output });
}

function holidays(books: KisBooks, { BASS_DT = '' }: Fields): Reply {
  const fromMs = Date.parse(BASS_DT.replace(/(....)(..)(..)/, '$1-$2-$3'));
  const output = Array.from({ length: 24 }, (_, day) => {
    const date = seoulTime(fromMs + day * 86_400_000).slice(0, 10);
    const isOpen = books.calendar.isOpen(date) && !books.holidays.has(date);
    return { bass_dt: date.replaceAll('-', ''), opnd_yn: isOpen ? 'Y' : 'N' };
  });
  return done({ output }, 'KIOK0500', { tr_cont: 'F' });
}

const depository = (trId: string, more: string, answer: Route['answer']): Route => ({
  kind: 'announcements',
  method: 'GET',
  real: [trId],
  paper: [],
  fields: `CTS F_DT T_DT SHT_CD${more}`,
  answer,
});

const ROUTES: Record<string, Route> = {
  'ksdinfo/dividend': depository('HHKDB669102C0', ' GB1 HIGH_GB', schedule('dividend')),
  'ksdinfo/bonus-issue': depository('HHKDB669101C0', '', schedule('stock-dividend')),
  'ksdinfo/rev-split': depository('HHKDB669105C0', ' MARKET_GB', schedule('split')),
  'trading/period-rights': {
    kind: 'activities',
    method: 'GET',
    real: ['CTRGA011R'],
    paper: [],
    fields:
      'CANO ACNT_PRDT_CD INQR_DVSN CUST_RNCNO25 HMID INQR_STRT_DT INQR_END_DT RGHT_TYPE_CD PDNO PRDT_TYPE_CD ' +
      'CTX_AREA_FK100 CTX_AREA_NK100',
    answer: rights,
  },
  'trading/order-cash': {
    kind: 'submit',
    method: 'POST',
    real: ['TTTC0011U', 'TTTC0012U'],
    paper: ['VTTC0011U', 'VTTC0012U'],
    fields: 'CANO ACNT_PRDT_CD PDNO ORD_DVSN ORD_QTY ORD_UNPR EXCG_ID_DVSN_CD SLL_TYPE CNDT_PRIC',
    answer: (books, body, { tr_id }) => takeOrder(books, tr_id?.endsWith('11U') ? 'sell' : 'buy', body),
  },
  'trading/order-rvsecncl': {
    kind: 'cancel',
    method: 'POST',
    real: ['TTTC0013U'],
    paper: ['VTTC0013U'],
    fields:
      'CANO ACNT_PRDT_CD KRX_FWDG_ORD_ORGNO ORGN_ODNO ORD_DVSN RVSE_CNCL_DVSN_CD ORD_QTY ORD_UNPR QTY_ALL_ORD_YN ' +
      'EXCG_ID_DVSN_CD',
    answer: takeCancel,
  },
  'trading/inquire-daily-ccld': {
    kind: 'lookup',
    method: 'GET',
    real: ['TTTC0081R'],
    paper: ['VTTC0081R'],
    fields:
      'CANO ACNT_PRDT_CD INQR_STRT_DT INQR_END_DT SLL_BUY_DVSN_CD PDNO CCLD_DVSN INQR_DVSN INQR_DVSN_1 INQR_DVSN_3 ' +
      'ORD_GNO_BRNO ODNO EXCG_ID_DVSN_CD CTX_AREA_FK100 CTX_AREA_NK100',
    answer: (books, query, headers) =>
      paged(inquiryRows(books, query), books.real ? 100 : 15, query, headers, books.quirks.stuckCursor, {}),
  },
  'trading/inquire-balance': {
    kind: 'statement',
    method: 'GET',
    real: ['TTTC8434R'],
    paper: ['VTTC8434R'],
    fields:
      'CANO ACNT_PRDT_CD AFHR_FLPR_YN OFL_YN INQR_DVSN UNPR_DVSN FUND_STTL_ICLD_YN FNCG_AMT_AUTO_RDPT_YN PRCS_DVSN ' +
      'CTX_AREA_FK100 CTX_AREA_NK100',
    answer: balance,
  },
  'quotations/inquire-price': {
    kind: 'quote',
    method: 'GET',
    real: ['FHKST01010100'],
    paper: ['FHKST01010100'],
    fields: 'FID_COND_MRKT_DIV_CODE FID_INPUT_ISCD',
    answer: price,
  },
  'quotations/chk-holiday': {
    kind: 'clock',
    method: 'GET',
    real: ['CTCA0903R'],
    paper: [],
    fields: 'BASS_DT CTX_AREA_FK CTX_AREA_NK',
    answer: holidays,
  },
};

const routeOf = (url: string) => ROUTES[/\/uapi\/domestic-stock\/v1\/([^?]*)/.exec(url)?.[1] ?? ''];

function fieldsOf({ method, url, body = '' }: FakeRequest): Fields {
  if (method === 'GET') return Object.fromEntries(new URLSearchParams(url.slice(url.indexOf('?') + 1)));
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}

function serve(books: KisBooks, request: FakeRequest): Reply {
  const { method, url, headers } = request;
  const route = routeOf(url);
  if (route?.method !== method) return { status: 404, body: {} };
  if (!(books.real ? route.real : route.paper).includes(headers.tr_id ?? '')) {
    return stopped('EGW02006', books.real ? '실전투자 TR 이 아닙니다.' : '모의투자 TR 이 아닙니다.');
  }
  const fields = fieldsOf(request);
  const missing = route.fields.split(' ').find((name) => typeof fields[name] !== 'string');
  if (missing) return refused('OPSQ2000', `ERROR : INPUT_FIELD_NAME ${missing}`, '2');
  if ('CANO' in fields && `${fields.CANO}-${fields.ACNT_PRDT_CD}` !== ENV.KIS_ACCOUNT) {
    return refused('OPSQ2000', 'ERROR : INPUT INVALID_CHECK_ACNO', '2');
  }
  return route.answer(books, fields, headers);
}

/** KIS's paper server, or with `real` its real one. A token request is of the kind `other`. It charges no fees. */
export function fakeKis(options: FakeOptions & { real?: boolean } = {}) {
  const books = kisBooks(options);
  const tokens = tokenOffice(ENV, options.nowMs ?? Date.now, books.nowMs);
  const reply = (answer: Reply) => toHttp(answer, books.nowMs());
  return Object.assign(books, {
    kind: 'kis' as const,
    env: { ...ENV },
    tokens,
    handle(request: FakeRequest) {
      books.expire();
      if (request.url.endsWith('/oauth2/tokenP')) return reply(tokens.issue(fieldsOf(request)));
      return reply(books.overLimit(1000) ? THROTTLED : (tokens.check(request.headers) ?? serve(books, request)));
    },
    kindOf: ({ url }: FakeRequest): CallKind =>
      url.includes(`FID_INPUT_ISCD=${CLOCK_SYMBOL}`) ? 'clock' : (routeOf(url)?.kind ?? 'other'),
    throttled: () => reply(THROTTLED),
    failed: () => reply(stopped('EGW00203', 'OPS라우팅 중 오류가 발생했습니다.')),
  }) satisfies FakeBroker;
}
