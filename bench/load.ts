// Each size is loaded in a process of its own, so that its peak memory is its own.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dateOf, dayOf } from '../src/domain/dates.js';
import { randomStream } from '../src/integrations/sample/names.js';
import { inScratch, percentile } from './support.js';

const SIZES = [60, 200, 600];
const REPEATS = 3;
const HEADER = 'date,open,high,low,close,volume';
const DATES = Array.from({ length: 3653 }, (_, index) => dateOf(dayOf('2015-01-01') + index)).filter(
  (date) => new Date(date).getUTCDay() % 6 !== 0,
);

const built = (path: string): string => JSON.stringify(new URL(`../dist/${path}.js`, import.meta.url).href);
const LOADER = `
  import { filesSource } from ${built('integrations/files/source')};
  import { marketOf } from ${built('domain/markets/index')};
  const [start, before] = [performance.now(), process.memoryUsage.rss()];
  const source = filesSource(process.argv[1], marketOf({ market: 'us', closures: [] }));
  const histories = await source.histories((await source.catalog()).universe.map(({ symbol }) => symbol));
  const bars = [...histories.values()].reduce((sum, { series }) => sum + series.day.length, 0);
  console.log(JSON.stringify({ bars, ms: performance.now() - start, bytes: process.resourceUsage().maxRSS * 1024 - before }));
`;

function rowsOf(symbol: string): string[] {
  const random = randomStream(0, symbol);
  let close = 100;
  return DATES.map((date) => {
    const open = close;
    close *= 1 + random.noise() / 100;
    const prices = [open, Math.max(open, close) * 1.01, Math.min(open, close) * 0.99, close];
    return `${date},${prices.map((price) => price.toFixed(4))},${Math.round(close * 1e5)}`;
  });
}

function measure(path: string, label: string, count: number): void {
  const runs: { bars: number; ms: number; bytes: number }[] = Array.from({ length: REPEATS }, () =>
    JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', LOADER, path], { encoding: 'utf8' })),
  );
  const median = (name: 'bars' | 'ms' | 'bytes'): number =>
    percentile(
      runs.map((run) => run[name]),
      0.5,
    );
  const [bars, ms, bytes] = [median('bars'), median('ms'), median('bytes')];
  if (bars !== count * DATES.length) throw new Error(`${path} gave ${bars} bars.`);
  console.log(
    `${count} symbols, ${label}: ${bars} bars in ${ms.toFixed(0)} ms (${((ms * 1000) / bars).toFixed(2)} µs a bar), ` +
      `peak ${(bytes / 2 ** 20).toFixed(0)} MB (${(bytes / bars).toFixed(0)} bytes a bar)`,
  );
}

export const load = (): Promise<void> =>
  inScratch(async (scratch) => {
    for (const count of SIZES) {
      const [folder, file] = [join(scratch, `market-${count}`), join(scratch, `market-${count}.csv`)];
      mkdirSync(folder);
      writeFileSync(file, `symbol,${HEADER}\n`);
      for (let index = 0; index < count; index++) {
        const rows = rowsOf(`S${index}`);
        writeFileSync(join(folder, `S${index}.csv`), `${HEADER}\n${rows.join('\n')}\n`);
        writeFileSync(file, rows.map((row) => `S${index},${row}\n`).join(''), { flag: 'a' });
      }
      measure(folder, 'a file each', count);
      measure(file, 'one file', count);
    }
  });
