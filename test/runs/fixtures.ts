import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AppContext } from '../../src/app/context.js';
import { audit } from '../../src/app/portfolio/books.js';
import type { MarketId } from '../../src/domain/markets/types.js';
import { settle } from '../../src/domain/portfolio/bookkeeping.js';
import { withBalances } from '../../src/domain/portfolio/reconcile.js';
import type { Broker } from '../../src/ports/broker.js';
import type { Ports } from '../../src/ports/index.js';
import { marketFiles, type Path } from '../support/market.js';
import { type PlainRun, runPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

/** Consecutive trading days on both markets. */
export const [MON, TUE, WED, THU] = ['2025-05-12', '2025-05-13', '2025-05-14', '2025-05-15'] as const;

export const auditOf = (ports: Ports) => audit({ ports } as AppContext);
export const rulesOf = (item?: { reasons: { rule: string }[] }) => item?.reasons.map(({ rule }) => rule);

/** A fresh home that trades a small invented data folder. */
export async function trading(paths: Record<string, Path>, settings: object = {}, market: MarketId = 'us') {
  const folder = scratch({ ...marketFiles(paths, market), 'market/fundamentals/.keep': '' });
  const ports = await testPorts(join(folder, 'home'));
  const config = { market, data: { source: 'files', path: join(folder, 'market') }, ...settings };
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  const run = (asOf: string, more: Partial<PlainRun> = {}) =>
    runPlainly(ports, { asOf, config, path: join(folder, 'bullpen.yml'), ...more });
  const order =
    (side: 'buy' | 'sell') =>
    (asOf: string, symbol: string, quantity: number, more: Partial<PlainRun> = {}) =>
      run(asOf, { runId: `${side}-${symbol}-${asOf}`, order: { side, symbol, quantity }, ...more });
  const plainBroker = ports.brokerFor;
  return {
    ports,
    folder,
    config,
    run,
    write,
    buy: order('buy'),
    sell: order('sell'),
    setBars(next: Record<string, Path>) {
      for (const [name, text] of Object.entries(marketFiles(next, market))) write(name, text);
    },
    declareSplit: (row: string) =>
      write('market/fundamentals/splits.csv', `symbol,execution_date,split_from,split_to\n${row}\n`),
    /** Replaces some of the paper broker's methods, and what was replaced before. */
    wrapBroker(wrap: (real: Broker) => Partial<Broker>) {
      ports.brokerFor = (...given) => {
        const real = plainBroker(...given);
        return Object.assign(Object.create(real), wrap(real));
      };
    },
    orders: () => ports.store.ledger.orders({}),
    /** With every known fill in it. */
    async account() {
      const [account] = await ports.store.ledger.accounts();
      if (account === undefined) throw new Error('no account is open');
      return settle(account, Number.POSITIVE_INFINITY);
    },
    /** What the paper broker's own books hold at the end of time. */
    async atBroker() {
      const [summary] = await ports.store.runs.list({ limit: 1 });
      if (summary === undefined) throw new Error('nothing has run');
      const traded = await plainBroker(summary.run.config, () => Number.POSITIVE_INFINITY).statement();
      const [account] = await ports.store.ledger.accounts();
      const { positions } = account ? withBalances(traded, account.nonTrade) : traded;
      return Object.fromEntries(positions.map(({ symbol, quantity }) => [symbol, quantity]));
    },
  };
}
