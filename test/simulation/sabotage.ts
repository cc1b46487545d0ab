import type { Order } from '../../src/domain/orders/order.js';
import type { LedgerState, Store } from '../../src/ports/store.js';
import type { Sabotage } from './world.js';

const withTransact = (store: Store, transact: Store['ledger']['transact']): Store => ({
  ...store,
  ledger: { ...store.ledger, transact },
});

/** Each transaction is shown a state that is not the true one. */
const deceiving = (falsify: (state: LedgerState) => Partial<LedgerState>): Sabotage => ({
  store: (store) =>
    withTransact(store, (scope, decide) =>
      store.ledger.transact(scope, (state) => decide({ ...state, ...falsify(state) })),
    ),
});

/** Send first and record afterwards: a claim stays in its own process until that next writes the order. */
export const noClaim: Sabotage = {
  store(store) {
    const unwritten = new Map<string, Order>();
    const recalled = (order: Order) => (order.status === 'planned' && unwritten.get(order.key)) || order;
    return withTransact(store, (scope, decide) =>
      store.ledger.transact(scope, (state) => {
        const change = decide({ ...state, orders: state.orders.map(recalled) });
        const isClaim = ({ status, delivery }: Order) =>
          status === 'sent' && delivery?.sends === 1 && delivery.turnedAway === 0;
        for (const order of change.orders?.filter(isClaim) ?? []) unwritten.set(order.key, order);
        return { ...change, orders: change.orders?.filter((order) => !isClaim(order)) };
      }),
    );
  },
};

export const freshKeys: Sabotage = {
  broker: (broker) => ({
    ...broker,
    submit: (order, sendByMs) => broker.submit({ ...order, key: `${order.key}-${order.delivery?.sends}` }, sendByMs),
  }),
};

/** In the simulation, a plan's digest is its run's id. */
export const forgedApproval: Sabotage = {
  store: (store) => {
    const forged = (state: LedgerState, runId = '') => ({ ...state, run: { ...state.run, approvedDigest: runId } });
    const read: Store['ledger']['read'] = async (scope) => forged(await store.ledger.read(scope), scope.runId);
    return withTransact({ ...store, ledger: { ...store.ledger, read } }, (scope, decide) =>
      store.ledger.transact(scope, (state) => decide(forged(state, scope.runId))),
    );
  },
};

export const claimBlindToKill = deceiving(({ run }) => ({ killed: false, run: { ...run, ended: false } }));

/** Open orders look as if nothing of them were left to fill. */
export const noReservations = deceiving(({ orders }) => ({
  orders: orders.map((order) => (order.status === 'working' ? { ...order, limitPrice: '0' } : order)),
}));

export const lostCancels: Sabotage = { broker: (broker) => ({ ...broker, cancel: async () => new Map() }) };

export const cancelsEverything: Sabotage = {
  broker: (broker) => ({
    ...broker,
    async cancel(orders) {
      const open = (await broker.statement()).orders;
      return broker.cancel(open.map(({ report }) => ({ ...orders[0], brokerId: report.brokerId })));
    },
  }),
};

export const lostFills: Sabotage = {
  store: (store) =>
    withTransact(store, (scope, decide) =>
      store.ledger.transact(scope, (state) => {
        const change = decide(state);
        return change.orders?.some(({ status }) => status === 'cancelled') ? { ...change, account: undefined } : change;
      }),
    ),
};

/** A stop counts as gone as soon as its cancel is asked for. */
export const noWaitForStop: Sabotage = {
  store(store) {
    const hasty = (state: LedgerState) => ({
      ...state,
      orders: state.orders.filter(({ purpose, cancelAtMs }) => purpose !== 'stop' || cancelAtMs === null),
    });
    const read: Store['ledger']['read'] = async (scope) => hasty(await store.ledger.read(scope));
    return withTransact({ ...store, ledger: { ...store.ledger, read } }, (scope, decide) =>
      store.ledger.transact(scope, (state) =>
        decide(
          state.orders.some(({ key, purpose }) => scope.keys?.includes(key) && purpose === 'stop')
            ? state
            : hasty(state),
        ),
      ),
    );
  },
};
