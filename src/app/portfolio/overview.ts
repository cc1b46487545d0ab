import * as z from 'zod';
import type { Config } from '../../domain/config.js';
import { type Decimal, dec, sum } from '../../domain/money.js';
import { type Account, worth } from '../../domain/portfolio/account.js';
import { symbolProfitSchema } from '../../domain/portfolio/profits.js';
import { type Exposure, riskViewOf, worstCase } from '../../domain/portfolio/risk-view.js';
import type { AppContext } from '../context.js';
import { guardingOf } from '../guard/attention.js';
import { checkReadiness } from '../operations/readiness.js';
import { bookingsOf, valuationSchema, valuationsOf } from './history.js';
import { chooseAccount, portfolioOf, portfolioSchema, targetsOf } from './view.js';

export const overviewSchema = z.strictObject({
  portfolio: portfolioSchema,
  /** As the last run of each day saw it, oldest first. */
  equityCurve: z.array(valuationSchema),
  /** The most profitable first, sold ones included. */
  profits: z.array(symbolProfitSchema),
  /** By symbol, the weights that the strategy last gave. Null under `team`. */
  targets: z.record(z.string(), z.number()).nullable(),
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
    equityCurve: account === null ? [] : await valuationsOf(app.ports, account),
    profits: account === null ? [] : (await bookingsOf(app.ports, account)).profits,
    targets: (account && targetsOf(account, await guardingOf(app.ports, account))?.weights) ?? null,
    limits: account === null ? [] : await limitsUsed(app, account, app.settings().config),
    health: await health(app),
  };
}
