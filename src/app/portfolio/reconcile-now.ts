import { isSimulated } from '../../domain/config.js';
import type { Instrument } from '../../domain/data/types.js';
import { InputError } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { dec, exactShares, greatest, roundedDown, shareDecimals, ZERO } from '../../domain/money.js';
import { isInFlight } from '../../domain/orders/states.js';
import type { Unrecorded } from '../../domain/orders/unrecorded.js';
import { type Account, keepingClose } from '../../domain/portfolio/account.js';
import { exitDue } from '../../domain/portfolio/alerts.js';
import { bookAdoption } from '../../domain/portfolio/bookkeeping.js';
import { partOf, sharesAtBroker, without, withPosition } from '../../domain/portfolio/books.js';
import { repriced } from '../../domain/portfolio/reconcile.js';
import { afterFlow, restated } from '../../domain/portfolio/returns.js';
import { riskViewOf } from '../../domain/portfolio/risk-view.js';
import { answerCash, type CashAnswer } from '../../domain/portfolio/unexplained-cash.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { LedgerState } from '../../ports/store.js';
import type { AppContext } from '../context.js';
import { placeStops } from '../guard/guard.js';
import { randomId } from '../random-id.js';
import type { RunContext } from '../runs/context.js';
import { loadRun } from '../runs/journal.js';
import { openMaintenanceRun } from '../runs/maintenance-run.js';
import { meetBroker } from '../runs/opening.js';
import { signatureOf } from '../signature.js';
import { type Enter, type Readings, reconcileAccount, withEntries } from './reconcile.js';
import { chooseAccount, type Portfolio, portfolioOf } from './view.js';

export interface Reconciled extends Portfolio {
  /** The run that holds the record, or null for a paper account that has not traded. */
  runId: string | null;
  /** No symbol is blocked, and no order with a key of Bullpen's waits to be accepted. */
  ok: boolean;
  adopted: string[];
  /** What the exit rules would sell of adopted shares. Nothing is sold until a person agrees. */
  wouldSell: { symbol: string; quantity: number; rule: string; message: string }[];
  /** The broker's orders that the ledger lacks, and that nobody has accepted. */
  unrecorded: Unrecorded[];
}

/** Makes the broker's whole shares of a symbol Bullpen's, whether they are more or fewer than the ledger has. */
function adopt(
  ctx: RunContext,
  account: Account,
  { symbol, sector, type }: Omit<Instrument, 'name'>,
  state: LedgerState,
  readings: Readings,
  enter: Enter,
): Account {
  const { statement, today, before } = readings;
  const orders = [...before.orders, ...state.orders].filter(
    ({ status, purpose }) => isInFlight(status) && purpose !== 'stop',
  );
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

  const more = exactShares(roundedDown(quantity, shareDecimals(ctx.run.config)) - sharesAtBroker(ours));
  // The broker's cost is for all the shares, ours among them.
  const theirs = held?.cost === undefined ? ZERO : greatest(ZERO, dec(held.cost).minus(ours?.cost ?? 0));
  const cost = more > 0 &&
    theirs.gt(0) && { cost: partOf(theirs.toString(), more, quantity - sharesAtBroker(ours)).toString() };
  const change = {
    key: ctx.run.runId,
    symbol,
    side: more > 0 ? ('buy' as const) : ('sell' as const),
    quantity: Math.abs(more),
    value: dec(price).times(Math.abs(more)).toString(),
    fees: '0',
    date: today,
    atMs: ctx.nowMs(),
    sector: sector ?? account.foreign[symbol]?.sector ?? null,
    ...(type && { type }),
    ...cost,
    strategyVersion: ctx.run.strategyVersion,
  };
  if (more !== 0) enter('SHARES_ADOPTED', change);
  const kept = ctx.broker.simulated ? account : keepingClose(account, today);
  const adopted = more === 0 ? kept : bookAdoption(kept, change);
  const cleared = afterFlow(
    kept,
    {
      ...adopted,
      foreign: without(adopted.foreign, symbol),
      leftAlone: without(adopted.leftAlone, symbol),
      differences: without(adopted.differences, symbol),
    },
    ctx.run.config.capital,
  );
  // A simulated broker's price is only that of its last fill.
  const priced = ctx.broker.simulated ? cleared : repriced(cleared, statement, symbol, today);
  const position = priced.positions[symbol];
  if (more <= 0 || position === undefined) return priced;
  const exitsHeld = exitsDue(ctx, priced).some((exit) => exit.symbol === symbol);
  return withPosition(priced, symbol, { ...position, adopted: true, ...(exitsHeld && { exitsHeld }) });
}

function exitsDue(ctx: RunContext, account: Account): Reconciled['wouldSell'] {
  const { run } = ctx;
  const { base } = riskViewOf(account, [], ctx.nowMs(), run.config.capital);
  return Object.entries(account.positions).flatMap(([symbol, position]) => {
    const [rule, message, target] = exitDue(position, base, run.config) ?? [];
    return rule && message ? [{ symbol, quantity: position.quantity - (target ?? 0), rule, message }] : [];
  });
}

function agree(account: Account, symbol: string): Account {
  const { adopted: _adopted, exitsHeld: _exitsHeld, ...position } = account.positions[symbol] ?? failUnheld(symbol);
  return withPosition(account, symbol, position);
}

function failUnheld(symbol: string): never {
  throw new InputError(`Bullpen does not manage ${symbol}. Hand it over with --adopt ${symbol} first.`);
}

/** The sector cap must see adopted shares at once. Data that cannot be read leaves that to the next run. */
async function instrumentsOf({ ports, run }: RunContext, symbols: string[]): Promise<Omit<Instrument, 'name'>[]> {
  const catalog =
    symbols.length === 0
      ? null
      : await ports
          .sourceFor(run.config)
          .catalog()
          .catch(() => null);
  return symbols.map((symbol) => catalog?.universe.find((one) => one.symbol === symbol) ?? { symbol, sector: null });
}

function accept(account: Account, symbol: string): Account {
  const known = account.unrecorded ?? [];
  if (!known.some((one) => one.symbol === symbol))
    throw new InputError(`The ledger lacks no order for ${symbol}. "bullpen reconcile" lists those that it does.`);
  return { ...account, unrecorded: known.map((one) => (one.symbol === symbol ? { ...one, accepted: true } : one)) };
}

/** The settings that reach the chosen account: the config's for a real broker, else those of its last run. */
export async function reach(app: AppContext, runId: string): Promise<RunContext | null> {
  const { ports } = app;
  const settings = app.settings();
  await app.joinRedis();
  const maintenance = { runId, kind: 'reconcile' as const };
  if (!isSimulated(settings.config))
    return openMaintenanceRun(ports, { ...settings, ...maintenance, ...(await meetBroker(ports, settings.config)) });
  const account = await chooseAccount(app);
  if (account === null) return null;
  const { run } = await loadRun(ports, account.lastRunId);
  return openMaintenanceRun(ports, { ...run, ...maintenance, path: run.configPath, asOf: account.asOf || run.asOf });
}

/** What a person asks of a comparison: the symbols to adopt, accept or agree to, and what unexplained cash was. */
export interface Settling {
  adopt?: string[];
  accept?: string[];
  agree?: string[];
  cash?: CashAnswer;
}

/** Compares the account with its broker now, and settles what is asked in a person's name. */
export async function reconcileNow(app: AppContext, name: string, asked: Settling = {}): Promise<Reconciled> {
  const { by } = signatureOf(name);
  const ctx = await reach(app, `reconcile-${randomId()}`);
  if (ctx === null) {
    if (asked.cash || [asked.adopt, asked.accept, asked.agree].some((symbols) => symbols?.length))
      throw new InputError(
        'No account is open, so there is nothing to adopt, accept or correct. Set broker.kind first.',
      );
    return { ...(await portfolioOf(app, null)), runId: null, ok: true, adopted: [], wouldSell: [], unrecorded: [] };
  }
  const { run } = ctx;
  const symbolsIn = (texts: string[] = []): string[] => [
    ...new Set(texts.map((text) => parseSymbol(text, run.market))),
  ];
  const [adopted, accepted, agreed] = [symbolsIn(asked.adopt), symbolsIn(asked.accept), symbolsIn(asked.agree)];
  const instruments = await instrumentsOf(ctx, adopted);
  const account = await reconcileAccount(ctx, (compared, state, readings, enter) => {
    let changed = { ...accepted.reduce(accept, compared), lastRunId: run.runId };
    for (const instrument of instruments) changed = adopt(ctx, changed, instrument, state, readings, enter);
    if (asked.cash) {
      const { entries, guesses } = answerCash(changed, asked.cash, ctx.market.cashDecimals);
      changed = restated(changed, withEntries(ctx, { ...changed, guesses }, entries, enter), asked.cash.date);
    }
    return agreed.reduce(agree, changed);
  });
  if (!ctx.broker.simulated) await placeStops(app.ports, account.id);
  const view = await portfolioOf(app, account);
  const payload = { by, account: account.id, adopted, accepted, agreed, cash: asked.cash, blocked: view.blocked };
  await app.ports.store.events.append([draftEvent(run, 'desk', 'RECONCILED', payload)]);
  const unrecorded = (account.unrecorded ?? []).filter((one) => !one.accepted);
  const ok = Object.keys(view.blocked).length === 0 && unrecorded.every(({ key }) => key === null);
  const wouldSell = exitsDue(ctx, account).filter(({ symbol }) => account.positions[symbol]?.exitsHeld);
  return { ...view, runId: run.runId, ok, adopted, wouldSell, unrecorded };
}
