import { type Enter, type Readings, reconcileAccount } from '../activities/account/reconcile.js';
import { randomId } from '../activities/random-id.js';
import { loadRun } from '../activities/run/journal.js';
import { meetBroker } from '../activities/run/opening.js';
import type { Trader } from '../activities/trader.js';
import { type Account, keepingClose } from '../domain/account/account.js';
import { bookAdoption } from '../domain/account/bookkeeping.js';
import { repriced } from '../domain/account/reconcile.js';
import { isSimulated } from '../domain/config.js';
import { InputError } from '../domain/errors.js';
import { dec } from '../domain/money.js';
import { isOut } from '../domain/orders/states.js';
import type { Unrecorded } from '../domain/orders/unrecorded.js';
import { draftEvent } from '../domain/run/event.js';
import { parseSymbol } from '../domain/symbol.js';
import type { LedgerState } from '../ports/store.js';
import { chooseAccount, type Portfolio, portfolioOf } from './account.js';
import type { Desk } from './desk.js';
import { openErrand } from './errand.js';
import { signatureOf } from './signature.js';

export interface Reconciled extends Portfolio {
  /** The run that holds the record, or null for a paper account that has not traded. */
  runId: string | null;
  /** No symbol is blocked, and no order with a key of Bullpen's waits to be accepted. */
  ok: boolean;
  adopted: string[];
  /** The broker's orders that the ledger lacks, and that nobody has accepted. */
  unrecorded: Unrecorded[];
}

/** Makes the broker's whole shares of a symbol Bullpen's, whether they are more or fewer than the ledger has. */
function adopt(
  trader: Trader,
  account: Account,
  symbol: string,
  state: LedgerState,
  readings: Readings,
  enter: Enter,
): Account {
  const { statement, today, before } = readings;
  const orders = [...before.orders, ...state.orders].filter(({ status }) => isOut(status));
  const ours = account.positions[symbol];
  const moved = before.account?.positions[symbol]?.quantity !== state.account?.positions[symbol]?.quantity;
  if (moved || [...orders, ...account.pending].some((one) => one.symbol === symbol)) {
    throw new InputError(
      `An order for ${symbol} is open, so its shares may yet change. Let it end or settle it first.`,
    );
  }
  const held = statement.positions.find((position) => position.symbol === symbol);
  const price = held?.price ?? ours?.price;
  if (price === undefined)
    throw new InputError(`The account holds no ${symbol}. "bullpen portfolio" lists what it does.`);
  const quantity = held?.quantity ?? 0;
  if (quantity < 0)
    throw new InputError(`The account is short ${symbol}, and Bullpen is long only. Close that at the broker.`);

  const more = Math.floor(quantity) - (ours?.quantity ?? 0);
  const change = {
    key: trader.run.runId,
    symbol,
    side: more > 0 ? ('buy' as const) : ('sell' as const),
    quantity: Math.abs(more),
    value: dec(price).times(Math.abs(more)).toString(),
    fees: '0',
    date: today,
    atMs: trader.nowMs(),
    sector: account.foreign[symbol]?.sector ?? null,
    strategyVersion: trader.run.strategyVersion,
  };
  if (more !== 0) enter('SHARES_ADOPTED', change);
  const kept = trader.broker.simulated ? account : keepingClose(account, today);
  const adopted = more === 0 ? kept : bookAdoption(kept, change);
  const without = <T>({ [symbol]: _, ...others }: Record<string, T>): Record<string, T> => others;
  const { foreign, leftAlone, differences } = adopted;
  const cleared = {
    ...adopted,
    foreign: without(foreign),
    leftAlone: without(leftAlone),
    differences: without(differences),
  };
  // A simulated broker's price is only that of its last fill.
  return trader.broker.simulated ? cleared : repriced(cleared, statement, symbol, today);
}

function accept(account: Account, symbol: string): Account {
  const known = account.unrecorded ?? [];
  if (!known.some((one) => one.symbol === symbol))
    throw new InputError(`The ledger lacks no order for ${symbol}. "bullpen reconcile" lists those that it does.`);
  return { ...account, unrecorded: known.map((one) => (one.symbol === symbol ? { ...one, accepted: true } : one)) };
}

/** The settings that reach the chosen account: the config's for a real broker, else those of its last run. */
async function reach(desk: Desk, runId: string): Promise<Trader | null> {
  const { ports } = desk;
  const settings = desk.settings();
  await desk.joinRedis();
  const errand = { runId, kind: 'reconcile' as const };
  if (!isSimulated(settings.config))
    return openErrand(ports, { ...settings, ...errand, ...(await meetBroker(ports, settings.config)) });
  const account = await chooseAccount(desk);
  if (account === null) return null;
  const { run } = await loadRun(ports, account.lastRunId);
  return openErrand(ports, { ...run, ...errand, path: run.configPath, asOf: account.asOf });
}

/** Compares the account with its broker now, and adopts and accepts the given symbols in a person's name. */
export async function reconcileNow(
  desk: Desk,
  name: string,
  adopting: string[],
  accepting: string[] = [],
): Promise<Reconciled> {
  const { by } = signatureOf(name);
  const trader = await reach(desk, `reconcile-${randomId()}`);
  if (trader === null) {
    if (adopting.length + accepting.length > 0)
      throw new InputError('No account is open, so there is nothing to adopt or accept. Set broker.kind first.');
    return { ...(await portfolioOf(desk, null)), runId: null, ok: true, adopted: [], unrecorded: [] };
  }
  const { run } = trader;
  const symbolsIn = (texts: string[]): string[] => [...new Set(texts.map((text) => parseSymbol(text, run.market)))];
  const [adopted, accepted] = [symbolsIn(adopting), symbolsIn(accepting)];
  const account = await reconcileAccount(trader, (compared, state, readings, enter) => {
    let changed = { ...accepted.reduce(accept, compared), lastRunId: run.runId };
    for (const symbol of adopted) changed = adopt(trader, changed, symbol, state, readings, enter);
    return changed;
  });
  const view = await portfolioOf(desk, account);
  const payload = { by, account: account.id, adopted, accepted, blocked: view.blocked };
  await desk.ports.store.events.append([draftEvent(run, 'desk', 'RECONCILED', payload)]);
  const unrecorded = (account.unrecorded ?? []).filter((one) => !one.accepted);
  const ok = Object.keys(view.blocked).length === 0 && unrecorded.every(({ key }) => key === null);
  return { ...view, runId: run.runId, ok, adopted, unrecorded };
}
