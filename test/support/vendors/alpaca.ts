import { marketOf } from '../../../src/domain/markets/index.js';
import { fakeAlpaca } from '../brokers/alpaca.js';
import { type FakeVendor, reply, vendorData } from './fake.js';

const { calendar } = marketOf({ market: 'us', closures: [] });
const iso = (ms: number) => new Date(ms).toISOString();

/** Market data on the free plan, behind the fake broker's door. Its pages are shorter than was asked for. */
export function fakeAlpacaData(nowMs = Date.now) {
  const data = { ...vendorData(), pageSize: 40 };
  const { routes, env, handle, announce } = fakeAlpaca();
  const symbolIn = (query: URLSearchParams) => query.get('symbols')?.replace('-', '?').replace('.', '-') ?? '';

  function paged<T>(query: URLSearchParams, all: T[], timeOf: (row: T) => number, body: (rows: T[]) => object) {
    const end = query.has('end') ? Date.parse(query.get('end') ?? '') : nowMs() - 15 * 60_000;
    if (end > nowMs() - 15 * 60_000)
      return reply(403, { message: 'subscription does not permit querying recent SIP data' });
    const start = Date.parse(query.get('start') ?? '');
    if (!(start <= end)) return reply(400, { message: 'end should not be before start' });
    const rows = all.filter((row) => !(timeOf(row) < start || timeOf(row) > end));
    const from = Number(atob(query.get('page_token') ?? ''));
    const to = from + Math.min(data.pageSize, Number(query.get('limit')));
    return reply(200, { ...body(rows.slice(from, to)), next_page_token: to < rows.length ? btoa(String(to)) : null });
  }

  routes['GET /v2/stocks/bars'] = (query) => {
    if (query.get('timeframe') !== '1Day' || query.get('adjustment') !== 'split') {
      return reply(400, { message: 'this fake has only daily bars adjusted for splits' });
    }
    const bars = (data.bars.get(symbolIn(query)) ?? []).map(
      ({ date, open: o, high: h, low: l, close: c, volume: v }) => {
        const midnightMs = calendar.endOfDayMs(iso(Date.parse(date) - 1).slice(0, 10));
        return { t: iso(midnightMs), o, h, l, c, v };
      },
    );
    const body = (rows: object[]) => ({ bars: rows.length === 0 ? {} : { [query.get('symbols') ?? '']: rows } });
    return paged(query, bars, ({ t }) => Date.parse(t), body);
  };

  routes['GET /v1beta1/news'] = (query) => {
    const items = (data.news.get(symbolIn(query)) ?? []).map(({ text, publisher, publishedMs: ms }) => ({
      headline: text.replaceAll('&', '&amp;'),
      source: publisher,
      created_at: ms && iso(ms - 3_600_000),
      updated_at: ms && iso(ms),
    }));
    return paged(
      query,
      items,
      ({ updated_at }) => Date.parse(updated_at || ''),
      (news) => ({ news }),
    );
  };

  routes['GET /v1beta1/screener/stocks/most-actives'] = (query) => {
    const top = data.ranking.slice(0, Number(query.get('top')));
    return reply(200, { most_actives: top.map((symbol) => ({ symbol: symbol.replace('-', '.') })) });
  };

  return Object.assign(data, { env, handle, announce }) satisfies FakeVendor;
}
