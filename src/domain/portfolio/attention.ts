import * as z from 'zod';
import type { Config } from '../config.js';
import { dayOf, MINUTE_MS } from '../dates.js';
import type { Market } from '../markets/types.js';
import { dec, formatMoney, moneySchema } from '../money.js';
import type { Order } from '../orders/order.js';
import { clockAt } from '../orders/timing.js';
import { weightsStrategyOf } from '../strategies/config.js';
import type { Account } from './account.js';
import { isSplit } from './corporate-actions.js';
import { blocksOf } from './risk-view.js';
import { isIntraday, isWithheld, stopOf } from './stops.js';

/** Something that needs the owner. Its message says what to do, and it goes when that is done. */
export const attentionSchema = z.strictObject({ code: z.string(), message: z.string() });
export type Attention = z.infer<typeof attentionSchema>;

export interface Guarding {
  config: Config;
  market: Market;
  open: Order[];
  restsStops: boolean;
  onPaper: boolean;
  kill: { keepStops?: true } | null;
  nowMs: number;
}

export const stopViewSchema = z.strictObject({
  price: moneySchema,
  rule: z.string(),
  /** `resting` at the broker, checked by the `guard` while it runs, checked at the `close`, or `none` that stands. */
  kind: z.enum(['resting', 'guard', 'close', 'none']),
});
export type StopView = z.infer<typeof stopViewSchema>;

/** A holding's stop, and what enforces it. Null when the settings give it none. */
export function stopViewOf(account: Account, symbol: string, guarding: Guarding): StopView | null {
  const { config, market, open, kill, onPaper, nowMs } = guarding;
  const held = account.positions[symbol];
  const stop = held && stopOf(symbol, held, config, market, market.calendar.dateAt(nowMs));
  if (!stop) return null;
  const resting = open.find(
    (one) => one.purpose === 'stop' && one.symbol === symbol && one.status === 'working' && one.cancelAtMs === null,
  );
  if (resting)
    return {
      price: resting.limitPrice,
      rule: stop.rule,
      kind: resting.quantity < held.quantity && !Number.isInteger(held.quantity) ? 'guard' : 'resting',
    };
  const intraday = isIntraday(account, config);
  const isOff = isWithheld(account, symbol) || (kill !== null && !(onPaper && intraday && !account.stopsCancelled));
  return {
    price: stop.level,
    rule: stop.rule,
    kind: isOff ? 'none' : !intraday ? 'close' : onPaper ? 'resting' : 'guard',
  };
}

/** How long the guard may be silent before that is news. It rests for half an hour while the market is closed. */
const SILENCE_MS = { open: 5 * MINUTE_MS, closed: 45 * MINUTE_MS };

function aboutStops(account: Account, guarding: Guarding): Attention[] {
  const { config, market, open, restsStops, onPaper, kill, nowMs } = guarding;
  const items: Attention[] = [];
  const add = (code: string, message: string): number => items.push({ code, message });
  const kinds = Object.keys(account.positions).map(
    (symbol) => [symbol, stopViewOf(account, symbol, guarding)?.kind] as const,
  );
  const having = (...wanted: string[]): string =>
    kinds.flatMap(([symbol, kind]) => (kind && wanted.includes(kind) ? [symbol] : [])).join(', ');
  if (kill && having('none')) add('no-stop', `No stop guards ${having('none')} until "bullpen resume".`);
  for (const [symbol, kind] of kinds) {
    const { exitsHeld, exiting, stopFault } = account.positions[symbol] ?? {};
    if (exitsHeld)
      add(
        'exits-held',
        `An exit is due for ${symbol}, and nothing sells it until "bullpen reconcile --agree ${symbol}".`,
      );
    else if (exiting?.failure && !kill) {
      const next = onPaper
        ? 'The next run tries again.'
        : 'The guard keeps trying while "bullpen up" runs; or sell it at the broker.';
      add('exit-unfinished', `The ${exiting.rule} exit of ${symbol} has left shares: ${exiting.failure}. ${next}`);
    } else if (kind === 'none' && !kill)
      add('no-stop', `No stop guards ${symbol} until its shares or its price are settled. See "bullpen reconcile".`);
    else if (
      kind === 'guard' &&
      restsStops &&
      !open.some((one) => one.symbol === symbol && one.purpose !== 'stop' && one.status !== 'planned')
    ) {
      const cause = stopFault ? `: ${stopFault.message}` : '';
      add(
        'no-stop',
        `No stop rests at the broker for ${symbol}${cause}. The guard stands in, and places one, while "bullpen up" runs.`,
      );
    }
  }
  for (const { symbol, reason } of account.unprotected ?? []) {
    if (onPaper && symbol in account.positions && !isWithheld(account, symbol))
      add(
        'no-stop',
        `No stop was checked for ${symbol} on ${account.asOf}: ${reason.replace(/\.$/, '')}. Bring its data up to date, or sell it.`,
      );
  }
  const silenceMs = SILENCE_MS[clockAt(market.calendar, nowMs).isOpen ? 'open' : 'closed'];
  if (!onPaper && kinds.length > 0 && account.guard?.fault)
    add('guard-failing', `The guard cannot do its work: ${account.guard.fault}`);
  else if (!onPaper && having('guard', 'close') && nowMs - (account.guard?.atMs ?? 0) > silenceMs)
    add(
      'guard-off',
      `The guard is not running, so nothing watches ${having('guard', 'close')}. Start it with "bullpen up --detach".`,
    );
  if (account.closeOnly && config.exits.trigger === undefined)
    add(
      'choose-trigger',
      'Stops are checked only at the close. Set exits.trigger to intraday to have them stand all day, or to close to keep it so.',
    );
  return items;
}

/** How long an estimate stays on the list. Most are right, and need no answer. */
const ESTIMATE_SHOWN_DAYS = 30;
const TAKEN_FOR = { fee: 'a correction of fees', interest: 'interest', transfer: 'a transfer of yours' };

export function attentionOf(account: Account, guarding: Guarding): Attention[] {
  const { halt, closedOut, receivables, asOf } = account;
  const items = aboutStops(account, guarding);
  const add = (code: string, message: string): number => items.push({ code, message });
  const overdue = weightsStrategyOf(guarding.config) && account.targets?.stable?.overdue;
  if (overdue) add('rebalance-overdue', `A rebalance has been due since ${overdue.since}. ${overdue.message}`);
  if (halt) add('halted', `Buying is halted: ${halt.message}. Allow it again with "bullpen resume".`);
  for (const [symbol, why] of Object.entries(blocksOf(account, guarding.open).blocked))
    add('blocked', `${symbol} is blocked: ${why}.`);
  for (const [symbol, { date, cash }] of Object.entries(closedOut)) {
    if (dayOf(asOf) - dayOf(date) > ESTIMATE_SHOWN_DAYS) continue;
    const cure = `If holders got something else, say so with "bullpen declare ${symbol}".`;
    add(
      'closed-out',
      `The prices of ${symbol} ended, so it was closed out on ${date} for an estimated ${cash}. ${cure}`,
    );
  }
  const { cashDecimals } = guarding.market;
  for (const { date, amount, kind, inDoubt } of account.guesses ?? []) {
    if (!inDoubt || dayOf(asOf) - dayOf(date) > ESTIMATE_SHOWN_DAYS) continue;
    const moved = `${formatMoney(dec(amount).abs(), cashDecimals)} ${dec(amount).gt(0) ? 'came in' : 'went out'}`;
    const cure = `Confirm or correct that with "bullpen reconcile --on ${date} --was KIND": interest, fee or transfer.`;
    add(
      'unexplained-cash',
      `The broker does not say why ${moved} on ${date}. It counts as ${TAKEN_FOR[kind]}. ${cure}`,
    );
  }
  for (const { symbol, date, payDate, shares } of receivables.filter(isSplit)) {
    if (!shares[symbol] || (payDate ?? date) >= asOf) continue;
    const cure = `If it was no split, run "bullpen declare ${symbol} --on ${date}" with --spin-off or --real.`;
    add('undelivered', `The broker has yet to book the split of ${symbol} on ${date}. ${cure}`);
  }
  return items;
}
