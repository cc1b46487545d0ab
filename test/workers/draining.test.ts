import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { serveAll } from '../../src/platform/temporal/workers.js';

test("when one task queue's worker fails, the other is drained before the failure is passed on", async () => {
  let drained = false;
  const failing = { runUntil: () => Promise.reject(new Error('fatal')) };
  const healthy = {
    async runUntil(stop) {
      await stop;
      await tick();
      drained = true;
    },
  };
  await expect(serveAll([healthy, failing] as never, new Promise(() => {}))).rejects.toThrow('fatal');
  expect(drained).toBe(true);
});
