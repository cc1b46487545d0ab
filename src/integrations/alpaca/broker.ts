import type { Config } from '../../domain/config.js';
import { dateOf, dayOf } from '../../domain/dates.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { SPELLINGS } from '../../domain/markets/symbol.js';
import type { Money } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { type BrokerOrder, type OrderReport, unfilled } from '../../domain/orders/report.js';
import type { Statement } from '../../domain/portfolio/reconcile.js';
import { quoted } from '../../domain/text.js';
import type { HttpContext } from '../../platform/http/context.js';
import type { Broker, TurnedAway } from '../../ports/broker.js';
import { activitiesSince, announcementsFor } from './actions.js';
import { type AlpacaClient, alpacaClient, failureOf, KEY_NAMES, type Lane, parsed, refusesKeys } from './client.js';
import { cancelOrders, chainsBetween, lookUp, ORDERS, openRows, unclear } from './lookup.js';
import { alpacaMarket } from './market.js';
import {
  accountSchema,
  brokerOrderOf,
  type Chain,
  orderSchema,
  positionsSchema,
  reportOf,
  statesFills,
} from './rows.js';

/** Its code is shared with plain mistakes, so only the words tell. */
const DUPLICATE = /client.?order.?id.*(unique|duplicate|exists)|duplicate.*client.?order.?id/i;

interface AccountGuard {
  /** Refuses an account other than the pinned one. */
  read(lane: Lane): Promise<{ number: string; cash: Money | null }>;
  /** Reads it unless that has been done, or nothing is pinned. */
  verify(lane: Lane): Promise<void>;
}

function accountGuard(client: AlpacaClient, pinned: string | null): AccountGuard {
  let verified = pinned === null;
  // By lane, so that a cancel never waits behind a read that has no turn.
  const underWay: Partial<Record<Lane, Promise<unknown>>> = {};
  const read: AccountGuard['read'] = async (lane) => {
    const { id, account_number, cash } = await client.read({ lane, path: '/v2/account' }, accountSchema);
    const number = account_number || id;
    if (pinned !== null && pinned !== number && pinned !== id) {
      throw new InputError(
        `The Alpaca keys open account ${quoted(number)}, not ${pinned}. Set ${KEY_NAMES} to that account's keys, ` +
          'or correct broker.account.',
      );
    }
    verified = true;
    return { number, cash };
  };
  return {
    read,
    async verify(lane): Promise<void> {
      if (verified) return;
      underWay[lane] ??= read(lane).finally(() => delete underWay[lane]);
      await underWay[lane];
    },
  };
}

const requestFor = ({ key, symbol, side, purpose, quantity, limitPrice }: Order): object => ({
  client_order_id: key,
  symbol: SPELLINGS.alpaca(symbol),
  side,
  qty: String(quantity),
  ...(purpose === 'stop'
    ? { type: 'stop', stop_price: limitPrice, time_in_force: 'gtc' }
    : { type: 'limit', limit_price: limitPrice, time_in_force: 'day' }),
  // Without it, a margin account would turn a sale of shares that are gone into a short one.
  position_intent: side === 'buy' ? 'buy_to_open' : 'sell_to_close',
});

/** One POST. The order as Alpaca has it, or why it has none from this request. */
async function post(client: AlpacaClient, order: Order): Promise<Chain | TurnedAway | { refused: string }> {
  const answer = await client.send('POST', { lane: 'order', path: ORDERS }, requestFor(order));
  const { status, words } = answer;
  if (status === 429 || refusesKeys(answer)) return { turnedAway: failureOf(answer).message };
  if ((status === 422 || status === 409) && DUPLICATE.test(words ?? '')) {
    const chain = await lookUp(client, 'order', { key: order.key, brokerId: null });
    if (chain?.[0].symbol === SPELLINGS.alpaca(order.symbol) && chain[0].side === order.side) return chain;
    throw unclear(`Alpaca says that ${order.key} is taken, but shows ${chain ? 'a different' : 'no'} order for it.`);
  }
  if ((status === 403 || status === 422) && words !== null) return { refused: words };
  return [parsed(answer, orderSchema)];
}

export function alpacaBroker(config: Config, http: HttpContext): Broker {
  const { live, baseUrl, timeoutSeconds, requestsPerMinute } = config.broker;
  const client = alpacaClient({ live, baseUrl, requestsPerMinute, timeoutMs: timeoutSeconds * 1000 }, http);
  const account = accountGuard(client, config.broker.account);
  const { calendar } = marketOf(config);

  function report(chain: Chain, { key, session }: Order): OrderReport {
    if (!chain.every(statesFills))
      throw unclear(`Alpaca does not say how much of ${key} was filled, or at what price.`);
    return reportOf(chain, config, session, http.nowMs());
  }

  /** Why nothing may be sent, if so. */
  const obstacle = (sendByMs: number): Promise<string | null> =>
    account
      .verify('order')
      .then(() => client.turn('order', sendByMs))
      .then((granted) => (granted ? null : "No turn under Alpaca's rate limit came in time."), messageOf);

  return {
    simulated: false,
    live,
    dedupes: true,
    lists: 'all',
    restsStops: true,
    ...alpacaMarket(client, calendar, http),
    identify: async () => (await account.read('read')).number,

    async statement(): Promise<Statement> {
      const { cash } = await account.read('read');
      if (cash === null) throw unclear("Alpaca does not state the account's cash.");
      const positions = await client.read({ lane: 'read', path: '/v2/positions' }, positionsSchema);
      const rows = await openRows(client, 'read');
      return { cash, positions, orders: rows.reverse().map((row) => brokerOrderOf([row], config, http.nowMs())) };
    },

    activities: (since) => account.verify('read').then(() => activitiesSince(client, calendar, since)),
    announcements: (symbols, from, to) => announcementsFor(client, symbols, from, to),

    async submit(order, sendByMs): Promise<OrderReport | TurnedAway> {
      const turnedAway = await obstacle(sendByMs);
      if (turnedAway !== null) return { turnedAway };
      const outcome = await post(client, order);
      if ('refused' in outcome) return unfilled('rejected', http.nowMs(), outcome.refused);
      return 'turnedAway' in outcome ? outcome : report(outcome, order);
    },

    async find(order): Promise<OrderReport | null> {
      await account.verify('read');
      const chain = await lookUp(client, 'read', order);
      return chain && report(chain, order);
    },

    async list(session, from = session): Promise<BrokerOrder[]> {
      await account.verify('read');
      const fromMs = calendar.endOfDayMs(dateOf(dayOf(from) - 1));
      const chains = await chainsBetween(client, fromMs, calendar.endOfDayMs(session));
      return chains.map((chain) => brokerOrderOf(chain, config, http.nowMs()));
    },

    cancel: (orders) =>
      account.verify('cancel').then(
        () => cancelOrders(client, orders),
        (error: unknown) => new Map(orders.map(({ key }) => [key, messageOf(error)])),
      ),
  };
}
