import { type Config, isSimulated } from '../../domain/config.js';
import { BullpenError, messageOf } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { type Order, plannedOrder } from '../../domain/orders/order.js';
import { applyReport } from '../../domain/orders/report.js';
import { isEnded, isInFlight } from '../../domain/orders/states.js';
import { type Listed, lackedBy } from '../../domain/orders/unrecorded.js';
import { accountFamilyOf } from '../../domain/portfolio/account.js';
import { plural } from '../../domain/text.js';
import type { Broker } from '../../ports/broker.js';
import type { Ports } from '../../ports/index.js';
import type { AppContext } from '../context.js';
import { byAccount, type Sweep } from '../orders/cancel.js';
import { loadRun } from '../runs/journal.js';

// The cancels of a kill that the ledger cannot book: it lacks their orders, or it cannot be written.

/** All that it takes to trip the switch. A worker has no settings of its own. */
export type Switcher = Pick<AppContext, 'ports' | 'joinRedis'> & Partial<Pick<AppContext, 'settings'>>;

/** The pauses between one attempt to cancel and the next. A worker goes on after the last. */
export const RETRY_MS = [100, 200, 400, 800, 1600, 3200];

async function cancelAt(ports: Ports, broker: Broker, given: Order[]): Promise<Order[]> {
  const orders = new Map(given.map((order) => [order.key, order]));
  const open = (): Order[] => [...orders.values()].filter(({ status }) => isInFlight(status));
  for (const pauseMs of RETRY_MS) {
    if (open().length === 0) break;
    await broker.cancel(open());
    await ports.sleep(pauseMs);
    for (const order of open()) {
      const report = await broker.find(order).catch(() => null);
      orders.set(order.key, (report && applyReport(order, report)?.order) ?? order);
    }
  }
  return [...orders.values()];
}

const LACKED = { rule: 'unrecorded-order', message: 'it has a key of Bullpen and the ledger lacks it' };

/** In the ledger's form, only to be cancelled and shown. */
function asOrder(
  { key, symbol, side, quantity, limitPrice, placedAtMs, report, session }: Listed,
  runId: string,
): Order {
  const price = limitPrice ?? '1';
  const terms = { symbol, side, quantity, limitPrice: price, referencePrice: price };
  const blank = { accountId: '', strategyVersion: '', build: '', needsApproval: null };
  const planned = plannedOrder(
    { ...terms, purpose: 'manual', target: null, sector: null, averageVolume: null },
    { ...blank, runId, asOf: session, session, watched: true },
  );
  const { brokerId, status, filledQuantity, filledValue, fees } = report;
  const heard = { brokerId, status, filledQuantity, filledValue, fees };
  return { ...planned, ...heard, key: key ?? brokerId, claimedAtMs: placedAtMs, reasons: [LACKED] };
}

/** Only a client order id proves an order to be Bullpen's. */
async function cancelLacked(ports: Ports, config: Config, killId: string): Promise<Order[]> {
  const broker = ports.brokerFor(config, ports.nowMs);
  if (!broker.dedupes) return [];
  const today = marketOf(config).calendar.dateAt(ports.nowMs());
  const open = (await broker.statement()).orders.map((order) => ({ ...order, session: today }));
  const keys = open.flatMap(({ key }) => key ?? []);
  const known = await ports.store.ledger.read({ accountId: '', keys }).catch(() => ({ orders: [] }));
  const lacked = lackedBy(known.orders, open, true).map((one) => asOrder(one, killId));
  return cancelAt(ports, broker, lacked);
}

/** The settings of each real account in the ledger, and the config's in case the ledger is too old to have it. */
async function realAccounts(app: Switcher): Promise<Config[]> {
  const { ports } = app;
  const accounts = await ports.store.ledger.accounts().catch(() => []);
  const loaded = await Promise.allSettled(accounts.map(({ lastRunId }) => loadRun(ports, lastRunId)));
  const configs = loaded.flatMap((one) => (one.status === 'fulfilled' ? one.value.run.config : []));
  try {
    const config = app.settings?.().config;
    if (config && !configs.map(accountFamilyOf).includes(accountFamilyOf(config))) configs.push(config);
  } catch {
    // A broken config must not stand in a kill's way.
  }
  return configs.filter((config) => !isSimulated(config));
}

/** Cancels the open orders that have a key of Bullpen's and that the ledger lacks, as after a restore. */
export async function cancelUnrecorded(app: Switcher, killId: string): Promise<Sweep> {
  const errors: Sweep['errors'] = [];
  const swept = await Promise.all(
    (await realAccounts(app)).map((config) =>
      cancelLacked(app.ports, config, killId).catch((error: unknown) => {
        const message = `${accountFamilyOf(config)} was not searched for orders that the ledger lacks: ${messageOf(error)}`;
        errors.push({ code: 'search_failed', message });
        return [];
      }),
    ),
  );
  // Projects that share an account at the broker each find the same orders.
  const byKey = new Map(swept.flat().map((order) => [order.key, order]));
  return { orders: [...byKey.values()], errors };
}

/** Null if the ledger cannot even be read. */
async function cancelRecorded({ ports }: Switcher): Promise<Order[] | null> {
  const open = await ports.store.ledger.orders({ unended: true }).catch(() => null);
  if (open === null) return null;
  const real = open.filter(({ watched, purpose }) => watched && purpose !== 'flatten');
  const swept = byAccount(real).map(({ runId, orders }) =>
    loadRun(ports, runId)
      .then(({ run }) => cancelAt(ports, ports.brokerFor(run.config, ports.nowMs), orders))
      .catch(() => orders),
  );
  return (await Promise.all(swept)).flat();
}

/** Whether the flag is now set in Redis. Its name comes from the store's id. */
async function flagInRedis(app: Switcher): Promise<boolean> {
  await app.joinRedis();
  const { bus, store } = app.ports;
  if (bus === null || store.id === '') return false;
  await bus.setKilled(true);
  return true;
}

/** Does all of a kill that needs no write to the store, and fails with what was done and what was not. */
export async function killWithoutStore(
  app: Switcher,
  killId: string,
  fault: BullpenError,
  stored: boolean,
): Promise<never> {
  const flagged = await flagInRedis(app).catch(() => false);
  const recorded = await cancelRecorded(app);
  const { orders: lacked, errors } = await cancelUnrecorded(app, killId);
  const orders = [...(recorded ?? []), ...lacked];
  const open = orders
    .filter(({ status }) => !isEnded(status))
    .map(({ side, quantity, symbol }) => `${side} ${quantity} ${symbol}`);
  const flag = flagged
    ? 'The kill switch is on in Redis only, which forgets it when it stops.'
    : 'The kill switch is NOT on: run "bullpen down", and stop any other worker.';
  const said = [
    fault.message,
    stored ? 'The kill switch is on.' : flag,
    `${plural(orders.length - open.length, 'order')} ended at the broker.`,
    ...(open.length > 0 ? [`STILL OPEN or unsent: ${open.join(', ')}.`] : []),
    ...(recorded === null
      ? ['The ledger could not be read, so look at the broker for more, and cancel them there.']
      : []),
    ...errors.map(({ message }) => message),
    'Nothing was sold. Run "bullpen kill" again once the store works.',
  ];
  throw new BullpenError(fault.code, said.join(' '));
}
