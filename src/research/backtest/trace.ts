import { STRATEGY_FAILED } from '../../app/strategies/rebalance.js';
import type { Backtest } from '../../domain/backtest.js';
import type { IsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { dec, type Money, sum } from '../../domain/money.js';
import { averagePrice, type Order } from '../../domain/orders/order.js';
import { type Account, equityOf, worth } from '../../domain/portfolio/account.js';
import type { BookRecord } from '../../domain/portfolio/books.js';
import { questionOf } from '../../domain/portfolio/price-history.js';
import type { Reason } from '../../domain/risk/verdict.js';
import type { PipelineState } from '../../domain/runs/state.js';

/** What a pass of the pipeline over history leaves for the statistics. */
export interface Trace {
  /** Every trading day, valued at its close. The first is all cash. `invested` is the worth of the holdings. */
  days: { date: IsoDate; equity: Money; cash: Money; invested: Money; deposit?: Money }[];
  /** As it stands at the last close. */
  account: Account;
  /** Its sales by lot, its income and its deposits. */
  records: BookRecord[];
  orders: Order[];
  trades: Backtest['trades'];
  rebalances: Backtest['rebalances'];
  allocation: Backtest['allocation'];
  /** By rule, the orders that it cut, and the largest share that it took off one. */
  limits: Record<string, { times: number; deepest: number }>;
  /** Every view that was not an abstention. `day` is an index into `days`. */
  views: { day: number; agent: string; symbol: string; signal: number }[];
  counts: Backtest['counts'];
}

/** Gathers a trace, a day at a time. */
export class Tracer {
  readonly days: Trace['days'] = [];
  readonly counts = { approvalsAsked: 0, halts: 0, badDataDays: 0, abstentions: 0 };
  firstFault: string | undefined;
  private readonly lists: Pick<Trace, 'records' | 'rebalances' | 'allocation' | 'limits' | 'views'> = {
    records: [],
    rebalances: [],
    allocation: [],
    limits: {},
    views: [],
  };
  /** Why each order was made, by its day and symbol. */
  private readonly reasons = new Map<string, Reason | undefined>();
  private isHalted = false;
  private haltedOn: IsoDate | undefined;

  constructor(private readonly dates: IsoDate[]) {}

  addDay(state: PipelineState, account: Account, deposit: Money | undefined, halts: 'resume' | 'stay'): void {
    const { asOf: date } = state;
    this.tally(state);
    for (const [symbol, jump] of Object.entries(account.jumps)) {
      // The next open may yet undo it.
      if (jump.split !== null && (jump.date < date || date === this.dates.at(-1)))
        throw new InputError(`The backtest cannot go on: ${questionOf(symbol, jump)}.`);
    }
    const faulty = this.days.at(-1);
    if (faulty !== undefined && faulty.date === account.undone?.date) {
      faulty.invested = dec(faulty.invested).plus(account.undone.equity).minus(faulty.equity).toString();
      faulty.equity = account.undone.equity;
    }
    const invested = sum(Object.values(account.positions).map(worth)).round(6).toString();
    const equity = equityOf(account).round(6).toString();
    this.days.push({ date, ...(deposit && { deposit }), equity, cash: account.cash, invested });

    // A halt that a faulty close brought about is none.
    if (this.haltedOn !== undefined && this.haltedOn === account.undone?.date)
      [this.counts.halts, this.haltedOn] = [this.counts.halts - 1, undefined];
    if (account.halt !== null && !this.isHalted) [this.counts.halts, this.haltedOn] = [this.counts.halts + 1, date];
    this.isHalted = account.halt !== null && halts === 'stay';

    if (this.dates[this.days.length]?.slice(0, 7) === date.slice(0, 7)) return;
    const weights = Object.entries(account.positions).map(([symbol, { price, quantity }]) => [
      symbol,
      Number(((Number(price) * quantity) / Number(equity)).toFixed(4)),
    ]);
    this.lists.allocation.push({ date, weights: Object.fromEntries(weights) });
  }

  addQuietDays(quiet: { invested: number; equity: number }[], { cash }: Account): void {
    for (const { invested, equity } of quiet)
      this.days.push({ date: this.dates[this.days.length] ?? '', equity: `${equity}`, cash, invested: `${invested}` });
  }

  /** Moves the account's records here, since each booking copies those that it has. */
  takeRecords(account: Account): Account {
    if (!account.records?.length) return account;
    this.lists.records.push(...account.records);
    return { ...account, records: [] };
  }

  finish(last: Account, orders: Order[]): Trace {
    const account = this.takeRecords(last);
    const trades = orders.flatMap((order) => {
      const { session: date, symbol, side, filledQuantity: quantity, fees, purpose } = order;
      const price = averagePrice(order);
      const why = purpose === 'stop' ? order.reasons[0] : this.reasons.get(`${order.asOf} ${symbol}`);
      const { rule = purpose, message: reason = '' } = why ?? {};
      const isLater = date > (this.dates.at(-1) ?? '');
      return price === null || isLater ? [] : [{ date, symbol, side, quantity, price, fees, purpose, rule, reason }];
    });
    return { ...this.lists, days: this.days, counts: this.counts, account, orders, trades };
  }

  private tally({ signals, answer, outcome, targets, decision, exits, errors, asOf }: PipelineState): void {
    const { rebalances, limits, views } = this.lists;
    const failed = errors.find(({ code }) => code === STRATEGY_FAILED);
    if (failed) throw new InputError(`The backtest cannot go on at ${asOf}. ${failed.message}`);
    this.firstFault ??= errors[0]?.message;
    if (targets?.date && targets.date !== rebalances.at(-1)?.date)
      rebalances.push({ date: targets.date, weights: targets.weights });
    for (const { symbol, quantity, reasons } of [...(decision?.decisions ?? []), ...(exits?.decisions ?? [])])
      if (quantity > 0) this.reasons.set(`${asOf} ${symbol}`, reasons[0]);
    for (const { proposed, quantity, reasons } of decision?.decisions ?? []) {
      if (quantity >= proposed) continue;
      const { rule = '' } = reasons[1] ?? {};
      const { times, deepest } = limits[rule] ?? { times: 0, deepest: 0 };
      limits[rule] = { times: times + 1, deepest: Math.max(deepest, 1 - quantity / proposed) };
    }
    for (const { agent, symbol, signal, abstained } of signals) {
      if (abstained) this.counts.abstentions++;
      else views.push({ day: this.days.length, agent, symbol, signal });
    }
    if (answer !== null) this.counts.approvalsAsked++;
    if (outcome === 'bad_data') this.counts.badDataDays++;
  }
}
