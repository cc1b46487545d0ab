import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startModelServer } from '../test/support/model-server.js';
import { hasSharedData, SHARED_DATA } from '../test/support/shared.js';
import { against, bullpen, inScratch, percentile, timed, writeMarket } from './support.js';

const LATENCY_MS = 2000;
const ROUNDS = 3;

/** The share of all text that repeats the start of an earlier call, which is what a provider can cache. */
function sharedPrefixes(calls: { system: string; prompt: string }[]): number {
  const texts = calls.map(({ system, prompt }) => system + prompt);
  const common = (a: string, b: string): number =>
    Math.max(
      a.split('').findIndex((char, at) => char !== b[at]),
      0,
    );
  const repeated = texts.map((text, at) => Math.max(0, ...texts.slice(0, at).map((earlier) => common(text, earlier))));
  return repeated.reduce((sum, length) => sum + length, 0) / texts.join('').length;
}

async function measure(folder: string): Promise<void> {
  const symbols = hasSharedData ? ['AAPL', 'MSFT', 'JPM', 'V', 'UNH'] : ['S1', 'S2', 'S3', 'S4', 'S5'];
  const data = hasSharedData ? join(SHARED_DATA, 'us') : await writeMarket(folder, 60);
  if (!hasSharedData) console.log('../shared/data is absent, so these are invented symbols with no fundamentals.');
  const server = await startModelServer(undefined, { latencyMs: LATENCY_MS });
  await bullpen(folder, ['up', '--detach']);
  try {
    for (const profile of ['full', 'lean']) {
      const config = { models: { default: server.spec() }, agents: { profile } };
      writeFileSync(join(folder, 'bullpen.yml'), JSON.stringify(config));
      const analyze = () => bullpen(folder, ['analyze', ...symbols, '--data', data, '--as-of', '2025-05-15', '--json']);
      const { usage, errors, decisions } = JSON.parse(await analyze()); // Also warms the worker.
      if (errors.length > 0) throw new Error(errors[0].message);
      const cacheable = sharedPrefixes(server.calls.slice(-usage.calls));
      const times: number[] = [];
      for (let round = 0; round < ROUNDS; round++) times.push(await timed(analyze));

      const latencies = percentile(times, 0.5) / LATENCY_MS;
      const each = (total: number): string => (total / symbols.length).toFixed(total < 100 ? 1 : 0);
      const buys = decisions.filter(({ action }: { action: string }) => action === 'buy').length;
      console.log(
        `${profile}: ${latencies.toFixed(1)} model latencies (target 8.5: ${against(latencies, 8.5)}); a symbol takes ` +
          `${each(usage.calls)} calls, ${each(usage.inputTokens)} tokens in (target 25,000: ${against(usage.inputTokens / symbols.length, 25_000)}), ` +
          `${(100 * cacheable).toFixed(0)}% of them a prefix of an earlier call; ${buys} of ${symbols.length} were reviewed as buys`,
      );
    }
  } finally {
    await bullpen(folder, ['down']);
    await server.close();
  }
}

export async function models(): Promise<void> {
  console.log(
    `The whole "analyze" command on five symbols, with warm services and a model that takes ${LATENCY_MS} ms.`,
  );
  console.log(`The median of ${ROUNDS}. Tokens are bytes over four.`);
  await inScratch(measure);
}
