import stringWidth from 'string-width';
import { expect, onTestFinished, test, vi } from 'vitest';
import { penFor, printJson, table, wrap } from '../../src/cli/terminal.js';

const terminal = (columns: number) => penFor({ isTTY: true, columns, hasColors: () => false } as NodeJS.WriteStream);
const WORDS = '일반 목적용 기계 제조업 and a long reason '.repeat(4).trim();
const HOSTILE = 'a\u001b[2Jb\u009b31m\u0007\r\u202ec';

test.each([80, 140])('a table fits %d columns, wide characters included, and loses no word', (columns) => {
  const lines = table(terminal(columns), ['Symbol', 'Action', 'Why'], [['034020', 'x'.repeat(55), WORDS]]).split('\n');
  expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(columns);
  expect(lines.join(' ').replace(/ +/g, ' ')).toContain(WORDS);
});

test('in a pipe each row is one line', () => {
  const pipe = penFor({ isTTY: false } as NodeJS.WriteStream);
  expect(table(pipe, ['Name', 'Shares>', 'Why'], [['A', '1', WORDS]])).toBe(
    `Name  Shares  Why\nA          1  ${WORDS}`,
  );
});

test('a quoted command is never broken across lines', () => {
  expect(wrap('For more, see "bullpen show some-run".', 20)).toEqual(['For more, see', '"bullpen show some-run".']);
});

test('control characters in a cell do not reach the terminal', () => {
  expect(table(terminal(80), ['', ''], [[HOSTILE, [HOSTILE, 'red']]])).not.toMatch(/[\p{Cc}\u202e]/u);
});

test('JSON escapes every control character, and parses back to the same text', () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  printJson(HOSTILE);
  const printed = String(write.mock.calls[0]?.[0]).trimEnd();
  expect(printed).toMatch(/^[ -~]+$/);
  expect(JSON.parse(printed)).toBe(HOSTILE);
});
