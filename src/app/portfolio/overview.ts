import * as z from 'zod';
import type { Config } from '../../domain/config.js';
import { type Decimal, dec, moneySchema, sum } from '../../domain/money.js';
import { type Account, worth } from '../../domain/portfolio/account.js';
import { type Exposure, riskViewOf, worstCase } from '../../domain/portfolio/risk-view.js';
import { isFinal } from '../../domain/runs/checkpoint.js';
import type { RunSummary } from '../../domain/runs/record.js';
import type { AppContext } from '../context.js';
import { checkReadiness } from '../operations/readiness.js';
import { findRun } from '../runs/inspect.js';
import { latest } from '../runs/journal.js';
import { chooseAccount, portfolioOf, portfolioSchema } from './view.js';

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
const equities = new WeakMap<AppContext, Map<string, string | undefined>>();

async function equityIn(app: AppContext, { run, status }: RunSummary): Promise<string | undefined> {
  const known = equities.get(app) ?? new Map<string, string | undefined>();
  equities.set(app, known);
  if (known.has(run.runId)) return known.get(run.runId);
  await app.ports.sleep(0); // The store does not yield, and a kill may be waiting.
  const equity = latest(await findRun(app, run.runId)).working.book?.equity;
  if (isFinal(status)) known.set(run.runId, equity);
  return equity;
}

async function equityCurve(app: AppContext, account: Account): Promise<Overview['equityCurve']> {
  const points = new Map<string, Overview['equityCurve'][number]>();
  for (const summary of await app.ports.store.runs.list({ limit: CURVE_RUNS, kinds: ['run', 'order'] })) {
    const { accountId, asOf: date, runId } = summary.run;
    const equity = accountId === account.id && !points.has(date) ? await equityIn(app, summary) : undefined;
    if (equity !== undefined) points.set(date, { date, equity, runId });
  }
  return [...points.values()].sort((a, b) => a.date.localeCompare(b.date));
}

/** Counted as the risk rules count: as if every open buy had filled. */
async function limitsUsed(
  { ports }: AppContext,
  { id }: Account,
  { risk, capital }: Config,
): Promise<Overview['limits']> {
  const { account, orders } = await ports.store.ledger.read({ accountId: id });
  if (account === null) return [];
  const book = riskViewOf(account, orders, Number.POSITIVE_INFINITY, capital);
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

const health = async (app: AppContext): Promise<Overview['health']> =>
  Object.entries((await checkReadiness(app)).parts).map(([name, detail]) => ({ name, ok: detail !== 'down', detail }));

export async function overview(app: AppContext): Promise<Overview> {
  const account = await chooseAccount(app);
  return {
    portfolio: await portfolioOf(app, account),
    equityCurve: account === null ? [] : await equityCurve(app, account),
    limits: account === null ? [] : await limitsUsed(app, account, app.settings().config),
    health: await health(app),
  };
}
