import { expect, test } from 'vitest';
import { compare, SURFACE_NAMES } from './surface.js';

test.each(SURFACE_NAMES)('nothing pinned in %s has gone or changed, and nothing new is unpinned', async (name) => {
  const { lost, added, cure } = await compare(name);
  expect(lost, cure).toEqual([]);
  expect(added, 'These are new. If they are meant to last, run "npm run pins" and commit the result.').toEqual([]);
});
