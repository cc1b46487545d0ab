import * as z from 'zod';
import { latest } from '../activities/run/journal.js';
import { type Account, worth } from '../domain/account/account.js';
import { bookOf, type Exposure, worstCase } from '../domain/account/book.js';
import type { Config } from '../domain/config.js';
import { type Decimal, dec, moneySchema, sum } from '../domain/money.js';
import { isFinal } from '../domain/run/checkpoint.js';
import type { RunSummary } from '../domain/run/record.js';
import { chooseAccount, portfolioOf, portfolioSchema } from './account.js';
import type { Desk } from './desk.js';
import { findRun } from './inspect.js';
import { checkReadiness } from './monitoring/readiness.js';

export const overviewSchema = z.strictObject({
  portfolio: portfolioSchema,
  /** As the last run of each day saw it, oldest first. */
  equityCurve: z.array(z.strictObject({ date: z.string(), equity: moneySchema, runId: z.string() })),
  limits: z.array(
    z.strictObject({
      /** Its key under `risk`. */
      name: z.string(),
      unit: z.enum(['fraction', 'count']),
      used: z.number(),
      limit: z.number(),
      /** The symbol or sector that uses the most. */
      subject: z.string().nullable(),
    }),
  ),
  health: z.array(z.strictObject({ name: z.string(), ok: z.boolean(), detail: z.string() })),
});
export type Overview = z.infer<typeof overviewSchema>;

const CURVE_RUNS = 500;

/** A finished run never changes, and reading one is slow. */
const equities = new WeakMap<Desk, Map<string, string | undefined>>();

async function equityIn(desk: Desk, { run, status }: RunSummary): Promise<string | undefined> {
  const known = equities.get(desk) ?? new Map<string, string | undefined>();
  equities.set(desk, known);
  if (known.has(run.runId)) return known.get(run.runId);
  await desk.ports.sleep(0); // The store does not yield, and a kill may be waiting.
  const equity = latest(await findRun(desk, run.runId)).working.book?.equity;
  if (isFinal(status)) known.set(run.runId, equity);
  return equity;
}

async function equityCurve(desk: Desk, account: Account): Promise<Overview['equityCurve']> {
  const points = new Map<string, Overview['equityCurve'][number]>();
  for (const summary of await desk.ports.store.runs.list({ limit: CURVE_RUNS, kinds: ['run', 'order'] })) {
    const { accountId, asOf: date, runId } = summary.run;
    const equity = accountId === account.id && !points.has(date) ? await equityIn(desk, summary) : undefined;
    if (equity !== undefined) points.set(date, { date, equity, runId });
  }
  return [...points.values()].sort((a, b) => a.date.localeCompare(b.date));
}

/** Counted as the risk rules count: as if every open buy had filled. */
async function limitsUsed({ ports }: Desk, { id }: Account, { risk, capital }: Config): Promise<Overview['limits']> {
  const { account, orders } = await ports.store.ledger.read({ accountId: id });
  if (account === null) return [];
  const book = bookOf(account, orders, Number.POSITIVE_INFINITY, capital);
  const held = worstCase(book);
  const share = (entries: Exposure[], whole: Decimal): number =>
    whole.gt(0) ? sum(entries.map(worth)).div(whole).toNumber() : 0;
  const largest = (key: 'symbol' | 'sector'): { used: number; subject: string | null } =>
    [...new Set(held.map((entry) => entry[key]))]
      .map((subject) => ({
        subject,
        used: share(
          held.filter((entry) => entry[key] === subject),
          dec(book.base),
        ),
      }))
      .reduce((most, one) => (one.used > most.used ? one : most), { used: 0, subject: null });
  const uses = [
    { name: 'maxGross', used: share(held, dec(book.equity)) },
    { name: 'maxPosition', ...largest('symbol') },
    { name: 'maxSector', ...largest('sector') },
    { name: 'maxPositions', unit: 'count', used: new Set(held.map(({ symbol }) => symbol)).size },
    { name: 'maxDailyLoss', used: book.dayLoss },
    { name: 'maxDrawdown', used: book.drawdown },
  ] as const;
  return uses.map((use) => ({ unit: 'fraction', subject: null, ...use, limit: risk[use.name] }));
}

const health = async (desk: Desk): Promise<Overview['health']> =>
  Object.entries((await checkReadiness(desk)).parts).map(([name, detail]) => ({ name, ok: detail !== 'down', detail }));

export async function overview(desk: Desk): Promise<Overview> {
  const account = await chooseAccount(desk);
  return {
    portfolio: await portfolioOf(desk, account),
    equityCurve: account === null ? [] : await equityCurve(desk, account),
    limits: account === null ? [] : await limitsUsed(desk, account, desk.settings().config),
    health: await health(desk),
  };
}
