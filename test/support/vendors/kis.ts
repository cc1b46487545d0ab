import type { FakeRequest } from '../brokers/fake.js';
import { fakeKis } from '../brokers/kis.js';
import { done, type Fields, type Reply, refused, stampOf, stopped, toHttp } from '../brokers/kis-wire.js';
import { type FakeVendor, vendorData } from './fake.js';

type Data = ReturnType<typeof vendorData>;
const compact = (date: string) => date.replaceAll('-', '');

/** An unknown symbol gets a blank summary, and a short page ends in a blank row. */
function chart({ bars, names }: Data, query: Fields) {
  const { FID_INPUT_ISCD: symbol = '', FID_INPUT_DATE_1: from = '', FID_INPUT_DATE_2: to = '' } = query;
  if (query.FID_ORG_ADJ_PRC !== '0') return refused('OPSQ2000', 'this fake has only adjusted prices');
  const rows = (bars.get(symbol) ?? [])
    .filter(({ date }) => compact(date) >= from && compact(date) <= to)
    .map(({ date, open, high, low, close, volume }) => ({
      stck_bsop_date: compact(date),
      stck_oprc: String(open ?? ''),
      stck_hgpr: String(high ?? ''),
      stck_lwpr: String(low ?? ''),
      stck_clpr: String(close ?? ''),
      acml_vol: String(volume ?? ''),
    }));
  const output1 = { hts_kor_isnm: bars.has(symbol) ? (names.get(symbol) ?? symbol) : '' };
  return done({ output1, output2: [...rows.reverse(), { stck_bsop_date: '' }, {}].slice(0, 100) });
}

function titles(
  { news }: Data,
  { FID_INPUT_ISCD: symbol = '', FID_INPUT_DATE_1: date, FID_INPUT_HOUR_1: time }: Fields,
) {
  const until = `${date?.slice(2)}${time?.slice(4)}`;
  const output = (news.get(symbol) ?? [])
    .map(({ text, publisher, publishedMs }) => {
      const stamp = publishedMs === null ? { date: '', time: '' } : stampOf(publishedMs);
      return { data_dt: stamp.date, data_tm: stamp.time, hts_pbnt_titl_cntt: text, dorg: publisher ?? '' };
    })
    .filter((row) => row.data_dt + row.data_tm <= until)
    .sort((a, b) => Number(b.data_dt + b.data_tm) - Number(a.data_dt + a.data_tm));
  return done({ output: output.slice(0, 40) });
}

const rank = ({ ranking, names }: Data) =>
  done({ output: ranking.slice(0, 30).map((code) => ({ mksc_shrn_iscd: code, hts_kor_isnm: names.get(code) ?? '' })) });

const ROUTES: Record<string, { trId: string; onPaper: boolean; answer: (data: Data, query: Fields) => Reply }> = {
  'inquire-daily-itemchartprice': { trId: 'FHKST03010100', onPaper: true, answer: chart },
  'news-title': { trId: 'FHKST01011800', onPaper: false, answer: titles },
  'volume-rank': { trId: 'FHPST01710000', onPaper: false, answer: rank },
};

/** KIS's quotations, behind the fake broker's token office. */
export function fakeKisData({ real = true, nowMs = Date.now } = {}) {
  const data = vendorData();
  const broker = fakeKis({ real, nowMs });
  return Object.assign(data, {
    env: broker.env,
    announce: broker.announce,
    handle(request: FakeRequest) {
      const { pathname, searchParams } = new URL(request.url);
      const route = ROUTES[pathname.replace('/uapi/domestic-stock/v1/quotations/', '')];
      if (route === undefined) return broker.handle(request);
      const isServed = request.headers.tr_id === route.trId && (real || route.onPaper);
      const answer = isServed
        ? route.answer(data, Object.fromEntries(searchParams))
        : stopped('EGW02006', 'TR 이 아닙니다.');
      return toHttp(broker.tokens.check(request.headers) ?? answer, nowMs());
    },
  }) satisfies FakeVendor;
}
