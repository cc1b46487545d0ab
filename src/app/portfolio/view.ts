import * as z from 'zod';
import { isSimulated, marketSchema, openingCash } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec, type Money, moneySchema } from '../../domain/money.js';
import { sideSchema } from '../../domain/orders/order.js';
import {
  type Account,
  accountFor,
  atLivePrices,
  equityOf,
  newAccount,
  ownEquityOf,
  receivableCash,
  unrealisedOf,
  worth,
} from '../../domain/portfolio/account.js';
import { attentionSchema, type Guarding, stopViewOf, stopViewSchema } from '../../domain/portfolio/attention.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import { sharesAtBroker } from '../../domain/portfolio/books.js';
import { moneyWeightedReturn, totalReturnOf } from '../../domain/portfolio/returns.js';
import { blocksOf } from '../../domain/portfolio/risk-view.js';
import { isIntraday } from '../../domain/portfolio/stops.js';
import { reasonSchema } from '../../domain/risk/verdict.js';
import { type OrderView, orderView, orderViewSchema } from '../../domain/runs/view.js';
import { weightsStrategyOf } from '../../domain/strategies/config.js';
import { isShadowProject, type Targets } from '../../domain/strategies/release.js';
import { nextRebalance, periodOf } from '../../domain/strategies/weights.js';
import type { AppContext } from '../context.js';
import { attentionFor, guardingOf } from '../guard/attention.js';

/** The account that the config or `--data` names. With neither, the one that was used last. */
export async function chooseAccount(app: AppContext): Promise<Account | null> {
  const { config } = app.settings();
  const { data, source, market } = app.selection;
  const accounts = (await app.ports.store.ledger.accounts()).filter(
    ({ project }) => project === config.project || !isShadowProject(project),
  );
  const named = accountFor(config, accounts) ?? null;
  if ((data ?? source) !== undefined || !isSimulated(config)) return named;
  if (app.hasConfigFile() && (named !== null || config.data.source !== 'sample')) return named;
  const fits = (account: Account): boolean =>
    (market === undefined || account.market === config.market) &&
    (!app.hasConfigFile() || account.project === config.project);
  return accounts.find(fits) ?? null;
}

function stopsNotice(account: Account, guarding: Guarding | null): string {
  if (guarding === null) return 'Each holding gets its stop after the close of the day on which it is bought.';
  const { stopLoss, trailingStop } = guarding.config.exits;
  if (stopLoss === null && trailingStop === null) return 'No stop is set. exits.stopLoss sets one.';
  if (!isIntraday(account, guarding.config)) return 'Stops are checked at each close. None rests at the broker.';
  if (guarding.onPaper) return "A stop that is set after a close fills on the next day's bar.";
  return guarding.restsStops
    ? 'Stops rest at the broker, and hold while Bullpen is off.'
    : 'No stop can rest at this broker. The guard checks them while "bullpen up" runs.';
}

export const portfolioSchema = z.strictObject({
  account: z.string(),
  market: marketSchema,
  currency: z.string(),
  invented: z.boolean(),
  /** The last day traded; null before the first run. */
  asOf: z.string().nullable(),
  cash: moneySchema,
  equity: moneySchema,
  realisedPnl: moneySchema,
  unrealisedPnl: moneySchema,
  /** Dividends and interest, less the taxes and fees that belong to no order. */
  income: moneySchema,
  /** Cash that corporate actions still owe. It is in `equity`, and not in `cash`. */
  receivable: moneySchema,
  /** Time-weighted, since the account opened. */
  totalReturn: z.number(),
  /** A yearly rate; null until time has passed. */
  moneyWeightedReturn: z.number().nullable(),
  benchmark: z.string().nullable(),
  benchmarkReturn: z.number().nullable(),
  positions: z.array(
    z.strictObject({
      symbol: z.string(),
      quantity: z.number(),
      /** Shares that a corporate action still owes, or will take away. They are in `value`, and not in `quantity`. */
      receivable: z.number(),
      /** False for shares that Bullpen did not buy, and never sells. */
      managed: z.boolean(),
      averageCost: moneySchema.nullable(),
      price: moneySchema,
      priceDate: z.string().nullable(),
      value: moneySchema,
      unrealisedPnl: moneySchema.nullable(),
      sector: z.string().nullable(),
      stop: stopViewSchema.nullable(),
      /** Null under `team`, and for shares that Bullpen did not buy. */
      targetWeight: z.number().nullable(),
    }),
  ),
  /** A resting stop is given with its position instead. */
  openOrders: z.array(orderViewSchema),
  /** Open orders that Bullpen did not place, as of the last comparison with the broker. */
  otherOrders: z.array(
    z.strictObject({ symbol: z.string(), side: sideSchema, quantity: z.number(), price: moneySchema }),
  ),
  blocked: z.record(z.string(), z.string()),
  halt: reasonSchema.nullable(),
  killed: z.boolean(),
  attention: z.array(attentionSchema),
  /** The close on which the strategy next decides; null under `team`. */
  nextRebalance: z.string().nullable(),
  notice: z.string(),
});
export type Portfolio = z.infer<typeof portfolioSchema>;

export const targetsOf = ({ targets }: Account, guarding: Guarding | null): Targets | undefined =>
  guarding && weightsStrategyOf(guarding.config) ? targets?.stable : undefined;

function positionsOf(
  account: Account,
  guarding: Guarding | null,
  cash: (amount: ReturnType<typeof dec>) => Money,
): Portfolio['positions'] {
  const { positions, foreign } = account;
  const weights = targetsOf(account, guarding)?.weights;
  const own = Object.entries(positions).map(([symbol, position]) => {
    const { quantity, price, priceDate, sector, cost } = position;
    const averageCost = dec(cost).div(quantity).round(4).toString();
    const [value, unrealisedPnl] = [cash(worth(position)), cash(worth(position).minus(cost))];
    const shares = { quantity: sharesAtBroker(position), receivable: position.undelivered ?? 0 };
    return {
      symbol,
      ...shares,
      managed: true,
      averageCost,
      price,
      priceDate,
      value,
      unrealisedPnl,
      sector,
      stop: guarding && stopViewOf(account, symbol, guarding),
      targetWeight: weights ? (weights[symbol] ?? 0) : null,
    };
  });
  const unknown = {
    stop: null,
    targetWeight: null,
    receivable: 0,
    averageCost: null,
    priceDate: null,
    unrealisedPnl: null,
  };
  const others = Object.entries(foreign).map(([symbol, { type: _type, ...held }]) => {
    return { symbol, ...held, ...unknown, managed: false, value: cash(worth(held)) };
  });
  return [...own, ...others].sort((a, b) => a.symbol.localeCompare(b.symbol));
}

/** The account with every known fill in it, also those at an open that its next run will be the first to see. */
export async function portfolioOf(app: AppContext, stored: Account | null): Promise<Portfolio> {
  const { config } = app.settings();
  const { ledger, kill } = app.ports.store;
  if (stored === null && !isSimulated(config)) {
    throw new InputError(`Bullpen has not read this ${config.broker.kind} account yet. Run "bullpen reconcile".`);
  }
  const account = settle(
    atLivePrices(stored ?? newAccount(config, '', dec(openingCash(config)).toString())),
    Number.POSITIVE_INFINITY,
  );
  const { currency, cashDecimals } = marketOf({ market: account.market, closures: [] });
  const cash = (amount: ReturnType<typeof dec>): Money => amount.toFixed(cashDecimals);
  const open = await ledger.orders({ accountId: account.id, unended: true });
  const flows = account.flows.map(({ date, amount }) => ({ date, amount: Number(amount) }));
  const end = {
    date: [account.asOf, ...flows.map(({ date }) => date)].sort().at(-1) ?? '',
    amount: ownEquityOf(account).toNumber(),
  };
  const guarding = await guardingOf(app.ports, account);
  const killed = (await kill.get()) !== null;
  return {
    account: account.id,
    market: account.market,
    currency,
    invented: account.invented,
    asOf: stored?.asOf || null,
    cash: cash(dec(account.cash)),
    equity: cash(equityOf(account)),
    realisedPnl: cash(dec(account.realised)),
    unrealisedPnl: cash(unrealisedOf(account)),
    income: cash(dec(account.income)),
    receivable: cash(receivableCash(account)),
    totalReturn: totalReturnOf(account),
    moneyWeightedReturn: account.asOf === '' ? null : moneyWeightedReturn(flows, end),
    benchmark: account.benchmark?.symbol ?? null,
    benchmarkReturn: account.benchmark && account.benchmark.latest - 1,
    positions: positionsOf(account, guarding, cash),
    openOrders: open.filter(({ purpose, needsPerson }) => purpose !== 'stop' || needsPerson).map(orderView),
    otherOrders: account.foreignOrders.map(({ sector: _, ...order }) => order),
    blocked: blocksOf(account, open).blocked,
    halt: account.halt,
    killed,
    attention: await attentionFor(app.ports, account),
    nextRebalance:
      guarding && targetsOf(account, guarding)
        ? nextRebalance(guarding.market.calendar, account.asOf, periodOf(guarding.config.strategy))
        : null,
    notice: stopsNotice(account, guarding),
  };
}

export const portfolio = async (app: AppContext): Promise<Portfolio> => portfolioOf(app, await chooseAccount(app));

export async function listOrders(
  app: AppContext,
  filter: { open?: boolean; limit?: number },
): Promise<{ account: Account | null; orders: OrderView[] }> {
  const account = await chooseAccount(app);
  const found =
    account &&
    (await app.ports.store.ledger.orders({ accountId: account.id, unended: filter.open, limit: filter.limit }));
  return { account, orders: (found ?? []).map(orderView) };
}
