// `doctor --trade`: every call that Bullpen makes to a broker, once, on that broker's own paper account.

import { isSimulated } from '../../domain/config.js';
import { dateOf, dayOf } from '../../domain/dates.js';
import { BullpenError, InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec, greatest, type Money } from '../../domain/money.js';
import { type Intent, type Order, plannedOrder } from '../../domain/orders/order.js';
import { bandOf, limitPrice, type Quote } from '../../domain/orders/pricing.js';
import { applyReport } from '../../domain/orders/report.js';
import { isInFlight } from '../../domain/orders/states.js';
import { plural } from '../../domain/text.js';
import type { AppContext } from '../context.js';
import { randomId } from '../random-id.js';
import { meetBroker } from '../runs/opening.js';
import { type Finding, tryCheck } from './doctor.js';

const LOOKS = 20;
const LOOK_PAUSE_MS = 500;

function fail(detail: string): never {
  throw new BullpenError('doctor', detail);
}

/** The ledger is not told. The orders have keys of their own, so that no comparison takes them for lost ones. */
export async function tryTrading(app: AppContext): Promise<Finding[]> {
  const { ports } = app;
  const given = app.settings().config;
  if (given.broker.live)
    throw new InputError(
      "doctor --trade places orders, so it refuses real money. Use the keys of the broker's paper account, with broker.live off.",
    );
  if (isSimulated(given))
    throw new InputError('doctor --trade tries a real broker. Set broker.kind to alpaca or kis first.');
  if (await ports.store.kill.get())
    throw new InputError('The kill switch is on. Clear it with "bullpen resume" first.');
  await app.joinRedis();
  const {
    config,
    asOf,
    session: { date: session },
  } = await meetBroker(ports, given);
  const [broker, market] = [ports.brokerFor(config, ports.nowMs), marketOf(config)];
  const pricing = { market, session, limits: config.risk };
  const findings: Finding[] = [];
  const check = async (name: string, work: () => Promise<string>): Promise<boolean> =>
    Boolean(findings[findings.push(await tryCheck(name, work)) - 1]?.ok);

  const { isOpen } = await broker.clock();
  const before = await broker.statement();
  findings.push({
    name: 'account',
    ok: true,
    detail: `read, with ${plural(before.positions.length, 'holding')}; the market is ${isOpen ? 'open' : 'closed'}`,
  });
  const inUse = new Set([...before.positions, ...before.orders].map(({ symbol }) => symbol));
  const { universe } = await ports.sourceFor(config).catalog();
  const symbol =
    universe.find((stock) => !inUse.has(stock.symbol))?.symbol ??
    fail('The account holds every symbol of the universe. Add one that it does not.');

  const placed: Order[] = [];
  const follow = async (order: Order, until: (now: Order) => boolean): Promise<void> => {
    for (let look = 0; look < LOOKS; look++) {
      const report = await broker.find(order);
      Object.assign(order, report && applyReport(order, report)?.order);
      if (report !== null && until(order)) return;
      await ports.sleep(LOOK_PAUSE_MS);
    }
    fail(`the order is still ${order.status}`);
  };
  const send = async (side: Intent['side'], purpose: Intent['purpose'], price: Money): Promise<Order> => {
    const terms = {
      symbol,
      side,
      purpose,
      quantity: 1,
      target: null,
      referencePrice: price,
      limitPrice: price,
      sector: null,
      averageVolume: null,
    };
    const origin = {
      accountId: '',
      runId: '',
      strategyVersion: '',
      build: '',
      asOf,
      session,
      needsApproval: null,
      watched: true,
    };
    const order: Order = {
      ...plannedOrder(terms, origin),
      key: `doctor-${randomId()}`,
      status: 'sent',
      claimedAtMs: ports.nowMs(),
    };
    placed.push(order);
    const answer = await broker.submit(order, ports.nowMs() + config.broker.timeoutSeconds * 1000);
    Object.assign(order, 'turnedAway' in answer ? { status: 'rejected' } : applyReport(order, answer)?.order);
    if (order.status === 'rejected') fail(`refused: ${'turnedAway' in answer ? answer.turnedAway : answer.note}`);
    return order;
  };
  const cancel = async (order: Order): Promise<string> => {
    await broker.cancel([order]);
    await follow(order, ({ status }) => !isInFlight(status));
    return `the broker shows it as ${order.status}`;
  };
  const sharesLeft = (): number =>
    placed.reduce(
      (shares, { side, filledQuantity }) => shares + (side === 'buy' ? filledQuantity : -filledQuantity),
      0,
    );

  let quote: Quote = { price: '0', previousClose: '0' };
  const below = (fraction: number): Money =>
    market
      .toTick(greatest(dec(quote.price).times(1 - fraction), bandOf(quote, pricing)?.lower ?? dec(0)), session, 'up')
      .toString();
  const trade = async (side: Intent['side']): Promise<string> => {
    const order = await send(side, 'manual', limitPrice({ side, purpose: 'manual' }, quote, pricing));
    await follow(order, ({ status }) => !isInFlight(status));
    return order.status === 'filled'
      ? `${side} 1 ${symbol}, filled for ${order.filledValue}`
      : fail(`it ended as ${order.status}`);
  };
  const isQuoted = await check('quote', async () => {
    quote = (await broker.quote(symbol)) ?? fail(`the broker has no price for ${symbol}`);
    return `${symbol} at ${quote.price}`;
  });
  const last = (): Order => placed.at(-1) ?? fail('no order was placed');
  if (
    isQuoted &&
    (await check('order', () =>
      send('buy', 'manual', below(0.1)).then(
        ({ limitPrice: limit }) => `buy 1 ${symbol} at ${limit}, below the market`,
      ),
    ))
  ) {
    await check('look-up', async () => {
      await follow(last(), () => true);
      const listed = await broker.list(market.calendar.dateAt((await broker.clock()).nowMs));
      return listed.some(({ report }) => report.brokerId === last().brokerId)
        ? "found by its id, and in the day's list"
        : fail("the day's list lacks it");
    });
    await check('cancel', () => cancel(last()));
    if (!isOpen)
      findings.push({
        name: 'fill',
        ok: false,
        detail: 'not tried, nor any stop: the market is closed. Run this again while it is open.',
      });
    else if ((await check('fill', () => trade('buy'))) && broker.restsStops) {
      const rest = (fraction: number): Promise<string> =>
        send('sell', 'stop', below(fraction)).then(({ limitPrice: level }) => `a stop rests at ${level}`);
      if (await check('stop', () => rest(0.2))) await check('replace', () => cancel(last()).then(() => rest(0.15)));
    }
  }
  await check('activities', async () => {
    const since = dateOf(dayOf(session) - 30);
    const [rows, announced] = [
      await broker.activities?.(since),
      await broker.announcements?.([symbol], since, session),
    ];
    return `${rows ? plural(rows.length, 'row') : 'none are kept'}, and ${plural(announced?.length ?? 0, 'announcement')}`;
  });
  await check('clean-up', async () => {
    for (const order of placed.filter(({ status }) => isInFlight(status))) await cancel(order);
    if (sharesLeft() > 0) await trade('sell');
    const after = await broker.statement();
    const isLeft = [...after.orders, ...after.positions].some((one) => one.symbol === symbol);
    return isLeft
      ? fail(`an order or a share of ${symbol} is left. End it at the broker.`)
      : 'nothing is left open or held';
  });
  return findings;
}
