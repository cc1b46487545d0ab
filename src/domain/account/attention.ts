import * as z from 'zod';
import { dayOf } from '../dates.js';
import type { Order } from '../orders/order.js';
import type { Account } from './account.js';
import { blocksOf } from './book.js';
import { isSplit } from './corporate-actions.js';

/** Something that needs the owner. Its message says what to do, and it goes when that is done. */
export const attentionSchema = z.strictObject({ code: z.string(), message: z.string() });
export type Attention = z.infer<typeof attentionSchema>;

/** How long an estimate stays on the list. Most are right, and need no answer. */
const ESTIMATE_SHOWN_DAYS = 30;

export function attentionOf(account: Account, open: Order[], killed: boolean): Attention[] {
  const { halt, closedOut, positions, receivables, asOf } = account;
  const items: Attention[] = [];
  const add = (code: string, message: string): number => items.push({ code, message });
  if (killed) add('kill-switch', 'The kill switch is on. Clear it with "bullpen resume".');
  if (halt) add('halted', `Buying is halted: ${halt.message}. Allow it again with "bullpen resume".`);
  for (const [symbol, why] of Object.entries(blocksOf(account, open).blocked))
    add('blocked', `${symbol} is blocked: ${why}.`);
  for (const [symbol, { adopted }] of Object.entries(positions)) {
    if (adopted?.exitsHeld)
      add('exits-held', `No exit sells the adopted ${symbol} until you run "bullpen reconcile --agree ${symbol}".`);
  }
  for (const [symbol, { date, cash }] of Object.entries(closedOut)) {
    if (dayOf(asOf) - dayOf(date) > ESTIMATE_SHOWN_DAYS) continue;
    const cure = `If holders got something else, say so with "bullpen declare ${symbol}".`;
    add(
      'closed-out',
      `The prices of ${symbol} ended, so it was closed out on ${date} for an estimated ${cash}. ${cure}`,
    );
  }
  for (const { symbol, date, payDate, shares } of receivables.filter(isSplit)) {
    if (!shares[symbol] || (payDate ?? date) >= asOf) continue;
    const cure = `If it was no split, run "bullpen declare ${symbol} --on ${date}" with --spin-off or --real.`;
    add('undelivered', `The broker has yet to book the split of ${symbol} on ${date}. ${cure}`);
  }
  return items;
}
