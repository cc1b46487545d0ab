import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { configSchema } from '../../src/domain/config.js';
import { dec } from '../../src/domain/money.js';
import { quantSignals } from '../../src/domain/strategies/analysis/quant.js';
import { sectorSignals } from '../../src/domain/strategies/analysis/sector.js';
import { abstain } from '../../src/domain/strategies/analysis/signal.js';
import { proposalSchema, reportSchema, type Signal, signalSchema } from '../../src/domain/strategies/analysis/types.js';
import { debateByRule, mergeSignals, proposeTrades } from '../../src/domain/strategies/analysis/vote.js';
import { config, item, listing, path, scanOf, snapshotOf, view } from './fixtures.js';

const SYMBOLS = ['A', 'B', 'C', 'D'];
// Each closes at 100, with a yearly volatility of 32%.
const snapshot = snapshotOf(...SYMBOLS.map((symbol) => listing(symbol, path(0, 0.02))));
const base = { snapshot, config, scan: scanOf('A'), news: [], equity: dec(100_000), held: {}, leaving: [] };
const propose = (signals: Signal[], rest: Partial<Parameters<typeof proposeTrades>[0]> = {}) =>
  proposeTrades({ ...base, signals, ...rest });
const agreed = (score: number, symbol = 'A') => [view('one', score, 0.5, symbol), view('two', score, 0.5, symbol)];

describe('the report and the debate', () => {
  const signals = [view('one', 0.8, 0.6), view('two', -0.4, 0.4), abstain('three', 'A', 'down')];

  test('the report names each side and leaves the debate out', () => {
    expect(mergeSignals(scanOf('A'), [...signals, view('bull_bear_debate', 1)])).toEqual([
      {
        symbol: 'A',
        lean: 0.32,
        bullish: ['one'],
        bearish: ['two'],
        abstained: ['three'],
        disagreements: ['one +0.80 against two -0.40'],
      },
    ]);
  });

  test('the debate discounts a contested lean, says that no model took part, and abstains without evidence', () => {
    const result = debateByRule(mergeSignals(scanOf('A', 'B'), signals), signals);
    expect(result.debate[0]).toMatchObject({ bull: ['one: says 0.8'], bear: ['two: says -0.4'] });
    expect(result.debate[0]?.ruling).toBe('The bull case leads, 0.48 to 0.16 (by rule; no model took part).');
    expect(result.signals).toMatchObject([{ signal: 0.16, confidence: 0.25 }, { abstained: true }]);
  });
});

describe('the vote', () => {
  test('weighs by confidence and leaves abstentions out', () => {
    const signals = [view('one', 1, 0.9), view('two', -1, 0.3), abstain('three', 'A', 'down')];
    expect(propose(signals)).toMatchObject([{ score: 0.5, quorum: true, action: 'buy' }]);
  });

  test('gives unsure voters a small score', () => {
    expect(propose([view('one', 1, 0.01), view('two', 1, 0.01)])).toMatchObject([{ score: 0.02, action: 'hold' }]);
  });

  test('buys nothing without a quorum of distinct analysts, and names who abstained', () => {
    const signals = [view('one', 1), view('one', 1), view('bull_bear_debate', 1), abstain('two', 'A', 'down')];
    expect(propose(signals)).toMatchObject([
      { action: 'hold', quorum: false, reason: expect.stringContaining('two abstained') },
    ]);
  });

  test('sells a whole holding at the threshold, even without a quorum, and never sells short', () => {
    expect(propose([view('one', -0.1, 1)], { held: { A: 17 } })).toMatchObject([{ action: 'sell', quantity: 17 }]);
    expect(propose(agreed(-1))).toMatchObject([{ action: 'hold', quantity: 0 }]);
  });

  test('trims a holding that is past the band above its target, never below an opening size, and only with a quorum', () => {
    const opening = propose(agreed(0.2))[0].target;
    const inside = Math.floor(opening / 0.7);
    expect(propose(agreed(0.05), { held: { A: inside } })).toMatchObject([{ action: 'hold' }]);
    expect(propose(agreed(0.05), { held: { A: inside + 1 } })).toMatchObject([{ action: 'sell', target: opening }]);
    expect(propose([view('one', 0.05)], { held: { A: inside + 1 } })).toMatchObject([{ action: 'hold' }]);
  });

  test('does not sell on silence when the threshold is zero', () => {
    const rest = { held: { A: 17 }, config: configSchema.parse({ vote: { sellBelow: 0 } }) };
    expect(propose([abstain('one', 'A', 'down')], rest)).toMatchObject([{ action: 'hold', target: 17 }]);
  });

  test('shows enough digits to tell a near miss from the threshold', () => {
    expect(propose(agreed(0.1996))[0]?.reason).toContain('+0.1996');
  });

  test('lists sells, then buys by falling score, then holds, and leaves out a symbol that is exiting', () => {
    const signals = [...agreed(0), ...agreed(0.2, 'B'), ...agreed(0.6, 'C'), ...agreed(-0.5, 'D')];
    const order = (leaving: string[]) =>
      propose(signals, { scan: scanOf(...SYMBOLS), held: { D: 5 }, leaving }).map((p) => `${p.action} ${p.symbol}`);
    expect(order([])).toEqual(['sell D', 'buy C', 'buy B', 'hold A']);
    expect(order(['C', 'D'])).toEqual(['buy B', 'hold A']);
  });

  test('reports the credibility of the news only when the news spoke for a buy', () => {
    const news = [item('x', 0.2), item('y', 0.4), item('z', 0.9, 'B')];
    expect(propose([...agreed(1), view('llm_analyst', 0.5)], { news })[0]?.newsCredibility).toBe(0.3);
    expect(propose([...agreed(1), view('llm_analyst', -0.5)], { news })[0]?.newsCredibility).toBeNull();
  });

  test('can reach a buy on prices alone', () => {
    const prices = snapshotOf(listing('A', path(0.003)), listing('KOSPI', path(0), { role: 'benchmark' }));
    const signals = [...quantSignals(prices, base.scan), ...sectorSignals(prices, base.scan, config).signals];
    expect(propose(signals, { snapshot: prices })).toMatchObject([{ action: 'buy' }]);
  });
});

describe('sizing', () => {
  test('grows with conviction and shrinks with volatility, up to the cap at the collar price', () => {
    const target = (score: number, zigzag: number) =>
      propose(agreed(score), { snapshot: snapshotOf(listing('A', path(0, zigzag))) })[0]?.target;
    expect([target(0.5, 0.02), target(0.25, 0.02), target(0.5, 0.04), target(0.5, 0)]).toEqual([78, 39, 39, 97]);
  });

  test.each([
    [20, 'buy', 58],
    [60, 'hold', 0],
    [90, 'hold', 0],
  ])('with %i held and a target of 78 it proposes to %s', (held, action, quantity) => {
    expect(propose(agreed(0.5), { held: { A: held } })).toMatchObject([{ action, quantity }]);
  });

  test('holds when the target is less than one share', () => {
    expect(propose(agreed(1), { equity: dec(500) })[0]?.reason).toContain('less than one share');
  });
});

describe('for any signals', () => {
  const unit = (min: number) => fc.double({ min, max: 1, noNaN: true });
  const agent = fc.constantFrom('quant_analyst', 'llm_analyst', 'sector_rotation', 'mine');
  const signal = fc
    .tuple(agent, unit(-1), unit(0), fc.constantFrom('A', 'B'), fc.nat(4))
    .map(([name, score, sure, symbol, n]) =>
      n === 0 ? abstain(name, symbol, 'down') : view(name, score, sure, symbol),
    );
  const scan = scanOf('A', 'B');

  test('the order of arrival changes nothing, and every result is within range', () => {
    const decide = (signals: Signal[]) => {
      const reports = reportSchema.array().parse(mergeSignals(scan, signals));
      const debate = debateByRule(reports, signals);
      const all = [...signals, ...signalSchema.array().parse(debate.signals)];
      return { reports, debate, proposals: proposalSchema.array().parse(propose(all, { scan, held: { A: 5 } })) };
    };
    const twoOrders = fc
      .array(signal)
      .chain((all) => fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })));
    fc.assert(
      fc.property(twoOrders, ([first, second]) => {
        expect(decide(second)).toEqual(decide(first));
      }),
    );
  });

  test('a trade reaches its target, and a buy stays within the position cap', () => {
    const score = fc.integer({ min: -50, max: 100 }).map((n) => n / 100);
    const zigzag = fc.nat(50).map((n) => n / 1000);
    const equity = fc.integer({ min: -1000, max: 1e8 });
    fc.assert(
      fc.property(score, zigzag, equity, fc.nat(200), (lean, noise, worth, held) => {
        const prices = snapshotOf(listing('A', path(0, noise, 70)));
        const [proposal] = propose(agreed(lean), { snapshot: prices, equity: dec(worth), held: { A: held } });
        const { action, quantity, target } = proposalSchema.parse(proposal);
        expect(target).toBe(held + { buy: quantity, sell: -quantity, hold: 0 }[action]);
        if (action === 'buy') expect(target * 103 * 10).toBeLessThanOrEqual(worth);
      }),
      { numRuns: 300 },
    );
  });
});
