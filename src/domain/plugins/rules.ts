import * as z from 'zod';
import { type Intent, isProtective } from '../orders/order.js';
import type { RiskView } from '../portfolio/risk-view.js';
import type { Reason } from '../risk/verdict.js';
import type { AccountSummary, RuleAnswer } from './api.js';
import { causeOf, oneLine, type Plugins, readPluginAnswer } from './plugin.js';

// A reason is shown inside a sentence of ours.
const reason = z
  .string()
  .transform((text) => oneLine(text).replace(/\.$/, ''))
  .pipe(z.string().min(1));
const answerSchema = z.discriminatedUnion('action', [
  z.object({ action: z.enum(['reject', 'ask']), reason }),
  z.object({ action: z.literal('reduce'), shares: z.int().min(0), reason }),
]);

const summaryOf = ({ cash, equity, holdings, open }: RiskView): AccountSummary => ({
  cash,
  equity,
  positions: holdings.map(({ symbol, quantity, price, sector }) => ({ symbol, quantity, price, sector })),
  openOrders: open.map(({ symbol, side, quantity, price, sector }) => ({
    symbol,
    side,
    quantity,
    limitPrice: price,
    sector,
  })),
});

type Said = RuleAnswer & { rule: string };

/** Each rule gets copies of its own, so none can change the order, the book or what the next one sees. */
function hear(rules: Plugins['rules'], { symbol, side, quantity, limitPrice, sector }: Intent, book: RiskView): Said[] {
  return rules.flatMap(({ name: rule, check }): Said[] => {
    try {
      const order = { symbol, side, quantity, limitPrice, sector };
      const answer = readPluginAnswer(answerSchema, check(order, summaryOf(book)));
      return answer === undefined ? [] : [{ ...answer, rule }];
    } catch (error) {
      return [{ rule, action: 'reject', reason: `denied, since it could not be checked: ${causeOf(error)}` }];
    }
  });
}

const reasonsTo = (action: Said['action'], said: Said[]): Reason[] =>
  said.filter((answer) => answer.action === action).map(({ rule, reason: message }) => ({ rule, message }));

/** What the user's rules make of an order. `quantity` never grows, and is 0 when one of them refuses. */
export function applyRules(
  rules: Plugins['rules'],
  order: Intent,
  book: RiskView,
): { quantity: number; reasons: Reason[]; asks: Reason[] } {
  const said = isProtective(order) || order.quantity === 0 ? [] : hear(rules, order, book);
  const cuts = said.flatMap((answer) => (answer.action === 'reduce' && answer.shares < order.quantity ? [answer] : []));
  const quantity = Math.min(order.quantity, ...cuts.map(({ shares }) => shares));
  // The claim will show them the smaller order, and by then it is too late to ask a person about it.
  const again = cuts.length > 0 && quantity > 0 && reasonsTo('reject', said).length === 0;
  const final = again ? hear(rules, { ...order, quantity }, book) : said;
  const refusals = reasonsTo('reject', final);
  return {
    quantity: refusals.length > 0 ? 0 : quantity,
    reasons: [...refusals, ...reasonsTo('reduce', cuts)],
    asks: reasonsTo('ask', final),
  };
}
