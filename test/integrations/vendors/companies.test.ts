import { zipSync } from 'fflate';
import { expect, onTestFinished, test, vi } from 'vitest';
import { earningsKnownAt, filingsKnownAt, quartersOf } from '../../../src/domain/data/filings.js';
import { at, liveApp, quietBars, yahooWith } from '../../support/live.js';
import { reply, serveVendor } from '../../support/vendors/fake.js';

async function sourceOf(config: object) {
  const live = await liveApp(config);
  return { ...live, source: live.ports.sourceFor(live.app.settings().config) };
}

async function onYahoo() {
  const yahoo = await yahooWith({ ZZZ: quietBars(), SPY: quietBars() });
  return { yahoo, ...(await sourceOf({ data: { source: 'yahoo', baseUrl: yahoo.url, universe: ['ZZZ'] } })) };
}

test("Yahoo's statements are known from when each version was first seen, and outlast its short memory", async () => {
  const { yahoo, source, clock } = await onYahoo();
  yahoo.statements.set('ZZZ', { quarterlyTotalRevenue: { '2024-12-31': 90, '2025-03-31': 100 } });
  await source.filings('ZZZ');
  clock.ms = at('06-12 17:00');
  yahoo.statements.set('ZZZ', { quarterlyTotalRevenue: { '2025-03-31': 101 } });
  const all = await source.filings('ZZZ');
  const revenuesAt = (time: string) => filingsKnownAt(all, at(time)).map(({ revenue }) => revenue);
  expect(['06-09 16:00', '06-11 16:00', '06-13 16:00'].map(revenuesAt)).toEqual([[], [100, 90], [101, 90]]);

  yahoo.pass.currency = 'TWD';
  yahoo.statements.set('TSM', { quarterlyTotalRevenue: { '2025-03-31': 5 } });
  expect(await source.filings('TSM')).toEqual([]);
});

test('an earnings date needs a crumb, which is renewed; a date that moves is withdrawn, and a past one stays', async () => {
  const { yahoo, source, clock } = await onYahoo();
  let all = [];
  for (const [now, date] of [
    ['06-10', '06-20'],
    ['06-11', '06-24'],
    ['06-25', '09-20'],
  ]) {
    clock.ms = at(`${now} 04:00`) + (now === '06-10' ? 19 * 3_600_000 : 0);
    yahoo.pass.crumb = `crumb${now}`;
    yahoo.earnings.set('ZZZ', `2025-${date}`);
    all = await source.earnings('ZZZ');
  }
  const known = ['06-10 16:00', '06-11 01:00', '06-11 16:00', '06-25 16:00'].map((time) =>
    earningsKnownAt(all, at(time)),
  );
  expect(known).toEqual([[], ['2025-06-20'], ['2025-06-24'], ['2025-06-24', '2025-09-20']]);
  expect(await source.earnings('SPY')).toEqual([]);
});

test("a run in the present gets Yahoo's sector and earnings date at first sight, and a past one neither", async () => {
  const { yahoo, run, ports } = await onYahoo();
  yahoo.sectors.set('ZZZ', 'Healthcare');
  yahoo.earnings.set('ZZZ', '2025-06-12');
  const seen = async (asOf?: string) => {
    const { runId } = await run({ kind: 'analyze', symbols: ['ZZZ'], asOf });
    const state = Object.assign({}, ...(await ports.store.runs.load(runId)).steps.map(({ update }) => update));
    return [state.scan[0].sector, state.earnings];
  };
  expect(await seen()).toEqual(['Health Care', { ZZZ: ['2025-06-12'] }]);
  expect(await seen('2025-06-03')).toEqual([null, undefined]);
});

const KEY = 'k'.repeat(40);
const COMPANIES =
  '<result><list><corp_code>00000001</corp_code><stock_code> </stock_code></list><list><corp_code>00126380</corp_code><stock_code>005930</stock_code></list></result>';
const FILED: Record<string, [receipt: string, end: string, revenue: string]> = {
  '2024 11013': ['20240516', '2024.03.31', '1,000'],
  '2024 11012': ['20240814', '2024.06.30', '1,100'],
  '2024 11014': ['20241114', '2024.09.30', '1,200'],
  '2024 11011': ['20250311', '2024.12.31', '4,600'],
};

/** OpenDART answers 200 to everything, and gives separate statements beside the consolidated ones. */
function dart({ url }: { url: string }) {
  const { pathname, searchParams: query } = new URL(url);
  const isKey = query.get('crtfc_key') === KEY;
  if (pathname.endsWith('corpCode.xml')) {
    const bytes = Buffer.from(zipSync({ 'CORPCODE.xml': Buffer.from(COMPANIES) }));
    return isKey ? { ...reply(200, ''), bytes } : reply(200, '<result><status>010</status></result>');
  }
  const [receipt, end, revenue] = FILED[`${query.get('bsns_year')} ${query.get('reprt_code')}`] ?? [];
  if (query.get('corp_code') !== '00126380' || !receipt)
    return reply(200, { status: '013', message: '조회된 데이타가 없습니다.' });
  const rows = [
    ['OFS', '매출액', '7'],
    ['CFS', '매출액', revenue],
    ['CFS', '당기순이익(손실)', '-50'],
    ['CFS', '영업이익', '-'],
  ];
  const list = rows.map(([fs_div, account_nm, thstrm_amount]) => ({
    ...{ fs_div, account_nm, thstrm_amount },
    ...{ rcept_no: `${receipt}000123`, thstrm_dt: `2024.01.01 ~ ${end}`, currency: 'KRW' },
  }));
  return reply(200, { status: '000', list });
}

async function inKorea(source: string, handle) {
  const [server, yahoo] = [await serveVendor({ handle }), await yahooWith({})];
  onTestFinished(server.close);
  onTestFinished(() => void vi.unstubAllEnvs());
  const live = await sourceOf({
    market: 'krx',
    data: { source: 'yahoo', baseUrl: yahoo.url, also: [{ source, baseUrl: server.url }] },
  });
  // The rate limit's window must pass.
  const tick = setInterval(() => Object.assign(live.clock, { ms: live.clock.ms + 500 }), 1);
  onTestFinished(() => clearInterval(tick));
  return { ...live, yahoo };
}

test("OpenDART gives consolidated reports, dated by their filing, with Yahoo's share count once that is seen", async () => {
  const { source, yahoo, clock } = await inKorea('dart', dart);
  vi.stubEnv('DART_API_KEY', KEY);
  yahoo.pass.currency = 'KRW';
  yahoo.statements.set('005930', {
    annualTotalRevenue: { '2024-12-31': 1 },
    annualDilutedAverageShares: { '2024-12-31': 6 },
  });
  const all = await source.filings('005930');
  const figuresAt = (ms: number) => quartersOf(filingsKnownAt(all, ms)).map(({ revenue, shares }) => [revenue, shares]);
  expect(figuresAt(Date.parse('2024-11-14T06:30Z'))).toEqual([
    [1100, null],
    [1000, null],
  ]);
  expect(figuresAt(clock.ms)).toEqual([
    [1300, 6],
    [1200, null],
    [1100, null],
    [1000, null],
  ]);
  expect(all[0]).toMatchObject({ netIncome: -50, operatingIncome: null });
  expect(await source.filings('069500')).toEqual([]);
});

test('a key that OpenDART refuses is named, and never quoted', async () => {
  const { source } = await inKorea('dart', dart);
  vi.stubEnv('DART_API_KEY', 'wrong-secret');
  await expect(source.filings('005930')).rejects.toThrow(
    /^OpenDART refused the key \(010\)\. Set DART_API_KEY to a key from \S+ it is free\.$/,
  );
});

test("Naver's headlines keep their summary and their time in Seoul, and round-ups are left out", async () => {
  const story = (title: string, body: string) => ({
    items: [
      { title: `${title.slice(0, 5)}...`, titleFull: title, body, officeName: '연합뉴스', datetime: '202506101530' },
    ],
  });
  const stories = [
    story('삼성전자, &quot;HBM&quot; 공급 확대', '영업이익이 늘었다.'),
    story('코스피 상승 마감', '외국인이 샀다.'),
  ];
  const { source, clock } = await inKorea('naver', () => reply(200, stories));
  const { headlines } = await source.news(['005930'], 0, clock.ms);
  expect(headlines).toMatchObject([
    {
      text: '삼성전자, "HBM" 공급 확대',
      summary: '영업이익이 늘었다.',
      publishedMs: Date.parse('2025-06-10T06:30:59Z'),
    },
  ]);
});
