import { configSchema, type Limits } from '../../src/domain/config.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { type Intent, type Order, plannedOrder } from '../../src/domain/orders/order.js';
import { type Account, type Fill, newAccount, type Position } from '../../src/domain/portfolio/account.js';
import { type RiskView, riskViewOf } from '../../src/domain/portfolio/risk-view.js';
import type { PlanContext, TradeRequest } from '../../src/domain/risk/plan.js';
import type { RiskContext } from '../../src/domain/risk/rule.js';

export const CONFIG = configSchema.parse({});
export const US = marketOf({ market: 'us', closures: [] });
export const KRX = marketOf({ market: 'krx', closures: [] });
export const [AS_OF, SESSION] = ['2025-05-15', '2025-05-16'] as const;
export const NOW_MS = US.calendar.closeMs(AS_OF);

export const account = (more: Partial<Account> = {}): Account => ({ ...newAccount(CONFIG, AS_OF, '100000'), ...more });

export const position = ({ quantity = 10, cost = '1000', ...more }: Partial<Position> = {}): Position => ({
  quantity,
  cost,
  lots: [{ id: 'first', date: AS_OF, quantity, cost }],
  payout: '0',
  price: '100',
  priceDate: AS_OF,
  since: AS_OF,
  high: '100',
  sector: 'Tools',
  strategyVersion: 'v1',
  ...more,
});

export const fill = (more: Partial<Fill> = {}): Fill => ({
  key: 'k',
  symbol: 'ACME',
  side: 'buy',
  quantity: 10,
  value: '1000',
  fees: '0',
  date: SESSION,
  atMs: NOW_MS,
  sector: 'Tools',
  strategyVersion: 'v1',
  ...more,
});

export const held = (symbol: string, quantity: number, more: Partial<RiskView['holdings'][number]> = {}) => ({
  symbol,
  quantity,
  price: '100',
  sector: symbol,
  strategyVersion: 'v1',
  ...more,
});

export const open = (side: 'buy' | 'sell', symbol: string, quantity: number, protective = false) => ({
  ...held(symbol, quantity),
  side,
  protective,
});

export const buy = (quantity: number, more: Partial<Intent> = {}): Intent => ({
  symbol: 'ACME',
  side: 'buy',
  purpose: 'plan',
  quantity,
  target: null,
  referencePrice: '100',
  limitPrice: '100',
  sector: 'Tools',
  averageVolume: 1e9,
  ...more,
});
export const sell = (quantity: number, more: Partial<Intent> = {}) => buy(quantity, { side: 'sell', ...more });
export const exit = (quantity: number, more: Partial<Intent> = {}) => sell(quantity, { purpose: 'exit', ...more });

export const order = (intent: Intent, more: Partial<Order> = {}): Order => ({
  ...plannedOrder(intent, {
    accountId: 'a',
    runId: more.runId ?? 'r',
    strategyVersion: 'v1',
    asOf: AS_OF,
    session: SESSION,
    needsApproval: null,
  }),
  ...more,
});

export const request = (symbol: string, quantity: number, more: Partial<TradeRequest> = {}): TradeRequest => ({
  symbol,
  quantity,
  action: 'buy',
  purpose: 'plan',
  target: null,
  sector: symbol,
  averageVolume: 1e9,
  price: '100',
  why: { rule: 'vote', message: 'A test.' },
  dataFault: null,
  newsCredibility: null,
  ...more,
});

export type Setting = Partial<Omit<RiskContext & PlanContext, 'book' | 'limits'>> & {
  book?: Partial<RiskView>;
  limits?: Partial<Limits>;
};

/** 100,000 dollars in cash, the default limits, and a price of 100. */
export const context = ({ book, limits, ...more }: Setting = {}): RiskContext & PlanContext => ({
  runId: 'r',
  config: CONFIG,
  market: US,
  session: SESSION,
  quote: { price: '100', previousClose: '100' },
  commissionBps: 0,
  strategyVersion: 'v1',
  live: false,
  regimeBreaks: [],
  book: { ...riskViewOf(account(), [], NOW_MS, null), ...book },
  limits: { ...CONFIG.risk, ...limits },
  ...more,
});
