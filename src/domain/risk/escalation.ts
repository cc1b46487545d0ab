import type { Config } from '../config.js';
import { dec, formatPercent } from '../money.js';
import { type Intent, isProtective } from '../orders/order.js';
import type { RiskView } from '../portfolio/risk-view.js';
import type { Reason } from './verdict.js';

export interface Circumstances {
  book: RiskView;
  config: Config;
  regimeBreaks: string[];
  newsCredibility: number | null;
  /** Real money is at stake. */
  live: boolean;
  strategyVersion: string;
  unproven?: true;
}

type Trigger = (order: Intent, circumstances: Circumstances) => string | false;

export const TRIGGERS: Record<string, Trigger> = {
  'loss-near-limit': ({ side }, { book, config: { approval, risk } }) =>
    side === 'buy' &&
    dec(risk.maxDailyLoss).times(approval.lossNear).lte(book.dayLoss) &&
    `the day's loss is ${formatPercent(book.dayLoss)}, near its limit of ${formatPercent(risk.maxDailyLoss)}`,
  'regime-break': ({ side }, { regimeBreaks }) => side === 'buy' && regimeBreaks.length > 0 && regimeBreaks.join('; '),
  'low-credibility-news': (order, { book, newsCredibility, config: { approval } }) =>
    order.side === 'buy' &&
    newsCredibility !== null &&
    newsCredibility < approval.lowCredibility &&
    dec(order.limitPrice).times(order.quantity).gte(dec(book.base).times(approval.largeBuy)) &&
    `a buy of ${order.symbol} for ${formatPercent(approval.largeBuy)} of the account or more rests on news of ` +
      `credibility ${newsCredibility.toFixed(2)}, below ${approval.lowCredibility}`,
  'new-strategy': (_order, { book, live, strategyVersion }) =>
    live &&
    !book.liveVersions.includes(strategyVersion) &&
    `this is the first live trade of strategy ${strategyVersion}`,
  'adopted-shares': ({ side, purpose, symbol }, { book }) =>
    side === 'sell' &&
    purpose === 'plan' &&
    book.holdings.some((held) => held.symbol === symbol && held.adopted) &&
    `it sells ${symbol}, which you bought yourself; "bullpen reconcile --agree ${symbol}" allows that for good`,
  'no-proof': (_order, { unproven }) => unproven === true && 'the run was started in Temporal with no proof of who did',
  'approval-always': (_order, { config }) => config.approval.mode === 'always' && 'approval.mode is "always"',
};

/** Why a person must be asked about an order that the limits allow. */
export function escalations(order: Intent, circumstances: Circumstances): Reason[] {
  if (isProtective(order)) return [];
  return Object.entries(TRIGGERS).flatMap(([rule, trigger]) => {
    const message = trigger(order, circumstances);
    return message === false ? [] : [{ rule, message }];
  });
}
