import { DateTime } from 'luxon';
import type { Split } from '../../../src/domain/data/types.js';
import type { FakeRequest } from '../brokers/fake.js';
import { type FakeVendor, reply, vendorData } from './fake.js';

const NEW_YORK = { zone: 'America/New_York', opens: '09:30' };
const SEOUL = { zone: 'Asia/Seoul', opens: '09:00' };
const INDEXES: Record<string, string> = { '^VIX': 'VIX', '^KS11': 'KOSPI', '^IRX': 'IRX' };
const NOT_FOUND = { code: 'Not Found', description: 'No data found, symbol may be delisted' };

/** Yahoo's chart and search, for both markets. It serves bars as given: after a split, adjust them yourself. */
export function fakeYahoo() {
  const data = {
    ...vendorData(),
    splits: new Map<string, Split[]>(),
    dividends: new Map<string, { date: string; amount: number }[]>(),
    funds: new Set<string>(),
    /** Korean codes that end in .KQ. */
    kosdaq: new Set<string>(),
    /** Symbols whose last row has null prices, as for hours after a close. */
    late: new Set<string>(),
    /** By symbol and type, such as quarterlyTotalRevenue, the values by the end of their period. */
    statements: new Map<string, Record<string, Record<string, number>>>(),
    sectors: new Map<string, string>(),
    earnings: new Map<string, string>(),
    pass: { crumb: 'a/b.c', currency: 'USD' },
  };

  function symbolOf(spelling: string) {
    const [, code, board] = /^(\d\w{5})(?:\.(KS|KQ))?$/.exec(spelling) ?? [];
    if (code !== undefined) return board === (data.kosdaq.has(code) ? 'KQ' : 'KS') ? code : '';
    return Object.values(INDEXES).includes(spelling) ? '' : (INDEXES[spelling] ?? spelling);
  }

  function chart(spelling: string, query: URLSearchParams) {
    const symbol = symbolOf(spelling);
    if (spelling.endsWith('.KS') && data.kosdaq.has(spelling.slice(0, 6))) {
      const meta = {
        instrumentType: 'MUTUALFUND',
        exchangeTimezoneName: SEOUL.zone,
        shortName: `${spelling},0P0000,1`,
      };
      const quote = [{ open: [7], high: [7], low: [7], close: [7], volume: [0] }];
      const timestamp = [Number(query.get('period2')) - 50_000];
      return reply(200, { chart: { result: [{ meta, timestamp, indicators: { quote } }] } });
    }
    const known = data.bars.get(symbol);
    if (known === undefined) return reply(404, { chart: { result: null, error: NOT_FOUND } });
    const { zone, opens } = /^\d|^\^KS/.test(spelling) ? SEOUL : NEW_YORK;
    const within = <T extends { date: string }>(rows: T[] = []) =>
      rows
        .map((row) => ({ ...row, date: DateTime.fromISO(`${row.date}T${opens}`, { zone }).toSeconds() }))
        .filter(({ date }) => date >= Number(query.get('period1')) && date < Number(query.get('period2')));
    const byTime = (rows: { date: number }[]) => Object.fromEntries(rows.map((row) => [row.date, row]));
    const rows = within(known);
    const last = data.late.has(symbol) && rows.pop();
    if (last) rows.push({ date: last.date });
    const quoted = last && {
      regularMarketTime: last.date + 23_400,
      regularMarketPrice: last.close,
      regularMarketDayHigh: last.high,
      regularMarketDayLow: last.low,
      regularMarketVolume: last.volume,
    };
    const prices = (['open', 'high', 'low', 'close'] as const).map((name) => [
      name,
      rows.map((row) => (row[name] == null ? null : Math.fround(row[name]))),
    ]);
    const quote = { ...Object.fromEntries(prices), volume: rows.map((row) => row.volume ?? null) };
    const splits = within(data.splits.get(symbol)).map(({ date, from, to }) => ({
      date,
      numerator: to,
      denominator: from,
    }));
    const instrumentType = spelling.startsWith('^') ? 'INDEX' : data.funds.has(symbol) ? 'ETF' : 'EQUITY';
    const result = {
      meta: {
        symbol: spelling,
        instrumentType,
        exchangeTimezoneName: zone,
        longName: data.names.get(symbol),
        ...quoted,
      },
      ...(rows.length > 0 && { timestamp: rows.map(({ date }) => date) }),
      events: { splits: byTime(splits), dividends: byTime(within(data.dividends.get(symbol))) },
      indicators: { quote: [rows.length > 0 ? quote : {}] },
    };
    return reply(200, { chart: { result: [result], error: null } });
  }

  function search(query: URLSearchParams) {
    const spelling = query.get('q') ?? '';
    const news = (data.news.get(symbolOf(spelling)) ?? []).map(({ text, publisher, publishedMs }) => ({
      title: text,
      publisher,
      providerPublishTime: publishedMs === null ? undefined : Math.floor(publishedMs / 1000),
      relatedTickers: [spelling],
    }));
    const general = { title: 'Markets today', publisher: 'Wire', providerPublishTime: news[0]?.providerPublishTime };
    const quotes =
      Number(query.get('quotesCount')) > 0
        ? [{ symbol: `${spelling}.MX` }, { symbol: spelling, sector: data.sectors.get(symbolOf(spelling)) }]
        : [];
    return reply(200, { quotes, news: [...news, general].slice(0, Number(query.get('newsCount') ?? 4)) });
  }

  /** One result for each type that was asked for, with no list where there is no value, and padded with null. */
  function statements(symbol: string, query: URLSearchParams) {
    const result = (query.get('type') ?? '').split(',').map((type) => {
      const points = Object.entries(data.statements.get(symbol)?.[type] ?? {}).map(([asOfDate, raw]) => ({
        asOfDate,
        currencyCode: data.pass.currency,
        reportedValue: { raw, fmt: String(raw) },
      }));
      return { meta: { symbol: [symbol], type: [type] }, ...(points.length > 0 && { [type]: [null, ...points] }) };
    });
    return reply(200, { timeseries: { result, error: null } });
  }

  function calendar(symbol: string, query: URLSearchParams, hasCookie: boolean) {
    if (!hasCookie || query.get('crumb') !== data.pass.crumb)
      return reply(401, { finance: { result: null, error: { code: 'Unauthorized', description: 'Invalid Crumb' } } });
    const date = data.earnings.get(symbol);
    if (date === undefined) return reply(404, { quoteSummary: { result: null, error: { code: 'Not Found' } } });
    const earningsDate = [DateTime.fromISO(`${date}T16:30`, { zone: NEW_YORK.zone }).toSeconds()];
    return reply(200, { quoteSummary: { result: [{ calendarEvents: { earnings: { earningsDate } } }], error: null } });
  }

  return Object.assign(data, {
    env: {},
    handle({ url, headers }: FakeRequest) {
      const { pathname, searchParams } = new URL(url);
      const [hasCookie, last] = [
        headers.cookie === 'A3=d=AQ',
        symbolOf(decodeURIComponent(pathname.split('/').at(-1))),
      ];
      if (pathname === '/') return reply(404, 'Not Found', { 'set-cookie': 'A3=d=AQ; Domain=.yahoo.com; Path=/' });
      if (pathname === '/v1/test/getcrumb')
        return hasCookie ? reply(200, data.pass.crumb) : reply(401, 'Invalid Cookie');
      if (pathname.startsWith('/v10/finance/quoteSummary/')) return calendar(last, searchParams, hasCookie);
      if (pathname.startsWith('/ws/fundamentals-timeseries/')) return statements(last, searchParams);
      if (pathname === '/v1/finance/search') return search(searchParams);
      const [, spelling = ''] = /^\/v8\/finance\/chart\/(.+)$/.exec(pathname) ?? [];
      return chart(decodeURIComponent(spelling), searchParams);
    },
  }) satisfies FakeVendor;
}
