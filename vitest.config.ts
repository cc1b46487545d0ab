import { defineConfig } from 'vitest/config';

/** These crash, restore or overload real servers, or follow orders and money through a broker for long. */
const LONG = [
  'test/{backup,chaos,durability,releases,scale,simulation,workers}/**/*.test.ts',
  'test/{alerts,brokers,guard,retention}/program.test.ts',
  'test/{guard/broker,brokers/actions,brokers/shared-holdings,brokers/unexplained-cash,platform/store/postgres,web/answers}.test.ts',
];

/** These take the built program or the console through a feature. They run last. */
const TOURS = [
  'test/web/{account,console,research}.test.ts',
  'test/{strategies/weights,portfolio/review,cli/books,cli/real-data,server/up,plugins/program}.test.ts',
  'test/research/{backtest/command,sweep/program,backtest/parity}.test.ts',
];

/** Files here leave their process as they found it, so they share one and load the source once. */
const TIDY = [
  'test/{agents,cli,data,integrations,interop,markets,orders,platform,plugins,portfolio,report}/**/*.test.ts',
  'test/{research/backtest,risk,runs,server,strategies,streams}/**/*.test.ts',
];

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
      { test: { ...common, name: 'long', include: LONG } },
      {
        test: {
          ...common,
          name: 'tours',
          include: TOURS,
          setupFiles: [...common.setupFiles, 'test/support/deadline.ts'],
        },
      },
      { test: { ...common, name: 'apart', include: ['test/**/*.test.ts'], exclude: [...TIDY, ...LONG, ...TOURS] } },
      { test: { ...common, name: 'together', include: TIDY, exclude: [...LONG, ...TOURS], isolate: false } },
    ],
  },
});
