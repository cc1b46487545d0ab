import { filledStop } from '../../app/portfolio/sync.js';
import type { RunContext, Sensed, Simulation } from '../../app/runs/context.js';
import { type Config, commissionBps, isLiveData, openingCash } from '../../domain/config.js';
import type { Snapshot } from '../../domain/data/types.js';
import { dec } from '../../domain/money.js';
import { claimOrder } from '../../domain/orders/claim.js';
import { isProtective, type Order } from '../../domain/orders/order.js';
import { paperFill } from '../../domain/orders/paper-fill.js';
import { applyReport, type OrderReport } from '../../domain/orders/report.js';
import { isEnded } from '../../domain/orders/states.js';
import { quoteIn, tradingDayIn } from '../../domain/orders/tape.js';
import type { Plugins } from '../../domain/plugins/plugin.js';
import { type Account, newAccount } from '../../domain/portfolio/account.js';
import { barsIn } from '../../domain/portfolio/paper-events.js';
import { basisOn } from '../../domain/portfolio/price-history.js';
import { riskViewOf } from '../../domain/portfolio/risk-view.js';
import { afterEnding } from '../../domain/portfolio/stops.js';
import { valueAccount } from '../../domain/portfolio/valuation.js';
import { haltedIfDue } from '../../domain/risk/checks.js';
import type { Ledger, LedgerState } from '../../ports/store.js';
import type { FrozenMarket } from './market.js';

/** A backtest's account in two variables. It values, claims and fills by the same rules as a paper account. */
export class SimulatedAccount implements Simulation {
  /** Null until a run has valued it. */
  account: Account | null = null;
  /** Those that a ledger would give a run: the open ones, and those for a later session. */
  orders: Order[] = [];
  /** Every order so far, as it was when it ended or was left open. */
  readonly log: Order[] = [];

  constructor(private readonly data: FrozenMarket) {}

  /** For the nodes, which read the account and keep their targets and exits on it. */
  readonly ledger: Ledger = {
    read: async () => this.state(),
    transact: async (_scope, change) => {
      const { account = this.account, result } = change(this.state());
      this.account = account;
      return result;
    },
    orders: async () => this.log,
    accounts: async () => (this.account === null ? [] : [this.account]),
  };

  opened(config: Config, asOf: string): Account {
    return this.account ?? { ...newAccount(config, asOf, dec(openingCash(config)).toString()), records: [] };
  }

  value(ctx: RunContext, snapshot: Snapshot): Sensed {
    const { config, asOf } = ctx.run;
    const { histories, rates, latest } = this.data;
    const nowMs = ctx.nowMs();
    const { account, stopped, unprotected } = valueAccount(this.opened(config, asOf), {
      snapshot,
      histories,
      latest,
      isLive: isLiveData(config),
      atBroker: null,
      rates: config.broker.interest ? rates : [],
      ordered: this.orders.flatMap(({ symbol, status }) => (isEnded(status) ? [] : [symbol])),
      market: ctx.market,
      config,
      nowMs,
    });
    this.log.push(...stopped.map((stop) => filledStop(ctx, stop)));
    const book = riskViewOf(account, this.orders, nowMs, config.capital);
    this.account = haltedIfDue(account, book, config.risk);
    this.orders = this.orders.filter(({ status, session }) => !isEnded(status) || session > asOf);
    return { account: this.account, unprotected, book: { ...book, halt: this.account.halt } };
  }

  send(ctx: RunContext, planned: Order[], rules: Plugins['rules']): Order[] {
    const { config, asOf } = ctx.run;
    const { market } = ctx;
    const terms = { market, limits: config.risk, commissionBps: commissionBps(config), capital: config.capital };
    return planned.map((order) => {
      let account = this.opened(config, asOf);
      // An order that needs a person is sent only after the answer.
      const run = { ended: false, approvedDigest: order.needsApproval };
      const claimed = claimOrder(
        order,
        { account, orders: this.orders, killed: false, run },
        {
          quote: quoteIn(this.data.histories.get(order.symbol), asOf),
          rules: isProtective(order) ? [] : rules,
          nowMs: ctx.nowMs(),
          ...terms,
        },
      );
      const report = claimed.status === 'sent' ? this.endingOf(ctx, claimed, account) : null;
      const { order: sent = claimed, fill } = (report && applyReport(claimed, report)) ?? {};
      if (fill) account = { ...account, pending: [...account.pending, fill] };
      this.account = isEnded(sent.status) ? afterEnding(account, sent, this.orders, ctx.nowMs()).account : account;
      this.orders = [...this.orders, sent];
      this.log.push(sent);
      return sent;
    });
  }

  /** Null when the data ends before the order's day. */
  private endingOf({ market, run }: RunContext, order: Order, { cash, pending }: Account): OrderReport | null {
    const history = this.data.histories.get(order.symbol);
    const bars = barsIn(history);
    const basis = bars ? basisOn(bars, order.asOf) : { date: order.asOf, closes: [] };
    const { cashDecimals } = market;
    const day = tradingDayIn(history, order.session, { basis, cashDecimals, latest: this.data.latest });
    if (day === null) return null;
    const left =
      order.rebalance && order.side === 'buy'
        ? pending.reduce(
            (total, { side, value, fees }) => (side === 'buy' ? total.minus(value) : total.plus(value)).minus(fees),
            dec(cash),
          )
        : undefined;
    return { brokerId: order.key, ...paperFill({ basis, ...order }, day, market, run.config, left) };
  }

  private state(): LedgerState {
    return { account: this.account, orders: this.orders, killed: false, run: { ended: false, approvedDigest: null } };
  }
}
