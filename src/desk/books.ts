// What the owner tells the books, and asks of them: cash flows, corporate actions and the statement.
import { reconcileAccount } from '../activities/account/reconcile.js';
import { bareSnapshot, syncAccount } from '../activities/account/sync.js';
import { randomId } from '../activities/random-id.js';
import { openErrand } from '../activities/run/errand.js';
import { resolveAsOf } from '../activities/run/opening.js';
import type { Trader } from '../activities/trader.js';
import type { Account } from '../domain/account/account.js';
import { bookOf } from '../domain/account/book.js';
import { ENTRY_TYPES, withNonTrade } from '../domain/account/entries.js';
import { withFlow } from '../domain/account/returns.js';
import { statementLines } from '../domain/account/statement.js';
import { isSimulated } from '../domain/config.js';
import type { CorporateAction } from '../domain/data/actions.js';
import { type Declared, declaredKey } from '../domain/data/declared.js';
import { BullpenError, InputError } from '../domain/errors.js';
import { marketOf } from '../domain/market/index.js';
import type { MarketId } from '../domain/market/types.js';
import { dec, formatMoney, greatest, parseAmount, sum, ZERO } from '../domain/money.js';
import { draftEvent, type EventEnvelope } from '../domain/run/event.js';
import type { Statement } from '../report/statement.js';
import { chooseAccount, type Portfolio, portfolioOf } from './account.js';
import type { Desk } from './desk.js';
import { reach } from './reconcile.js';
import { signatureOf } from './signature.js';

/** Room for the fees of the buys that are on order. */
const FEE_ROOM = 1.005;

/** The market of the chosen account, which need not be the config's when there is no config file. */
export const marketChosen = async (desk: Desk): Promise<MarketId> =>
  (await chooseAccount(desk))?.market ?? desk.settings().config.market;

/** A paper account that has not traded is opened for the command. */
async function reachOrOpen(desk: Desk, runId: string): Promise<Trader> {
  const trader = await reach(desk, runId);
  if (trader !== null) return trader;
  const settings = desk.settings();
  const asOf = await resolveAsOf(desk.ports, settings.config, undefined);
  return openErrand(desk.ports, { ...settings, runId, kind: 'reconcile', asOf });
}

export async function checkTransfer(desk: Desk, text: string): Promise<string> {
  const { config } = desk.settings();
  if (!isSimulated(config)) {
    throw new InputError(
      `Only paper cash can be moved here. Move it at ${config.broker.kind}; the next run or "bullpen reconcile" books it.`,
    );
  }
  return parseAmount(text, 'The amount', marketOf({ market: await marketChosen(desk), closures: [] }));
}

/** Pays cash into the paper account, or takes it out. Neither is a profit or a loss. */
export async function transferCash(desk: Desk, kind: 'deposit' | 'withdraw', text: string): Promise<Portfolio> {
  const wanted = dec(await checkTransfer(desk, text));
  const trader = await reachOrOpen(desk, `${kind}-${randomId()}`);
  const { run, market } = trader;
  const account = await reconcileAccount(trader, (compared, state, _readings, enter) => {
    const { cash, open } = bookOf(compared, state.orders, trader.nowMs(), null);
    const buys = open.filter(({ side }) => side === 'buy').map(({ price, quantity }) => dec(price).times(quantity));
    const free = greatest(ZERO, dec(cash).minus(sum(buys).times(FEE_ROOM))).round(market.cashDecimals, 0);
    if (kind === 'withdraw' && wanted.gt(free)) {
      throw new InputError(
        `Only ${formatMoney(free, market.cashDecimals)} in cash is free. Withdraw less, or sell something first.`,
      );
    }
    const flow = { date: run.asOf, amount: (kind === 'deposit' ? wanted : wanted.neg()).toString() };
    enter('CASH_MOVED', flow);
    const moved = withNonTrade(compared, withFlow(compared, flow, run.config.capital));
    return state.account === null ? { ...moved, asOf: '' } : moved;
  });
  return portfolioOf(desk, account);
}

const family = (action: CorporateAction): string => (action.kind === 'dividend' ? 'cash' : 'shares');

async function bookDeclared(desk: Desk, action: CorporateAction, by: string): Promise<Account | null> {
  const account = await chooseAccount(desk);
  const trader = account?.asOf ? await reach(desk, `declare-${randomId()}`) : null;
  if (account === null || trader === null) return account;
  await desk.ports.store.events.append([draftEvent(trader.run, 'desk', 'ACTION_DECLARED', { by, ...action })]);
  return trader.broker.simulated ? (await syncAccount(trader, bareSnapshot(trader))).account : reconcileAccount(trader);
}

export interface Declaration {
  action: CorporateAction;
  /** Whether it has changed the chosen account. Otherwise runs and backtests apply it from its date. */
  booked: boolean;
}

/** Records an action for every account and backtest of its market, in place of what was declared for that day. */
export async function declareAction(desk: Desk, action: CorporateAction, name: string): Promise<Declaration> {
  const { by } = signatureOf(name);
  const { symbol, date } = action;
  const isSameDay = (one: { symbol: string; date: string }): boolean => one.symbol === symbol && one.date === date;
  const before = await chooseAccount(desk);
  const key = declaredKey(await marketChosen(desk));
  await desk.ports.store.documents.transact(async (documents) => {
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
  const after = await bookDeclared(desk, action, by);
  const state = (account: Account | null): string =>
    JSON.stringify([account?.actions, account?.jumps, account?.receivables]);
  return { action, booked: state(before) !== state(after) };
}

const NOT_TAX_ADVICE =
  "This is not tax advice. It covers only this account's shares in Bullpen's care, and flags a wash sale by the US " +
  "rule without moving the loss. Your broker's forms count.";

export async function statement(desk: Desk, year?: number): Promise<Statement> {
  const account = await chooseAccount(desk);
  if (account === null) throw new InputError('No account is open yet. Start one with "bullpen run".');
  const events: EventEnvelope[] = [];
  const isEntry = new Set<string>(ENTRY_TYPES);
  const { fault } = await desk.ports.store.events.verify((event) => {
    if (isEntry.has(event.event_type) && event.payload.account === account.id) events.push(event);
  });
  if (fault !== null)
    throw new BullpenError('store_damaged', `The log cannot give a statement: ${fault}. Run "bullpen audit".`);
  const { currency, cashDecimals } = marketOf({ market: account.market, closures: [] });
  const lines = statementLines(account.id, events, cashDecimals, year);
  return { account: account.id, currency, year: year ?? null, ...lines, notice: NOT_TAX_ADVICE };
}
