import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { configSchema } from '../../../src/domain/config.js';
import { InputError } from '../../../src/domain/errors.js';
import { loadConfig, readLimits } from '../../../src/platform/config/load.js';
import { scratch } from '../../support/scratch.js';

const DEFAULTS = configSchema.parse({});
const load = (content: string | Buffer, flags = {}) =>
  loadConfig({ cwd: scratch({ 'bullpen.yml': content }), ...flags }).config;

function refusal(content: string, flags = {}) {
  try {
    load(content, flags);
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    expect((error as Error).message).not.toContain('\n');
    return (error as Error).message;
  }
  return 'accepted';
}

test('with no file the defaults apply, and the path says where one would be', () => {
  const cwd = scratch();
  expect(loadConfig({ cwd })).toEqual({ config: DEFAULTS, plugins: [], prompts: {}, path: join(cwd, 'bullpen.yml') });
  expect(() => loadConfig({ cwd, file: 'other.yml' })).toThrow('other.yml does not exist');
  expect(() => loadConfig({ cwd, file: '.' })).toThrow('is a folder');
});

test.each(['', '# nothing\n', '---\n', 'risk:\ndata:\nwatchlist:\nnews:\n  delayHours:\n'])(
  '%j means the defaults',
  (text) => {
    expect(load(text)).toEqual(DEFAULTS);
  },
);

test('a path in the file is relative to the file, and flags win', () => {
  const cwd = scratch({ 'conf/a.yml': 'market: us\ndata: { path: bars }' });
  expect(loadConfig({ cwd, file: 'conf/a.yml' }).config.data).toMatchObject({
    source: 'files',
    path: join(cwd, 'conf/bars'),
  });
  expect(loadConfig({ cwd, file: 'conf/a.yml', data: 'seoul', market: 'krx' }).config).toMatchObject({
    market: 'krx',
    data: { source: 'files', path: join(cwd, 'seoul') },
  });
  expect(load('data: { source: sample, path: bars }').data.source).toBe('sample');
  expect(load('data: { source: files }', { data: 'bars' }).data.source).toBe('files');
  expect(refusal('', { market: 'nyse' })).toBe('--market is "nyse"; expected us or krx.');
});

test('codes, names and dates stay as typed', () => {
  const text =
    'project: 2025\nmarket: krx\nclosures: [2025-05-15]\nwatchlist: &w [005930, 0015E0]\nrisk: { restricted: *w }';
  const codes = ['005930', '0015E0'];
  expect(load(text)).toMatchObject({
    project: '2025',
    closures: ['2025-05-15'],
    watchlist: codes,
    risk: { restricted: codes },
  });
  expect(load('watchlist: [TRUE, NULL, brk.b, BRK-B]').watchlist).toEqual(['TRUE', 'NULL', 'BRK-B']);
});

test.each(['utf8', 'utf16le', 'utf16be'])('a Windows file in %s is read', (encoding) => {
  expect(load(iconv.encode('scanner:\r\n  top: 7\r\n', encoding, { addBOM: true })).scanner.top).toBe(7);
});

test.each([
  ['scaner: { top: 1 }', 'bullpen.yml: unknown key "scaner". Did you mean scanner?'],
  ['risk: { max_position: 0.1 }', 'Did you mean risk.maxPosition?'],
  ['stopLoss: 0.1', 'Did you mean exits.stopLoss? Write stopLoss indented under "exits:"'],
  ['risk: { watchlist: [] }', 'Write watchlist at the top level'],
  ['scanner.top: 3', 'Write top indented under "scanner:"'],
  ['scanner: { elephants: 1 }', 'Expected one of top, minTradedValue'],
  [
    'risk: { maxPosition: 10 }',
    'risk.maxPosition is 10; expected a number that is above 0 and at most 1 (5% is 0.05).',
  ],
  ['risk:\n  maxPosition:\n', 'risk.maxPosition is empty'],
  ['broker:\n  cash: 100,000', 'broker.cash is the text "100,000"; expected a number'],
  ['market: nyse', 'market is the text "nyse"; expected us or krx.'],
  ['closures: [2025-02-30]', 'closures[0] is the text "2025-02-30"; expected a date'],
  ['watchlist: AAPL', 'expected a list'],
  ['watchlist: [005930]', 'in watchlist, "005930" is not a symbol on the us market'],
  ['data: { source: files }', 'data.path is empty'],
  ['market: us\nmarket: krx', 'line 2: the key "market" is set twice'],
  ['risk:\n\tmaxGross: 1', 'line 2: the line is indented with a tab'],
  ['- a', 'the whole file is a list'],
  ['project: *gone', 'Put quotation marks'],
])('%j is refused', (text, message) => {
  expect(refusal(text)).toContain(message);
});

test.each(['broker: { apiKey: hunter2 }', 'APP_SECRET: hunter2'])('%j points to .env and hides the value', (text) => {
  expect(refusal(text)).toContain('in the environment or in .env');
  expect(refusal(text)).not.toContain('hunter2');
});

test('any YAML is loaded or refused in one line', () => {
  const words = ['risk:', 'restricted:', 'news:', 'credibility:', 'data:', 'project:', '__proto__:', 'constructor:'];
  const marks = ['\n', '\n  ', '- ', '? ', '[', ']', '{', '}', '&a', '*a', '~', '"', '!x', '.nan', '005930', '---'];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...words, ...marks), { maxLength: 7 }), (parts) => {
      expect(refusal(parts.join(' '))).toMatch(/^accepted$|bullpen\.yml/);
    }),
    { numRuns: 300 },
  );
});

describe('readLimits', () => {
  const limits = (text: string) => readLimits(join(scratch({ 'a.yml': text }), 'a.yml'), 'krx');

  test('is null without the file', () => {
    expect(readLimits(join(scratch(), 'a.yml'), 'us')).toBeNull();
  });

  test("leaves out the other market's restricted symbols", () => {
    const text = 'data: { source: files }\nwatchlist: [AAPL]\nrisk: { maxGross: 0.5, restricted: [AAPL, 005930] }';
    expect(limits(text)).toEqual({ ...DEFAULTS.risk, maxGross: 0.5, restricted: ['005930'] });
  });

  test.each(['risk: { maxGross: 5 }', 'risks: { maxGross: 0.5 }', 'risk: { restricted: [5930] }'])(
    'refuses %j',
    (text) => {
      expect(() => limits(text)).toThrow(InputError);
    },
  );
});
