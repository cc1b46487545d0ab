import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { type Filing, filingsKnownAt } from '../../../src/domain/data/filings.js';
import { InputError } from '../../../src/domain/errors.js';
import { parseCompanyFacts } from '../../../src/integrations/edgar/company-facts.js';
import { filesSource } from '../../../src/integrations/files/source.js';
import { scratch } from '../../support/scratch.js';
import { hasSharedData, SHARED_DATA } from '../../support/shared.js';
import { companyFacts, fact, fakeEdgar } from '../../support/vendors/edgar.js';
import { rig, US } from './rig.js';

const parse = (text: string) => parseCompanyFacts(text, 'facts.json', US.calendar);
const knownOn = (filings: Filing[], date: string) => filingsKnownAt(filings, Date.parse(`${date}T16:00-05:00`));
const find = (filings: Filing[], period: string, end: string) =>
  filings.find((each) => each.period === period && each.endDate === end);
const revenues = (Revenues: ReturnType<typeof fact>[], date: string) =>
  knownOn(parse(companyFacts({ Revenues })), date).map(
    ({ period, endDate, revenue }) => `${period} ${endDate} ${revenue}`,
  );

describe.skipIf(!hasSharedData)("Snowflake's facts", () => {
  const text = () => readFileSync(join(SHARED_DATA, 'us/fundamentals/SNOW.companyfacts.json'), 'utf8');

  test('a report is known from the day after its filing', () => {
    const filings = parse(text());
    expect(knownOn(filings, '2024-08-29')[0]).toMatchObject({ endDate: '2024-04-30', revenue: 828_709_000 });
    expect(knownOn(filings, '2024-08-30')[0]).toMatchObject({
      endDate: '2024-07-31',
      filedOn: '2024-08-29',
      revenue: 868_823_000,
      operatingCashFlow: 425_333_000 - 355_468_000,
    });
  });

  test('the fourth quarter is the year less nine months', () => {
    expect(knownOn(parse(text()), '2025-03-24').slice(0, 2)).toMatchObject([
      { period: 'quarter', endDate: '2025-01-31', revenue: 3_626_396_000 - 2_639_626_000 },
      { period: 'year', endDate: '2025-01-31', revenue: 3_626_396_000 },
    ]);
  });

  test('an old quarter that a later report first gave is not known before that report', () => {
    const filings = parse(text());
    expect(find(knownOn(filings, '2021-06-04'), 'quarter', '2020-04-30')).toBeUndefined();
    expect(find(knownOn(filings, '2021-06-07'), 'quarter', '2020-04-30')?.revenue).toBe(108_815_000);
  });

  test.each(['2021-04-01', '2022-09-01', '2024-03-27'])(
    'what was known on %s does not depend on later filings',
    (date) => {
      const whole = text();
      const altered = JSON.parse(whole, (_, value) =>
        value?.filed >= date ? { ...value, val: value.val + 1 } : value,
      );
      const [real, restated] = [parse(whole), parse(JSON.stringify(altered))];
      expect(knownOn(real, date).length).toBeGreaterThan(3);
      expect(knownOn(restated, date)).toEqual(knownOn(real, date));
      expect(knownOn(restated, '2025-06-02')).not.toEqual(knownOn(real, '2025-06-02'));
    },
  );
});

const Q1 = fact('2023-01-01 2023-03-31', 10, '2023-05-01');
const NINE_MONTHS = fact('2023-01-01 2023-09-30', 60, '2023-11-01');
const YEAR = fact('2023-01-01 2023-12-31', 100, '2024-02-01', '10-K');

test('a restatement counts only once it is filed, and a mere repeat is no new version', () => {
  const facts = [{ ...Q1, val: 8, filed: '2024-05-01' }, Q1, { ...Q1, filed: '2023-08-01' }];
  expect(revenues(facts, '2023-05-01')).toEqual([]);
  expect(revenues(facts, '2024-05-01')).toEqual(['quarter 2023-03-31 10']);
  expect(revenues(facts, '2024-05-02')).toEqual(['quarter 2023-03-31 8']);
  expect(parse(companyFacts({ Revenues: facts }))).toHaveLength(2);
});

test('a fourth quarter also follows from three single quarters, but not from two', () => {
  const [q2, q3] = [fact('2023-04-01 2023-06-30', 20, '2023-08-01'), fact('2023-07-01 2023-09-30', 30, '2023-11-01')];
  expect(revenues([Q1, q2, q3, YEAR], '2024-03-01')[0]).toBe('quarter 2023-12-31 40');
  expect(revenues([Q1, q3, YEAR], '2024-03-01')[0]).toBe('year 2023-12-31 100');
});

test('a derived quarter never mixes a restated figure with an original one', () => {
  const facts = [
    NINE_MONTHS,
    YEAR,
    { ...NINE_MONTHS, val: 30, filed: '2024-11-01' },
    { ...YEAR, val: 50, filed: '2025-02-03' },
  ];
  expect(revenues(facts, '2024-12-02')).toEqual(['quarter 2023-12-31 40', 'year 2023-12-31 100']);
  expect(revenues(facts, '2025-03-03')).toEqual(['quarter 2023-12-31 20', 'year 2023-12-31 50']);
});

test('a year to date, trailing months and a proxy statement make no report', () => {
  expect(
    revenues([NINE_MONTHS, fact('2022-04-01 2023-03-31', 9, '2023-05-01'), { ...YEAR, form: 'DEF 14A' }], '2025-01-02'),
  ).toEqual([]);
});

test('balances join their period, another tag stands in, and what is missing is null', () => {
  const text = companyFacts({
    SalesRevenueNet: [Q1],
    Assets: [fact('2023-03-31', 500, '2023-05-01'), fact('2022-12-31', 1, '2023-05-01')],
  });
  expect(parse(text)).toMatchObject([{ revenue: 10, assets: 500, grossProfit: null }]);
});

test('a malformed fact is refused by its place', () => {
  expect(() => parse(companyFacts({ Assets: [fact('soon', 1, '2023-05-01')] }))).toThrow(
    /facts\.json .*Assets\.units\.USD\.0\.end/,
  );
});

test.each(['', 'Bullpen', '홍길동 a@example.com'])(
  'the contact "%s" is refused before any request',
  async (contact) => {
    const { connect, calls } = await rig('edgar', fakeEdgar());
    const error = await connect({ env: { SEC_USER_AGENT: contact } })
      .filings('ACME')
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(calls).toEqual([]);
  },
);

test("the config's contact goes with each request, the tickers are read once, and a fund has no reports", async () => {
  const { vendor, calls } = await rig('edgar', fakeEdgar(), { contact: 'Desk desk@example.com' });
  expect([await vendor.filings('FUND'), await vendor.filings('FUND')]).toEqual([[], []]);
  expect(calls.map(({ headers }) => headers['user-agent'])).toEqual(Array(3).fill('Desk desk@example.com'));
});

test('two clients together send at most ten requests a second', async () => {
  const { connect, http } = await rig('edgar', fakeEdgar());
  const sentMs: number[] = [];
  const send: typeof http.send = (request) => {
    sentMs.push(http.nowMs());
    return http.send(request);
  };
  const vendors = [connect({ send }), connect({ send })];
  for (let turn = 0; turn < 24; turn++) await vendors[turn % 2]?.filings('FUND');
  expect(Math.min(...sentMs.slice(10).map((ms, index) => ms - (sentMs[index] ?? 0)))).toBeGreaterThan(1000);
  expect(sentMs).toHaveLength(26);
});

test('a data folder gives the reports in a saved reply, and names a file that is none', async () => {
  const folder = scratch({
    'bars/ACME.csv': '',
    'fundamentals/ACME.companyfacts.json': `\ufeff${companyFacts({ Revenues: [Q1] })}`,
    'fundamentals/BAD.companyfacts.json': '<html>',
  });
  const source = filesSource(folder, US);
  expect(await source.filings('ACME')).toMatchObject([{ revenue: 10, filedOn: Q1.filed }]);
  expect(await source.filings('NONE')).toEqual([]);
  await expect(source.filings('BAD')).rejects.toThrow("BAD.companyfacts.json is not the SEC's company facts");
});
