import { accountIdOf } from '../../domain/account/account.js';
import { sharesAfterSplit } from '../../domain/account/bookkeeping.js';
import { type Config, openingCash } from '../../domain/config.js';
import type { IsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/market/index.js';
import { dec, priceOf } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { type PaperTerms, paperFill } from '../../domain/orders/paper-fill.js';
import { type BrokerOrder, type OrderReport, unfilled } from '../../domain/orders/report.js';
import { clockAt } from '../../domain/orders/timing.js';
import type { Broker } from '../../ports/broker.js';
import type { MarketSource } from '../../ports/data.js';
import type { DocumentAccess, Documents } from '../../ports/store.js';
import { booksAt, type PaperBooks, type PaperOrder, rejectionOf } from './paper-books.js';
import { sessionFor, tradingDay } from './paper-tape.js';

const termsOf = ({ symbol, side, quantity, referencePrice, limitPrice, session }: PaperTerms): PaperTerms => ({
  symbol,
  side,
  quantity,
  referencePrice,
  limitPrice,
  session,
});

const listed = ({ key, symbol, side, quantity, limitPrice, report }: PaperOrder): BrokerOrder => {
  return { key, symbol, side, quantity, limitPrice, placedAtMs: report.atMs, report: { ...report, brokerId: key } };
};

/** A simulated broker. Like one with client order ids, it makes one order of a key, however often it is sent. */
class PaperBroker implements Broker {
  readonly simulated = true;
  readonly live = false;
  readonly dedupes = true;

  constructor(
    private readonly config: Config,
    private readonly documents: Documents,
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
    const day = await tradingDay(this.source, symbol, marketOf(this.config).calendar.dateAt(this.nowMs()));
    if (day?.bar === undefined || !(day.bar.close > 0 && day.bar.volume > 0)) return null;
    const price = priceOf(day.bar.close).toString();
    return { price, previousClose: price };
  }

  async submit(order: Order): Promise<OrderReport> {
    const ending = await this.endingOf(order);
    return this.change(order, (known, books) => {
      if (known !== null) return known;
      const rejection = rejectionOf(order, books, marketOf(this.config), this.config);
      return rejection === null
        ? (ending ?? this.unfilled(order, 'working'))
        : this.unfilled(order, 'rejected', rejection);
    });
  }

  async find(order: Order): Promise<OrderReport | null> {
    const known = (await this.documents.get<PaperOrder>(this.keyOf(order.key)))?.report ?? null;
    const ending = known?.status === 'working' ? await this.endingOf(order) : null;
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

  async applySplit(split: Parameters<NonNullable<Broker['applySplit']>>[0]): Promise<void> {
    const id = `${split.symbol}:${split.date}`;
    await this.update(async (books) => {
      const held = books.shares[split.symbol];
      if (held === undefined || books.splits.includes(id)) return books;
      const price = dec(held.price).times(split.from).div(split.to).round(6).toString();
      return {
        ...books,
        cash: dec(books.cash).plus(split.cashInLieu).toString(),
        shares: { ...books.shares, [split.symbol]: { quantity: sharesAfterSplit(held.quantity, split), price } },
        splits: [...books.splits, id],
      };
    });
  }

  private keyOf(name: string): string {
    return `paper:${accountIdOf(this.config)}:${name}`;
  }

  private unfilled({ key }: Order, status: OrderReport['status'], note: string | null = null): OrderReport {
    return { ...unfilled(status, this.nowMs(), note), brokerId: key };
  }

  private async endingOf(order: Order): Promise<OrderReport | null> {
    const market = marketOf(this.config);
    const session = await sessionFor(this.source, market.calendar, order);
    if (session === null) return null;
    const day = await tradingDay(this.source, order.symbol, session);
    return day && { ...paperFill({ ...order, session }, day, market, this.config), brokerId: order.key };
  }

  private async books(from: Pick<DocumentAccess, 'get'>): Promise<PaperBooks> {
    const opening = { cash: dec(openingCash(this.config)).toString(), shares: {}, unbooked: [], splits: [] };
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
  ): Promise<OrderReport> {
    return this.documents.transact(async (access) => {
      const books = await this.books(access);
      const known = (await access.get<PaperOrder>(this.keyOf(order.key)))?.report ?? null;
      const report = decide(known, books);
      if (report === known) return report;
      const changed = { ...termsOf(order), key: order.key, report };
      const unbooked = [...books.unbooked.filter(({ key }) => key !== order.key), changed];
      await access.set(this.keyOf(order.key), changed);
      await access.set(this.keyOf('books'), { ...books, unbooked });
      return report;
    });
  }
}

export const paperBroker = (config: Config, documents: Documents, source: MarketSource, nowMs: () => number): Broker =>
  new PaperBroker(config, documents, source, nowMs);
