import { expect, test } from 'vitest';
import { configSchema } from '../../src/domain/config.js';
import { scorecard, scoreOf } from '../../src/research/scorecard.js';
import { normal, seeded } from '../support/random.js';
import { team } from './fixtures.js';

function views(seed: number, periods: number, edge: number) {
  const random = seeded(seed);
  return Array.from({ length: periods }, (_, period) => {
    const shared = 0.02 * normal(random);
    return [0.2, 0.5, 0.9, 0.9].map((confidence) => ({
      role: 'judge',
      model: 'm',
      period,
      confidence,
      gain: edge * confidence + shared + 0.01 * normal(random),
    }));
  }).flat();
}

test('views of one period count as one, so chance is seldom called skill', () => {
  const verdicts = Array.from({ length: 200 }, (_, seed) => scoreOf(views(seed, 12, 0)).verdict);
  expect(verdicts.filter((verdict) => verdict !== 'no better than chance').length).toBeLessThan(20);
  expect(scoreOf(views(1, 9, 1))).toMatchObject({ views: 36, verdict: 'too few to tell', hitRate: null });
});

test('an edge is found, and calibration shows that the surer views were the better', () => {
  const { verdict, interval, calibration } = scoreOf(views(1, 60, 0.03));
  expect([verdict, interval[0] > 0]).toEqual(['better than chance', true]);
  expect(calibration[2].hitRate).toBeGreaterThan(calibration[0].hitRate);
});

test('only views given in real time are scored, each once', async () => {
  const home = await team();
  const card = () => scorecard({ ports: home.ports, settings: () => ({ config: configSchema.parse(home.config) }) });
  home.ports.nowMs = () => Date.parse('2025-06-20T21:00Z');
  await home.analyze();
  expect(await card()).toMatchObject({ scores: [], pending: 0 });
  expect((await card()).backdated).toBeGreaterThan(0);

  await home.analyze({}, { asOf: '2025-06-20' });
  await home.analyze({}, { asOf: '2025-06-20' });
  const { scores } = await card();
  expect(scores.find(({ role }) => role === 'judge')).toMatchObject({
    model: 'openai-compatible:first',
    views: 1,
    verdict: 'too few to tell',
  });
});
