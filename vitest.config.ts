import { defineConfig } from 'vitest/config';

/** Files here leave their process as they found it, so they share one and load the source once. */
const TIDY =
  'test/{activities,adapters,agents,backtest,cli,desk,domain,interop,plugins,report,server,streams}/**/*.test.ts';

const common = {
  setupFiles: ['test/support/seed.ts'],
  // A closed port, so that no test reaches Yahoo through a default.
  env: { BULLPEN_YAHOO_URL: 'http://127.0.0.1:2' },
  restoreMocks: true,
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // Many tests wait on servers, so one more than two cores keeps both busy.
    maxWorkers: 3,
    projects: [
      { test: { ...common, name: 'apart', include: ['test/**/*.test.ts'], exclude: [TIDY] } },
      { test: { ...common, name: 'together', include: [TIDY], isolate: false } },
    ],
  },
});
