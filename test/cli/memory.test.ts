import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { memorySchema } from '../../src/domain/team/memory.js';
import { workspace } from '../support/cli.js';
import { testPorts } from '../support/ports.js';

test('notes are added once, listed in their own scope, forgotten, and on the record', async () => {
  const { run, json, home } = workspace();
  const dated = ['memory', 'add', 'Thin book.', '--symbol', 'demo01', '--known-at', '2025-05-15'];
  const note = memorySchema.parse(await json(...dated));
  expect(note).toMatchObject({ knownAt: '2025-05-15T00:00:00.000-04:00', scope: { sector: 'Technology' } });
  expect(await json(...dated)).toEqual(note);
  expect((await run('memory', 'add', 'Go slowly.')).stdout.replace(/\s+/g, ' ')).toContain('Runs for earlier dates');
  expect(await json('memory', 'list', '--symbol', 'DEMO01')).toEqual([note]);
  expect(await json('memory', 'list', '--market', 'krx')).toEqual([]);

  expect(await json('memory', 'forget', note.id)).toEqual({ id: note.id, forgotten: [note.id] });
  const [general, ...others] = await json('memory', 'list');
  expect([general.text, general.knownAt, others]).toEqual(['Go slowly.', general.updatedAt, []]);
  const events = await (await testPorts(home)).store.events.ofRun(note.id);
  expect(events.map(({ event_type }) => event_type)).toEqual(['MEMORY_ADDED', 'MEMORY_FORGOTTEN']);
});

test.each([
  ['is empty', ['add', ' ']],
  ['--kind is "fact"', ['add', 'x', '--kind', 'fact']],
  ['--known-at is "2025-02-30"', ['add', 'x', '--known-at', '2025-02-30']],
  ['AAPL is not in the invented sample', ['add', 'x', '--symbol', 'AAPL']],
  ['no memory "nope"', ['forget', 'nope']],
  ['not a command of memory', ['lst']],
])('bad input is refused in one line and leaves no home: %s', async (cause, args) => {
  const { run, home } = workspace();
  const { status, stderr } = await run('memory', ...args);
  expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(cause)]);
  expect([status, existsSync(home)]).toEqual([2, false]);
});
