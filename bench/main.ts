// "npm run bench" runs every benchmark; "npm run bench -- nodes run" runs the ones named.
// "sentiment" takes --model provider:name, --config FILE and --rows N.
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { InputError, messageOf } from '../src/domain/errors.js';

function refuse(error: unknown): never {
  console.error(messageOf(error));
  process.exit(2);
}

function readArguments() {
  const text = { type: 'string' } as const;
  try {
    return parseArgs({ allowPositionals: true, options: { model: text, config: text, rows: text } });
  } catch (error) {
    return refuse(error);
  }
}

const { positionals: asked, values: flags } = readArguments();

const BENCHMARKS: Record<string, () => Promise<void>> = {
  nodes: async () => (await import('./nodes.js')).nodes(),
  load: async () => (await import('./load.js')).load(),
  run: async () => (await import('./whole-run.js')).wholeRun(),
  models: async () => (await import('./models.js')).models(),
  backtest: async () => (await import('./backtest.js')).backtest(),
  luck: async () => (await import('./luck.js')).luck(),
  recovery: async () => (await import('./recovery.js')).recovery(),
  kill: async () => (await import('./kill.js')).kill(),
  guard: async () => (await import('./guard.js')).guard(),
  growth: async () => (await import('./guard.js')).growth(),
  streams: async () => (await import('./streams.js')).streams(),
  api: async () => (await import('./api.js')).api(),
  console: async () => (await import('./console.js')).consolePages(),
  sentiment: async () => (await import('./sentiment.js')).sentiment(flags, { useModel: asked.length > 0 }),
};

const unknown = asked.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}

// Each benchmark starts servers of its own.
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_.*|REDIS_URL|DATABASE_URL|BULLPEN_WORKER)$/.test(name)) delete process.env[name];
}

console.log(`${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`);
for (const [name, run] of Object.entries(BENCHMARKS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  console.log(`\n== ${name}`);
  await run().catch((error: unknown) => (error instanceof InputError ? refuse(error) : Promise.reject(error)));
}
