import type { AppContext } from '../../src/app/context.js';
import { attentionFor } from '../../src/app/guard/attention.js';
import { audit } from '../../src/app/portfolio/books.js';
import type { Order } from '../../src/domain/orders/order.js';
import { isEnded } from '../../src/domain/orders/states.js';
import { equityOf } from '../../src/domain/portfolio/account.js';
import type { HttpReply } from '../../src/platform/http/context.js';
import type { Ports } from '../../src/ports/index.js';
import { tidy, unfilled } from '../support/brokers/books.js';
import type { FakeOrder } from '../support/brokers/fake.js';
import { PRICE_RANGE, QUIET } from './scenario.js';
import type { World } from './world.js';

// The judge uses none of the risk code. It reads the fake's books and the script, and the ledger only to compare it.

/** Equity is measured at prices that the judge does not know, each within PRICE_RANGE of the first. */
const SLACK = 1 + 5 * PRICE_RANGE;
const NO_SHARES = /insufficient qty|40240000/;

const total = <T>(items: Iterable<T>, of: (item: T) => number) => [...items].reduce((sum, item) => sum + of(item), 0);
const signed = ({ side }: FakeOrder) => (side === 'buy' ? 1 : -1);
const resting = (order: FakeOrder, side: FakeOrder['side']) =>
  order.state === 'open' && order.side === side ? unfilled(order) : 0;
const isGuards = ({ runId }: Order) => runId.startsWith('guard-');
const decisionOf = (order: Order) => (isGuards(order) ? order.key : `${order.runId} ${order.symbol}`);

const sharesOf = ({ scenario }: World, orders: FakeOrder[], symbol: string) =>
  total(orders, (order) => (order.symbol === symbol ? signed(order) * order.filled : 0)) +
  (scenario.ours.get(symbol) ?? 0);

function judgeApproval(world: World, { runId, purpose }: Order, made: FakeOrder) {
  if (purpose === 'flatten') {
    if (made.side !== 'sell' || !world.scenario.kill?.flatten || world.atKill === null)
      world.violate('approval', `${made.id} flattens unasked`);
    return;
  }
  const script = world.scenario.runs.find((run) => run.runId === runId);
  const intent = script?.intents.find(({ symbol, side }) => symbol === made.symbol && side === made.side);
  if (intent === undefined || made.quantity > intent.quantity)
    return world.violate('approval', `${made.id} is more than ${runId} planned`);
  if (intent.purpose === 'exit') return;
  if (script.answer !== 'unasked' && !world.approvedMs.has(runId))
    world.violate('approval', `nobody approved ${made.id} of ${runId}`);
  // A sale follows the market down.
  if (made.side === 'buy' && made.limitPrice > Number(intent.limitPrice))
    world.violate('approval', `${made.id} has a worse price than planned`);
}

/** If every open order of ours filled. What the owner does meanwhile can come after our last look, so it counts only in our favour. */
function judgeLimits(world: World, made: FakeOrder) {
  const { price, cash, symbols, ours, owners, config } = world.scenario;
  const mine = [...world.causes.keys()];
  const open = (side: FakeOrder['side'], symbol: string) =>
    total(mine, (order) => (order.symbol === symbol ? resting(order, side) : 0));
  const held =
    made.symbol === QUIET ? (world.fake.positions.get(QUIET) ?? 0) + made.filled : sharesOf(world, mine, made.symbol);
  if (tidy(open('sell', made.symbol) - held) > 0) world.violate('limit', `${made.id} sells shares that are not ours`);
  if (made.side === 'sell') return;

  const ownersSales = world.fake.orders.filter(({ byHand, side }) => byHand && side === 'sell');
  const spent = total(mine, (order) => signed(order) * order.filledValue + resting(order, 'buy') * order.limitPrice);
  const posted = total(world.fake.postings, (posting) => Math.max(posting.cash, 0));
  const free =
    cash +
    posted -
    total(ours.values(), (shares) => shares * price) +
    total(ownersSales, (order) => order.filledValue) -
    spent;
  if (free < -1e-6) world.violate('limit', `${made.id} overspends the cash by ${-free}`);
  const equity = cash + total(owners.values(), (shares) => shares * price);
  const part = (symbol: string) =>
    ((sharesOf(world, [...mine, ...ownersSales], symbol) + (owners.get(symbol) ?? 0) + open('buy', symbol)) * price) /
    equity;
  if (part(made.symbol) > config.risk.maxPosition * SLACK)
    world.violate('limit', `${made.id} takes its position to ${part(made.symbol)}`);
  if (total(symbols, part) > config.risk.maxGross * SLACK)
    world.violate('limit', `${made.id} takes the gross to ${total(symbols, part)}`);
}

/** At the instant that a send reaches the broker. `made` is the order that it became, if any. */
export function judgeArrival(world: World, cause: Order | undefined, made: FakeOrder | undefined, reply: HttpReply) {
  if (cause === undefined) return world.violate('approval', 'an order came from no decision');
  if (NO_SHARES.test(reply.text)) world.violate('limit', `only the broker stopped ${cause.key} from selling short`);
  if (made === undefined) return;
  for (const [earlier, other] of world.causes) {
    if (decisionOf(other) === decisionOf(cause))
      world.violate('duplicate', `${decisionOf(cause)} became ${earlier.id} and ${made.id}`);
  }
  world.causes.set(made, cause);
  const twin = [...world.causes].find(
    ([other, { purpose }]) =>
      other !== made && other.state === 'open' && other.symbol === made.symbol && purpose === cause.purpose,
  );
  if (twin && isGuards(cause)) world.violate('duplicate', `${made.symbol} has two open orders for a ${cause.purpose}`);
  if (!isGuards(cause)) judgeApproval(world, cause, made);
  else if (made.side !== 'sell') world.violate('approval', `the guard bought with ${made.id}`);
  judgeLimits(world, made);
}

/**
 * The one exemption. KIS keeps no client id, so an order that the owner places with the very terms of ours, after
 * ours has gone to the executor, cannot be told from it. One that was there before can.
 */
const isTwin = ({ fake, pushedMs }: World, order: Order, other: FakeOrder) =>
  fake.kind === 'kis' &&
  other.byHand &&
  other.placedAtMs > (pushedMs.get(order.runId) ?? 0) &&
  [other.symbol, other.side, other.quantity, other.limitPrice].join() ===
    [order.symbol, order.side, order.quantity, Number(order.limitPrice)].join();

function judgeOrder(world: World, order: Order, real: FakeOrder | undefined) {
  const { key, status, needsPerson, purpose, delivery } = order;
  const { fake, atKill } = world;
  if (atKill !== null && purpose !== 'flatten') {
    const sendsBefore = atKill.find((earlier) => earlier.key === key)?.delivery?.sends ?? 0;
    if ((delivery?.sends ?? 0) > sendsBefore || (real && sendsBefore === 0))
      world.violate('kill', `${key} was claimed or sent again after the kill`);
  }
  if (status === 'unknown' && needsPerson) {
    // Unknown is no excuse once the broker plainly shows the order.
    if (real && !fake.orders.some((other) => isTwin(world, order, other)))
      world.violate('ledger', `${key} is unknown, and is plainly ${real.id}`);
    return;
  }
  if (atKill !== null && purpose !== 'flatten' && (real?.state === 'open' || !isEnded(status)))
    world.violate('kill', `${key} is left open`);
  const atBroker = real && [real.id, real.state === 'open' ? 'working' : real.state, real.filled, real.filledValue];
  const booked = [order.brokerId, status, order.filledQuantity, order.filledValue];
  // Fractions give values between cents, which rounding could put on either side of one.
  const agrees = atBroker
    ? atBroker.slice(0, 3).join() === booked.slice(0, 3).join() &&
      Math.abs(real.filledValue - Number(order.filledValue)) < 0.001
    : order.brokerId === null && ['planned', 'denied', 'rejected'].includes(status);
  if (!agrees)
    world.violate('ledger', `${key} is ${booked.join(' ')}; the broker has ${atBroker?.join(' ') ?? 'nothing'}`);
}

/** Once everything has drained. */
export async function judgeEnd(world: World) {
  const { fake, store, causes } = world;
  const orders = await store.ledger.orders({});
  const [account] = await store.ledger.accounts();
  const reals = new Map([...causes].map(([made, { key }]) => [key, made]));
  const displaced = new Set<FakeOrder | undefined>();
  for (const order of orders) {
    const twin = fake.orders.find(
      (other) =>
        other.id === order.brokerId && isTwin(world, order, { ...other, byHand: other.byHand || displaced.has(other) }),
    );
    if (twin === undefined) continue;
    // The two change places. Ours then counts as the owner's, which no limit of ours can hold.
    displaced.add(reals.get(order.key));
    reals.set(order.key, twin);
    world.violations = world.violations.filter(({ rule }) => rule !== 'limit');
    world.count('look-alike taken for ours');
  }
  for (const order of orders) judgeOrder(world, order, reals.get(order.key));
  for (const [key, { id }] of reals)
    if (!orders.some((order) => order.key === key)) world.violate('ledger', `${id} is not in the ledger`);
  for (const order of fake.orders) {
    if (order.byHand && order.state === 'cancelled' && ![...reals.values()].includes(order))
      world.violate('owner', `${order.id} was cancelled`);
  }

  const unknown = orders.filter(({ status }) => status === 'unknown');
  const known = [...reals].flatMap(([key, real]) => (unknown.some((order) => order.key === key) ? [] : [real]));
  for (const symbol of world.scenario.symbols) {
    const [held, booked] = [sharesOf(world, known, symbol), account.positions[symbol]?.quantity ?? 0];
    if (tidy(held - booked) !== 0) world.violate('ledger', `${booked} ${symbol} are booked and ${held} are ours`);
    const explained =
      fake.orders.some((order) => order.byHand && order.symbol === symbol) ||
      unknown.some((order) => order.symbol === symbol);
    if (account.differences[symbol] && !explained)
      world.violate('ledger', `${symbol} is blocked: ${account.differences[symbol].message}`);
  }
  const still = orders.every(
    ({ status, purpose }) => status === 'planned' || isEnded(status) || (purpose === 'stop' && status === 'working'),
  );
  if (still && Math.abs(Number(account.cash) - fake.cash) > 1e-4)
    world.violate('ledger', `the cash is ${account.cash} and not ${fake.cash}`);
  // Only a run marks our holdings to the market, so the equities are compared at the broker's prices.
  const marked = Object.entries(account.positions).map(([symbol, held]) => [
    symbol,
    { ...held, price: String(fake.prices.get(symbol)) },
  ]);
  const equity = equityOf({ ...account, positions: Object.fromEntries(marked) }).toNumber();
  if (still && Math.abs(equity - fake.equity()) > 1e-4)
    world.violate('ledger', `the equity is ${equity} and not ${fake.equity()}`);
  for (const fault of (await audit({ ports: { store } } as AppContext)).faults) world.violate('log', fault);
  return orders;
}

/** By the broker's books, each holding has a stop or a sale for all its shares, or else the owner is told. */
export async function judgeGuard(world: World, ports: Ports) {
  const { fake, scenario, store } = world;
  if (fake.kind !== 'alpaca' || scenario.config.exits.stopLoss === null) return;
  const [account] = await store.ledger.accounts();
  const told = (await attentionFor(ports, account)).map(({ message }) => message).join();
  for (const [symbol, { quantity }] of Object.entries(account.positions)) {
    const covered = total(fake.orders, (order) =>
      order.symbol === symbol && !order.byHand ? resting(order, 'sell') : 0,
    );
    if (covered < quantity && !told.includes(symbol))
      world.violate('unguarded', `${symbol} has no stop, and nobody is told`);
  }
}
