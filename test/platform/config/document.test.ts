import { expect, test } from 'vitest';
import { parseSettings } from '../../../src/platform/config/document.js';

test.each([
  ['a code fence', '```yaml\nscanner:\n  top: 5\n```\n'],
  ['no-break spaces', 'scanner:\n\u00a0\u00a0top:\u00a05\n'],
  ['a number in quotes', 'scanner: { top: "5" }'],
])('a config with %s gives the same settings', (_, text) => {
  expect(parseSettings(text, 'bullpen.yml')).toEqual({ scanner: { top: 5 } });
});

test('a quoted number that could hold a thousands mark stays text, to be refused', () => {
  expect(parseSettings('broker: { cash: "100.000" }', 'bullpen.yml')).toEqual({ broker: { cash: '100.000' } });
});
