import { dec } from '../money.js';
import type { Intent } from '../orders/order.js';
import { describeUnrecorded, type Unrecorded } from '../orders/unrecorded.js';
import type { Fill } from '../portfolio/account.js';
import type { Alert } from '../portfolio/alerts.js';
import type { Reason } from '../risk/verdict.js';
import type { EventEnvelope } from '../runs/event.js';
import type { RunError } from '../runs/state.js';
import type { OrderView } from '../runs/view.js';
import { plural } from '../text.js';
import type { AlertKind } from './config.js';

/** What a person is told. Only the title is sure to be our own words. */
export interface Notice {
  kind: AlertKind | 'test';
  title: string;
  /** Cut to fit. */
  lines: string[];
  /** Never cut. */
  advice: string | null;
  eventIds: string[];
  runId: string | null;
  link: string | null;
  /** What a button sends back, beside the decision. */
  ticket?: string;
}

type Words = Pick<Notice, 'title' | 'lines' | 'advice'> & { kind: AlertKind };

const words = (kind: AlertKind, title: string, lines: string[], advice: string | null = null): Words => ({
  kind,
  title,
  lines,
  advice,
});

const CHECK_BROKER = 'Compare with the broker: bullpen reconcile';

function approval(
  { orders, reasons, expiresAt }: { orders: Intent[]; reasons: Reason[]; expiresAt: string },
  runId: string,
): Words {
  const lines = [
    `${plural(orders.length, 'order')}:`,
    ...orders.map(({ side, quantity, symbol, limitPrice }) => `${side} ${quantity} ${symbol}, limit ${limitPrice}`),
    ...reasons.map(({ message }) => `Why you are asked: ${message}`),
  ];
  const expiry = `${expiresAt.slice(0, 16).replace('T', ' ')} market time`;
  return words(
    'approval',
    'Approval wanted',
    lines,
    `Expires ${expiry}. Answer with: bullpen approve ${runId} (or reject)`,
  );
}

function fill({ side, quantity, symbol, value, account }: Fill & { account: string }): Words | null {
  if (quantity === 0) return null;
  const price = dec(value).div(quantity).round(4).toString();
  return words('fill', 'Filled', [
    `${side === 'buy' ? 'Bought' : 'Sold'} ${quantity} ${symbol} at ${price} in ${account}`,
  ]);
}

const unsettled = (title: string, { side, quantity, symbol, key }: OrderView, advice: string): Words =>
  words('unknown', title, [`${side} ${quantity} ${symbol}, order ${key}`], advice);

function holdings({ alerts = [] }: { alerts?: Alert[] }): Words | null {
  const stuck = alerts.filter(({ kind }) => kind === 'blocked' || kind === 'unprotected');
  const lines = stuck.map(({ symbol, kind, message }) => `${symbol} is ${kind}: ${message}`);
  return lines.length === 0 ? null : words('blocked', 'Symbol blocked or unprotected', lines, CHECK_BROKER);
}

function ending(
  { status, outcome, errors }: { status: string; outcome: string | null; errors: RunError[] },
  runId: string,
): Words | null {
  const [lines, advice] = [errors.map(({ message }) => message), `See: bullpen show ${runId}`];
  if (outcome === 'halted') return words('halt', 'Run halted', lines, advice);
  return status === 'failed' ? words('failed', 'Run failed', lines, advice) : null;
}

type Fault = { account: string; symbol: string; message: string };

interface Digest {
  account: string;
  date: string;
  equity: string;
  change: number;
  benchmark: { symbol: string; change: number } | null;
  fills: { side: string; symbol: string; quantity: number; price: string }[];
  attention: { message: string }[];
}

function digest({ account, date, equity, change, benchmark, fills, attention }: Digest): Words {
  const signed = (fraction: number): string => `${fraction < 0 ? '' : '+'}${(fraction * 100).toFixed(2)}%`;
  const against = benchmark ? `; ${benchmark.symbol} ${signed(benchmark.change)}` : '';
  return words('digest', `Close of ${date}`, [
    `${account}: equity ${equity}, ${signed(change)} on the day${against}`,
    ...attention.map(({ message }) => message),
    ...fills.map(
      ({ side, quantity, symbol, price }) => `${side === 'buy' ? 'Bought' : 'Sold'} ${quantity} ${symbol} at ${price}`,
    ),
  ]);
}

type Act = { by: string; reason: string | null };
const actLine = ({ by, reason }: Act): string => `By ${by}${reason ? `: ${reason}` : ''}`;

/** By event type. Each names the payload that its event is written with. */
const WORDING: Record<string, (payload: never, runId: string) => Words | null> = {
  APPROVAL_REQUESTED: approval,
  FILL_BOOKED: fill,
  ORDER_UNKNOWN: (order: OrderView) =>
    unsettled('Order outcome unknown', order, 'Bullpen is asking the broker. See: bullpen orders'),
  ORDER_NEEDS_PERSON: (order: OrderView) =>
    unsettled('Order needs a person', order, 'Look it up at the broker, then see: bullpen resolve --help'),
  KILL_TRIPPED: (act: Act) =>
    words('halt', 'Kill switch tripped', [actLine(act)], 'Nothing is sent until: bullpen resume'),
  ACCOUNT_HALTED: ({ account, message }: Reason & { account: string }) =>
    words('halt', 'Account halted', [`${account}: ${message}`], 'Clear it with: bullpen resume'),
  HALT_LIFTED: ({ account }: { account: string }) =>
    words(
      'halt',
      'Halt lifted',
      [`${account}: the loss that halted it was a fault in the data, or a split`],
      'See it with: bullpen portfolio',
    ),
  DIFFERENCE_FOUND: ({ symbol, message }: Alert) =>
    words('blocked', 'Symbol blocked', [`${symbol}: ${message}`], CHECK_BROKER),
  // One without a key is most often the owner's own.
  UNRECORDED_FOUND: (one: Unrecorded) =>
    one.key === null
      ? null
      : words('blocked', 'Order missing from the ledger', [describeUnrecorded(one)], CHECK_BROKER),
  POSITIONS_DONE: holdings,
  GUARD_DONE: holdings,
  CANARY_ROLLED_BACK: (act: Act & { version: string; account: string }) =>
    words(
      'rollback',
      'Canary rolled back',
      [`Version ${act.version} in ${act.account}`, actLine(act)],
      'See: bullpen strategy list',
    ),
  RUN_ENDED: ending,
  RUN_MISSED: ({ schedule, dates, why }: { schedule: string; dates: string[]; why: string }) =>
    words(
      'missed',
      'Scheduled run missed',
      [why, `Schedule ${schedule}, on ${dates.join(', ')}`],
      'It is made up while its session lasts. Or run it by hand with: bullpen run',
    ),
  EXIT_UNFINISHED: ({ account, symbol, message }: Fault) =>
    words(
      'guard',
      'Exit unfinished',
      [`${symbol} in ${account}: ${message}`],
      'The guard keeps trying. See: bullpen portfolio',
    ),
  STOP_REFUSED: ({ account, symbol, message }: Fault) =>
    words(
      'guard',
      'No stop rests',
      [`${symbol} in ${account}: ${message}`],
      'The guard stands in, and tries again. See: bullpen portfolio',
    ),
  GUARD_FAILED: ({ account, message }: Fault) =>
    words(
      'guard',
      'The guard cannot work',
      [`${account}: ${message}`],
      'Only resting stops hold until it can. See: bullpen doctor',
    ),
  WORKFLOW_RESTORED: ({ what, closedAs }: { what: string; closedAs: string }) =>
    words(
      'guard',
      'Restored in Temporal',
      [`The workflow of ${what} was ${closedAs}, and has been put back.`],
      'To stop trading, use: bullpen kill',
    ),
  ALERT_FAILED: ({ channel, why, isNew }: { channel: string; why: string; isNew?: boolean }) =>
    isNew
      ? words('failed', 'An alert channel is dead', [`${channel}: ${why}`], 'Mend it, then run: bullpen alerts test')
      : null,
  DAY_DIGEST: digest,
};

/** Null for an event that nobody need hear of. */
export const wordsFor = ({ event_type, payload, correlation_id }: EventEnvelope): Words | null =>
  WORDING[event_type]?.(payload as never, correlation_id) ?? null;
