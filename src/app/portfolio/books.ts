// What the owner tells the books, and asks of them: cash flows, corporate actions and the statement.

import { isSimulated } from '../../domain/config.js';
import { type CorporateAction, type Declared, declaredKey } from '../../domain/data/actions.js';
import { BullpenError, InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import type { MarketId } from '../../domain/markets/types.js';
import { dec, formatMoney, greatest, parseAmount, sum, ZERO } from '../../domain/money.js';
import { type Account, receivableCash } from '../../domain/portfolio/account.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import type { Books } from '../../domain/portfolio/books.js';
import { ENTRY_TYPES, replayEntry, withNonTrade } from '../../domain/portfolio/entries.js';
import { riskViewOf } from '../../domain/portfolio/risk-view.js';
import { statementLines } from '../../domain/portfolio/statement.js';
import { draftEvent, type EventEnvelope } from '../../domain/runs/event.js';
import type { Statement } from '../../report/statement.js';
import type { AppContext } from '../context.js';
import { randomId } from '../random-id.js';
import type { RunContext } from '../runs/context.js';
import { openMaintenanceRun } from '../runs/maintenance-run.js';
import { resolveAsOf } from '../runs/opening.js';
import { signatureOf } from '../signature.js';
import { reconcileAccount, withEntries } from './reconcile.js';
import { reach } from './reconcile-now.js';
import { bareSnapshot, syncAccount } from './sync.js';
import { chooseAccount, type Portfolio, portfolioOf } from './view.js';

/** Room for the fees of the buys that are on order. */
const FEE_ROOM = 1.005;

/** The market of the chosen account, which need not be the config's when there is no config file. */
export const marketChosen = async (app: AppContext): Promise<MarketId> =>
  (await chooseAccount(app))?.market ?? app.settings().config.market;

/** A paper account that has not traded is opened for the command. */
async function reachOrOpen(app: AppContext, runId: string): Promise<RunContext> {
  const ctx = await reach(app, runId);
  if (ctx !== null) return ctx;
  const settings = app.settings();
  const asOf = await resolveAsOf(app.ports, settings.config, undefined);
  return openMaintenanceRun(app.ports, { ...settings, runId, kind: 'reconcile', asOf });
}

export async function checkTransfer(app: AppContext, text: string): Promise<string> {
  const { config } = app.settings();
  if (!isSimulated(config)) {
    throw new InputError(
      `Only paper cash can be moved here. Move it at ${config.broker.kind}; the next run or "bullpen reconcile" books it.`,
    );
  }
  return parseAmount(text, 'The amount', marketOf({ market: await marketChosen(app), closures: [] }));
}

/** Pays cash into the paper account, or takes it out. Neither is a profit or a loss. */
export async function transferCash(app: AppContext, kind: 'deposit' | 'withdraw', text: string): Promise<Portfolio> {
  const wanted = dec(await checkTransfer(app, text));
  const ctx = await reachOrOpen(app, `${kind}-${randomId()}`);
  const { run, market } = ctx;
  const account = await reconcileAccount(ctx, (compared, state, _readings, enter) => {
    const { cash, open } = riskViewOf(compared, state.orders, ctx.nowMs(), null);
    const buys = open.filter(({ side }) => side === 'buy').map(({ price, quantity }) => dec(price).times(quantity));
    const free = greatest(ZERO, dec(cash).minus(sum(buys).times(FEE_ROOM))).round(market.cashDecimals, 0);
    if (kind === 'withdraw' && wanted.gt(free)) {
      throw new InputError(
        `Only ${formatMoney(free, market.cashDecimals)} in cash is free. Withdraw less, or sell something first.`,
      );
    }
    const flow = { date: run.asOf, amount: (kind === 'deposit' ? wanted : wanted.neg()).toString() };
    const moved = withNonTrade(compared, withEntries(ctx, compared, [{ type: 'CASH_MOVED', payload: flow }], enter));
    return state.account === null ? { ...moved, asOf: '' } : moved;
  });
  return portfolioOf(app, account);
}

const family = (action: CorporateAction): string => (action.kind === 'dividend' ? 'cash' : 'shares');

async function bookDeclared(app: AppContext, action: CorporateAction, by: string): Promise<Account | null> {
  const account = await chooseAccount(app);
  const ctx = account?.asOf ? await reach(app, `declare-${randomId()}`) : null;
  if (account === null || ctx === null) return account;
  await app.ports.store.events.append([draftEvent(ctx.run, 'desk', 'ACTION_DECLARED', { by, ...action })]);
  return ctx.broker.simulated ? (await syncAccount(ctx, bareSnapshot(ctx))).account : reconcileAccount(ctx);
}

export interface Declaration {
  action: CorporateAction;
  /** Whether it has changed the chosen account. Otherwise runs and backtests apply it from its date. */
  booked: boolean;
}

/** Records an action for every account and backtest of its market, in place of what was declared for that day. */
export async function declareAction(app: AppContext, action: CorporateAction, name: string): Promise<Declaration> {
  const { by } = signatureOf(name);
  const { symbol, date } = action;
  const isSameDay = (one: { symbol: string; date: string }): boolean => one.symbol === symbol && one.date === date;
  const before = await chooseAccount(app);
  const key = declaredKey(await marketChosen(app));
  await app.ports.store.documents.transact(async (documents) => {
    const { actions = [] } = (await documents.get<Declared>(key)) ?? {};
    const replaced = actions.find((one) => isSameDay(one) && family(one) === family(action));
    const isBooked = before?.actions.some((one) => isSameDay(one) && one.kind === replaced?.kind);
    if (isBooked && JSON.stringify(replaced) !== JSON.stringify(action)) {
      throw new InputError(
        `The ${replaced?.kind} that was declared for ${symbol} on ${date} is booked, and cannot be changed. ` +
          'Declare the difference for the next day.',
      );
    }
    await documents.set(key, { actions: [...actions.filter((one) => one !== replaced), action] });
  });
  const after = await bookDeclared(app, action, by);
  const state = (account: Account | null): string =>
    JSON.stringify([account?.actions, account?.jumps, account?.receivables]);
  return { action, booked: state(before) !== state(after) };
}

const NOT_TAX_ADVICE =
  "This is not tax advice. It covers only this account's shares in Bullpen's care, and flags a wash sale by the US " +
  "rule without moving the loss. Your broker's forms count.";

export async function statement(app: AppContext, year?: number): Promise<Statement> {
  const account = await chooseAccount(app);
  if (account === null) throw new InputError('No account is open yet. Start one with "bullpen run".');
  const events: EventEnvelope[] = [];
  const isEntry = new Set<string>(ENTRY_TYPES);
  const { fault } = await app.ports.store.events.verify((event) => {
    if (isEntry.has(event.event_type) && event.payload.account === account.id) events.push(event);
  });
  if (fault !== null)
    throw new BullpenError('store_damaged', `The log cannot give a statement: ${fault}. Run "bullpen audit".`);
  const { currency, cashDecimals } = marketOf({ market: account.market, closures: [] });
  const lines = statementLines(account.id, events, cashDecimals, year);
  return { account: account.id, currency, year: year ?? null, ...lines, notice: NOT_TAX_ADVICE };
}

export interface Audit {
  ok: boolean;
  events: number;
  /** Keep this elsewhere: whoever can rewrite the whole store can rewrite the chain, but not a hash you hold. */
  head: string;
  accounts: number;
  faults: string[];
}

function figures(books: Books): Record<string, string> {
  const { cash, realised, income, positions } = books;
  const held = Object.entries(positions).map(([symbol, { quantity, cost }]) => [
    symbol,
    `${quantity} costing ${dec(cost)}`,
  ]);
  const sums = { cash, 'realised profit': realised, income, receivables: receivableCash(books) };
  return Object.fromEntries([...Object.entries(sums).map(([name, amount]) => [name, dec(amount).toString()]), ...held]);
}

function differences(id: string, account: Account | undefined, rebuilt: Books | undefined): string[] {
  const ledger = account ? figures(settle(account, Number.POSITIVE_INFINITY)) : {};
  const log = rebuilt ? figures(rebuilt) : {};
  return Object.keys({ ...ledger, ...log })
    .filter((name) => ledger[name] !== log[name])
    .map((name) => `${id}: the ledger has ${name} ${ledger[name] ?? 'none'} and the log ${log[name] ?? 'none'}`);
}

/** Checks the hash chain, and rebuilds every account from the log alone to compare it with the ledger. */
export async function audit({ ports }: AppContext): Promise<Audit> {
  const rebuilt = new Map<string, Books>();
  const { events, head, fault, accounts } = await ports.store.events.verify((event) => replayEntry(rebuilt, event));
  const stored = new Map(accounts.map((account) => [account.id, account]));
  const ids = [...new Set([...stored.keys(), ...rebuilt.keys()])];
  const faults = fault === null ? ids.flatMap((id) => differences(id, stored.get(id), rebuilt.get(id))) : [fault];
  return { ok: faults.length === 0, events, head, accounts: ids.length, faults };
}
