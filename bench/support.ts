import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { barAt, type Series } from '../src/domain/data/series.js';
import { marketOf } from '../src/domain/markets/index.js';
import { sampleSource } from '../src/integrations/sample/source.js';

export const US = marketOf({ market: 'us', closures: [] });
export const SILENT = { info() {}, warn() {} };
const BIN = fileURLToPath(new URL('../bin/bullpen.js', import.meta.url));

export const percentile = (values: number[], fraction: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1] ?? Number.NaN;

export const against = (value: number, target: number): string => (value <= target ? 'met' : 'MISSED');

export const residentMb = (pid: number): number => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024;

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'bullpen-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Runs the built program with `cwd` as its folder and home, and resolves to what it printed. */
export async function bullpen(cwd: string, args: string[], env: Record<string, string> = {}): Promise<string> {
  const options = { cwd, env: { ...process.env, BULLPEN_HOME: join(cwd, '.bullpen'), ...env }, maxBuffer: 1e8 };
  return (await promisify(execFile)(process.execPath, [BIN, ...args], options)).stdout;
}

function csvOf(series: Series): string {
  const rows = Array.from(series.day, (_day, index) => Object.values(barAt(series, index) ?? {}).join(','));
  return `date,open,high,low,close,volume\n${rows.join('\n')}\n`;
}

/** A data folder of `count` stocks with two years of bars and news, drawn from several sample markets. */
export async function writeMarket(folder: string, count: number): Promise<string> {
  const path = join(folder, `market-${count}`);
  mkdirSync(join(path, 'bars'), { recursive: true });
  const universe = ['symbol,name,sector'];
  const news: string[] = [];
  for (let seed = 0; universe.length <= count; seed++) {
    const source = sampleSource(seed, US);
    const catalog = await source.catalog();
    const save = async (from: string | null, as: string): Promise<void> => {
      const history = (await source.histories([String(from)])).get(String(from));
      if (history && 'series' in history) writeFileSync(join(path, 'bars', `${as}.csv`), csvOf(history.series));
    };
    if (seed === 0) await save(catalog.benchmark, 'SPY');
    for (const { symbol: from, sector } of catalog.universe.slice(0, count + 1 - universe.length)) {
      const symbol = `S${universe.length}`;
      universe.push(`${symbol},${symbol},${sector}`);
      await save(from, symbol);
      for (const { text, source: publisher, publishedMs } of (await source.news([from], 0, Date.now())).headlines) {
        news.push(JSON.stringify({ published_at: new Date(publishedMs), symbol, source: publisher, headline: text }));
      }
    }
  }
  writeFileSync(join(path, 'universe.csv'), `${universe.join('\n')}\n`);
  writeFileSync(join(path, 'news.jsonl'), `${news.join('\n')}\n`);
  return path;
}

/** Limits and triggers wide enough that no day halts or waits, so that every run is timed to its end. */
export const UNATTENDED = {
  risk: { maxDailyLoss: 1, maxDrawdown: 1 },
  approval: { vixSpike: 100, marketGap: 1, largeBuy: 1 },
};
