import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    setupFiles: ['test/support/seed.ts'],
    // A closed port, so that no test reaches Yahoo through a default.
    env: { BULLPEN_YAHOO_URL: 'http://127.0.0.1:2' },
    // Many tests wait on servers, so one more than two cores keeps both busy.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
