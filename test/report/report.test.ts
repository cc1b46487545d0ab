import { join } from 'node:path';
import fc from 'fast-check';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { runFacts } from '../../src/agents/run-report.js';
import type { AppContext } from '../../src/app/context.js';
import { seriesOf } from '../../src/domain/data/series.js';
import { dec } from '../../src/domain/money.js';
import { priceChart, sparkline } from '../../src/report/chart.js';
import { composeReport } from '../../src/report/compose.js';
import type { Block, RunFacts } from '../../src/report/document.js';
import { price } from '../../src/report/document.js';
import { toHtml } from '../../src/report/html.js';
import { toMarkdown } from '../../src/report/markdown.js';
import { WORDS } from '../../src/report/words.js';
import { marketFiles } from '../support/market.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';
import { HOSTILE, hostileModel, reportedRun } from './fixtures.js';

const markdown = (facts: RunFacts) => toMarkdown(composeReport(facts));
const tagsIn = (text: string) => marked.parse(text, { async: false }).match(/(?<=<)\w+/g) ?? [];

function expectInBoth(facts: RunFacts, ...phrases: string[]) {
  for (const text of [markdown(facts), toHtml(composeReport(facts))]) {
    for (const phrase of [...phrases, 'not investment advice']) expect(text).toContain(phrase);
    expect(text).not.toMatch(/undefined|NaN|\bnull\b|\bfalse\b|\[object/);
  }
}

test('a run with models is told in order, with cited evidence, dropped claims and cost', async () => {
  const claims = [
    { text: 'The story is good.', evidence: ['N1'] },
    { text: 'Made up.', evidence: ['Z9'] },
  ];
  const { facts, calls } = await reportedRun({
    script: ({ role }) => (role === 'news' ? { answer: { claims } } : undefined),
    price: { input: 2, output: 8 },
    config: { approval: { mode: 'always' }, agents: { debate: { rounds: 2 } } },
  });
  const text = markdown(facts);
  const story = [
    ...['Key figures', 'Levels and the next event', 'What would change our mind', 'Missing from this memo'],
    'Analysts',
    'Debate, round 1',
    'Debate, round 2',
    'Ruling',
    'Vote',
    'Reviewers and fund manager',
    'Risk rules',
  ];
  expect(text.match(/(?<=^###? ).*/gm)).toEqual([
    ...['Summary', 'ACME · Acme profit surges · Tools', ...story, 'BOLT · Bolt · Cars', ...story],
    ...['Approval', 'Orders', 'Model calls and cost'],
  ]);
  expect(text).toMatch(/The story is good\. \(N1\)\n\nStatements dropped.*: 1\n\n> - N1: .*Acme profit surges/);
  expect(text).not.toMatch(/Made up|no price/);
  expect(text).toMatch(new RegExp(`Total \\| ${calls.length} \\| 0 .* ${dec(facts.view.usage.cost).toFixed(4)} `));
  expectInBoth(facts, 'Approved by tester', 'abstained: no view', 'No recent headlines.');
});

test('a model without a price is not reported as free', async () => {
  const { facts } = await reportedRun({ script: () => undefined });
  expectInBoth(facts, 'gives no price for openai-compatible:fake');
  expect(markdown(facts)).not.toContain('0.0000');
});

test('a failed model is shown as a failure with its cause, once in the summary', async () => {
  const { facts } = await reportedRun({ script: () => ({ status: 500, message: 'out of memory' }) });
  expect(markdown(facts)).toMatch(/#### Technical: failed: no view\n\n.*out of memory/);
  expect(markdown(facts).match(/Model failure/g)).toHaveLength(1);
});

test('with no model the views are labelled as rules, with their headlines', async () => {
  const { facts } = await reportedRun();
  expectInBoth(facts, 'No model is set', 'rule-based', '“Acme profit surges” (Reuters');
  expect(markdown(facts)).not.toMatch(/Model calls|Invented/);
});

test('a lesson is listed when a claim cites it', async () => {
  const { facts } = await reportedRun({ script: () => undefined });
  expect(markdown(facts)).not.toContain('Recalled lessons');
  for (const { evidence } of facts.opinions) evidence.push({ id: 'L1', fact: 'A note:', quote: 'Mind the gap' });
  expect(markdown(facts)).toContain('## Recalled lessons\n\n- ACME L1: A note: “Mind the gap”\n- BOLT L1');
});

test.each([
  [{ asOf: '2025-05-17' }, 'The market was closed'],
  [{ kind: 'analyze' as const, symbols: ['ACME'] }, 'Analysis only'],
  [{ order: { side: 'buy' as const, symbol: 'ACME', quantity: 3 } }, '3 of 3 shares allowed'],
  [{ order: { side: 'buy' as const, symbol: 'NOPE', quantity: 3 } }, 'no usable prices'],
  [{ config: { approval: { mode: 'always' } }, person: () => 'reject' as const }, 'Rejected by tester'],
  [{ asOf: '2025-06-30', config: { data: {}, watchlist: [] } }, 'Invented sample market'],
])('the run %j is reported as "%s"', async (setting, phrase) => {
  expectInBoth((await reportedRun(setting)).facts, phrase);
});

test('a run that is still waiting says so', async () => {
  const ports = await testPorts();
  const seen: RunFacts[] = [];
  const person = async () => {
    seen.push(await runFacts({ ports } as AppContext, 'r1'));
    return 'approve' as const;
  };
  const config = { approval: { mode: 'always' } };
  await runPlainly(ports, { runId: 'r1', asOf: '2025-06-30', config, person });
  expectInBoth(seen[0] as RunFacts, 'waiting for a person', 'No answer to plan');
});

test('a run that failed on its data gives the error', async () => {
  const path = join(scratch(marketFiles({ ACME: {}, SPY: { to: '2025-01-31' } })), 'market');
  const { facts } = await reportedRun({ config: { data: { source: 'files', path } } });
  expectInBoth(facts, 'not fit to trade on', 'SPY');
});

test('headings follow the language of the agents', async () => {
  const { facts } = await reportedRun({ script: () => undefined, config: { agents: { language: 'ko' } } });
  expect(toHtml(composeReport(facts))).toMatch(/lang="ko".*<h2>요약<\/h2>.*투자 조언이 아닙니다/s);
  expect(markdown(facts).match(/^#.*[a-z]{3}.*/gm)).toEqual([
    '## ACME · Acme profit surges · Tools',
    '## BOLT · Bolt · Cars',
  ]);
});

test('markup in a headline, a name or a reply adds no element to the Markdown', async () => {
  const text = markdown((await reportedRun({ script: hostileModel, outside: HOSTILE })).facts);
  expect(text).toContain('onerror');
  expect(tagsIn(text).filter((tag) => !/^(h\d|hr|p|ul|li|blockquote|t\w+)$/.test(tag))).toEqual([]);
});

test('no text changes the structure of the Markdown', () => {
  const pieces = [
    ...'\\`*_[]()<>|~&#!-+=.: \na1',
    '    ',
    '---',
    '```',
    '<b>',
    'http://a.b',
    'www.a.b',
    'a@b.cd',
    'xmpp:',
  ];
  const structure = (text: string) => {
    const blocks: Block[] = [
      { kind: 'text', text },
      { kind: 'list', items: [text] },
      { kind: 'table', columns: [{ name: 'a' }, { name: 'b' }], rows: [[text, 'end']] },
    ];
    const sections = [{ title: text, blocks }];
    const written = toMarkdown({ language: 'en', title: 't', byline: [], notices: [], sections, footer: 'f' });
    expect(marked.parse(written)).toContain('<td>end</td>');
    return tagsIn(written).filter((tag) => tag !== 'code');
  };
  const texts = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 }).filter((text) => text.trim() !== '');
  const plain = structure('plain');
  fc.assert(
    fc.property(texts, (text) => void expect(structure(text)).toEqual(plain)),
    { numRuns: 1000 },
  );
});

test('a chart of one bar with no volume has finite coordinates, and room for a far limit price', () => {
  const series = seriesOf([{ date: '2025-05-15', open: 5, high: 5, low: 5, close: 5, volume: 0 }]);
  const chart = { symbol: 'A', series, decision: { action: 'buy' as const, limitPrice: '9' }, words: WORDS.en };
  const svg = String(priceChart(chart));
  expect(svg + sparkline(chart)).not.toMatch(/NaN|Infinity|undefined/);
  expect(svg).toMatch(/class="limit buy" x2="100%" y1="\d/);
  expect(svg).not.toContain('average');
});

test('a limit under a dollar is shown to its tick', () => {
  expect(['0.1234', '0.35', '41.086', '57000'].map(price)).toEqual(['0.1234', '0.35', '41.09', '57,000']);
});
