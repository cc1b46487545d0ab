import { type Config, commissionBps, openingCash } from '../../domain/config.js';
import { daysWithBars, LONGEST_BREAK_DAYS } from '../../domain/data/closures.js';
import { cell } from '../../domain/data/series.js';
import type { History } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Calendar, Market } from '../../domain/markets/types.js';
import { type Decimal, dec, exactShares, formatMoney, type Money, sum } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { type PaperTerms, paperFill } from '../../domain/orders/paper-fill.js';
import { type BrokerOrder, type OrderReport, unfilled } from '../../domain/orders/report.js';
import { quoteIn, tradingDayIn } from '../../domain/orders/tape.js';
import { clockAt } from '../../domain/orders/timing.js';
import { accountIdOf, type Balances } from '../../domain/portfolio/account.js';
import { basisOn, type PriceBasis } from '../../domain/portfolio/price-history.js';
import type { Broker } from '../../ports/broker.js';
import type { MarketSource } from '../../ports/data.js';
import type { DocumentAccess, Documents, Store } from '../../ports/store.js';

interface PaperOrder extends PaperTerms {
  key: string;
  report: OrderReport;
}

/** The paper broker's own books of the trades, apart from the ledger, so that comparing the two means something. */
interface PaperBooks {
  cash: Money;
  shares: Record<string, { quantity: number; price: Money }>;
  /** Working, or ended at an open that market time has not reached. */
  unbooked: PaperOrder[];
}

function book(books: PaperBooks, { symbol, side, report }: PaperOrder): PaperBooks {
  if (report.filledQuantity === 0) return books;
  const sign = side === 'buy' ? 1 : -1;
  const { [symbol]: held, ...others } = books.shares;
  const quantity = exactShares((held?.quantity ?? 0) + sign * report.filledQuantity);
  const price = dec(report.filledValue).div(report.filledQuantity).round(6).toString();
  return {
    ...books,
    cash: dec(books.cash).minus(dec(report.filledValue).times(sign)).minus(report.fees).toString(),
    shares: quantity === 0 ? others : { ...others, [symbol]: { quantity, price } },
  };
}

function booksAt(books: PaperBooks, nowMs: number): PaperBooks {
  const isDue = ({ report }: PaperOrder): boolean => report.status !== 'working' && report.atMs <= nowMs;
  return books.unbooked
    .filter(isDue)
    .reduce(book, { ...books, unbooked: books.unbooked.filter((order) => !isDue(order)) });
}

/** Why a broker would turn this order down, or null. `more` is what the account has besides its trades. */
function rejectionOf(
  order: PaperTerms,
  books: PaperBooks,
  more: Balances,
  market: Market,
  config: Config,
): string | null {
  const sameSide = [order, ...books.unbooked.filter(({ side }) => side === order.side)];
  if (order.side === 'sell') {
    const held = (books.shares[order.symbol]?.quantity ?? 0) + (more.shares[order.symbol] ?? 0);
    const selling = sameSide.reduce(
      (total, { symbol, quantity }) => total + (symbol === order.symbol ? quantity : 0),
      0,
    );
    return exactShares(selling) <= exactShares(held) ? null : `only ${held} shares are held`;
  }
  // A rebalance's buy fills as far as the cash at the open allows.
  if (order.rebalance) return null;
  const cost = ({ quantity, limitPrice, session }: PaperTerms): Decimal => {
    const trade = { side: order.side, quantity, price: dec(limitPrice), date: session };
    return trade.price.times(quantity).plus(market.charges(trade, commissionBps(config)));
  };
  const cash = dec(books.cash).plus(more.cash);
  return sum(sameSide.map(cost)).lte(cash) ? null : `only ${formatMoney(cash, market.cashDecimals)} in cash`;
}

function termsOf(
  { symbol, side, purpose, quantity, limitPrice, session, type, rebalance, fractional }: Order,
  basis?: PriceBasis,
): PaperTerms {
  return { symbol, side, purpose, quantity, limitPrice, session, type, basis, rebalance, fractional };
}

const listed = ({ key, symbol, side, quantity, limitPrice, report }: PaperOrder): BrokerOrder => {
  return { key, symbol, side, quantity, limitPrice, placedAtMs: report.atMs, report: { ...report, brokerId: key } };
};

/**
 * The day on which an order trades. One that was placed for a day that proves to be a holiday waits for the next
 * session, as it would at an exchange. Null while the data cannot tell yet.
 */
async function sessionFor(
  source: MarketSource,
  calendar: Calendar,
  { symbol, session }: { symbol: string; session: IsoDate },
): Promise<IsoDate | null> {
  const planned = calendar.isOpen(session) ? session : calendar.next(session);
  if (calendar.isCertain(planned)) return planned;
  const { benchmark, latest } = await source.catalog();
  const last = dateOf(dayOf(planned) + LONGEST_BREAK_DAYS);
  const histories = await source.histories([symbol, benchmark ?? symbol], { from: planned, to: last });
  const traded = new Set(daysWithBars(histories.values()));
  return calendar.between(planned, last).find((date) => traded.has(dayOf(date))) ?? (latest > last ? planned : null);
}

/** A simulated broker. Like one with client order ids, it makes one order of a key, however often it is sent. */
class PaperBroker implements Broker {
  readonly simulated = true;
  readonly live = false;
  readonly dedupes = true;
  readonly restsStops = false;

  constructor(
    private readonly config: Config,
    private readonly documents: Documents,
    private readonly ledger: Store['ledger'],
    private readonly source: MarketSource,
    private readonly nowMs: () => number,
  ) {}

  async identify(): Promise<null> {
    return null;
  }

  async clock(): ReturnType<Broker['clock']> {
    return clockAt(marketOf(this.config).calendar, this.nowMs());
  }

  async statement(): ReturnType<Broker['statement']> {
    // Written on the first reading, so that a later change of `broker.cash` is no deposit.
    if ((await this.documents.get(this.keyOf('books'))) === null) await this.update(async (books) => books);
    const { cash, shares, unbooked } = await this.books(this.documents);
    const positions = Object.entries(shares).map(([symbol, held]) => ({ symbol, ...held }));
    return { cash, positions, orders: unbooked.filter(({ report }) => report.status === 'working').map(listed) };
  }

  async quote(symbol: string): ReturnType<Broker['quote']> {
    const date = marketOf(this.config).calendar.dateAt(this.nowMs());
    return quoteIn(await this.historyOn(symbol, date), date);
  }

  async submit(order: Order): Promise<OrderReport> {
    const history = await this.historyOn(order.symbol, order.asOf);
    const basis = history && 'series' in history ? basisOn(history, order.asOf) : undefined;
    const ending = await this.endingOf(order, basis);
    const { account } = await this.ledger.read({ accountId: order.accountId });
    const more = account?.nonTrade ?? { cash: '0', shares: {} };
    return this.change(
      order,
      (known, books) => {
        if (known !== null) return known;
        const rejection = rejectionOf(order, books, more, marketOf(this.config), this.config);
        return rejection === null
          ? (ending ?? this.unfilled(order, 'working'))
          : this.unfilled(order, 'rejected', rejection);
      },
      basis,
    );
  }

  async find(order: Order): Promise<OrderReport | null> {
    const { report: known = null, basis } = (await this.documents.get<PaperOrder>(this.keyOf(order.key))) ?? {};
    const ending = known?.status === 'working' ? await this.endingOf(order, basis) : null;
    return ending === null
      ? known
      : this.change(order, (now) => (now === null || now.status === 'working' ? ending : now));
  }

  /** Only a session that market time has not reached is still in its books. */
  async list(session: IsoDate): Promise<BrokerOrder[]> {
    return (await this.books(this.documents)).unbooked.filter((order) => order.session === session).map(listed);
  }

  /** Cancelling a key that was never seen uses the key up, so a send that is still on its way comes to nothing. */
  async cancel(orders: Order[]): ReturnType<Broker['cancel']> {
    for (const order of orders) {
      // The open may have come since the last look. Data that cannot be read must not stand in a cancel's way.
      await this.find(order).catch(() => null);
      await this.change(order, (known) =>
        known === null || known.status === 'working' ? this.unfilled(order, 'cancelled') : known,
      );
    }
    return new Map();
  }

  private async historyOn(symbol: string, date: IsoDate): Promise<History | undefined> {
    return (await this.source.histories([symbol], { from: date, to: date })).get(symbol);
  }

  private keyOf(name: string): string {
    return `paper:${accountIdOf(this.config)}:${name}`;
  }

  private unfilled({ key }: Order, status: OrderReport['status'], note: string | null = null): OrderReport {
    return { ...unfilled(status, this.nowMs(), note), brokerId: key };
  }

  private async endingOf(
    order: Order,
    basis: PriceBasis = { date: order.asOf, closes: [] },
  ): Promise<OrderReport | null> {
    const market = marketOf(this.config);
    const session = await sessionFor(this.source, market.calendar, order);
    if (session === null) return null;
    const history = await this.historyOn(order.symbol, session);
    const isReached = history && 'series' in history && cell(history.series.day, -1) >= dayOf(session);
    const latest = isReached || history?.failures ? session : (await this.source.catalog()).latest;
    const day = tradingDayIn(history, session, { basis, cashDecimals: market.cashDecimals, latest });
    if (day === null) return null;
    const cash = order.rebalance && order.side === 'buy' ? await this.cashFor(order) : undefined;
    if (cash === null) return null;
    return { ...paperFill(termsOf({ ...order, session }, basis), day, market, this.config, cash), brokerId: order.key };
  }

  /** The cash once the orders before this one have filled. Null while a sale that is to pay for it has not ended. */
  private async cashFor({ key, accountId, session }: Order): Promise<Decimal | null> {
    const books = await this.books(this.documents);
    const others = books.unbooked.filter((one) => one.key !== key);
    if (others.some((one) => one.side === 'sell' && one.report.status === 'working' && one.session <= session))
      return null;
    const { account } = await this.ledger.read({ accountId });
    const { cash } = others.reduce(book, books);
    return dec(cash).plus(account?.nonTrade.cash ?? 0);
  }

  private async books(from: Pick<DocumentAccess, 'get'>): Promise<PaperBooks> {
    const opening = { cash: dec(openingCash(this.config)).toString(), shares: {}, unbooked: [] };
    return booksAt((await from.get<PaperBooks>(this.keyOf('books'))) ?? opening, this.nowMs());
  }

  private update(work: (books: PaperBooks, access: DocumentAccess) => Promise<PaperBooks>): Promise<void> {
    return this.documents.transact(async (access) =>
      access.set(this.keyOf('books'), await work(await this.books(access), access)),
    );
  }

  private change(
    order: Order,
    decide: (known: OrderReport | null, books: PaperBooks) => OrderReport,
    basis?: PriceBasis,
  ): Promise<OrderReport> {
    return this.documents.transact(async (access) => {
      const books = await this.books(access);
      const known = (await access.get<PaperOrder>(this.keyOf(order.key)))?.report ?? null;
      const report = decide(known, books);
      if (report === known) return report;
      const changed = { ...termsOf(order, basis), key: order.key, report };
      const unbooked = [...books.unbooked.filter(({ key }) => key !== order.key), changed];
      await access.set(this.keyOf(order.key), changed);
      await access.set(this.keyOf('books'), { ...books, unbooked });
      return report;
    });
  }
}

export const paperBroker = (
  config: Config,
  store: Pick<Store, 'documents' | 'ledger'>,
  source: MarketSource,
  nowMs: () => number,
): Broker => new PaperBroker(config, store.documents, store.ledger, source, nowMs);
