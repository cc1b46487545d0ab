import { type Config, commissionBps } from '../config.js';
import { isJump } from '../data/jumps.js';
import type { Row } from '../data/rows.js';
import { dateOf, type IsoDate, MINUTE_MS } from '../dates.js';
import { digestOf } from '../digest.js';
import type { Market } from '../markets/types.js';
import { BASIS_POINT, dec, formatPercent, least, type Money, priceOf } from '../money.js';
import type { Order } from '../orders/order.js';
import { isEnded } from '../orders/states.js';
import type { Reason } from '../risk/verdict.js';
import { teamsRestOf } from '../strategies/config.js';
import type { Account, Fill, Position } from './account.js';
import { settle } from './bookkeeping.js';
import { withPosition } from './books.js';

export interface Stop extends Reason {
  level: Money;
}

export const isIntraday = ({ closeOnly }: Account, { exits }: Config): boolean =>
  (exits.trigger ?? (closeOnly ? 'close' : 'intraday')) === 'intraday';

export const hasStops = ({ exits }: Config): boolean => exits.stopLoss !== null || exits.trailingStop !== null;

export const stopLossOf = (held: Pick<Position, 'stopLoss'>, { exits }: Config): number | null =>
  exits.stopLoss && Math.min(exits.stopLoss, held.stopLoss ?? 1);

/** The higher of a holding's stop-loss and its trailing stop, on a valid tick. Null when it has neither. */
export function stopOf(symbol: string, held: Position, config: Config, market: Market, date: IsoDate): Stop | null {
  if (symbol === teamsRestOf(config)) return null;
  const { exits } = config;
  const outlay = dec(held.cost).minus(held.payout).div(held.quantity);
  const stops = [
    { rule: 'stop-loss', from: outlay, fall: stopLossOf(held, config), what: 'cost' },
    { rule: 'trailing-stop', from: dec(held.high), fall: exits.trailingStop, what: 'its high' },
  ].flatMap(({ from, fall, ...rest }) =>
    fall === null ? [] : [{ ...rest, fall, level: from.minus(from.times(fall)) }],
  );
  const [highest] = stops.sort((a, b) => b.level.cmp(a.level));
  if (highest === undefined || highest.level.lte(0)) return null;
  const level = market.toTick(highest.level, date, 'down', held.type).toString();
  const message = `its stop was ${level}, ${formatPercent(highest.fall)} below ${highest.what}`;
  return level === '0' ? null : { rule: highest.rule, message, level };
}

/** Whether no rule may sell a holding now, because a person or the broker has yet to say what it is. */
export const isWithheld = ({ positions, differences, jumps, announced }: Account, symbol: string): boolean =>
  Boolean(positions[symbol]?.exitsHeld || jumps[symbol]?.split || announced?.unpriced.includes(symbol)) ||
  differences[symbol]?.canExit === false;

/** A stop belongs to the position, so its key names no run. Equal keys mean equal terms, also after a restore. */
export const stopKey = (accountId: string, symbol: string, terms: unknown[]): string =>
  `bp-${digestOf([accountId, 'stop', symbol, ...terms], 24)}`;

/** Records the decision to sell a whole holding, unless that has been taken. */
export function withExit(
  account: Account,
  symbol: string,
  why: Reason,
  since: IsoDate,
  averageVolume: number | null,
): Account {
  const held = account.positions[symbol];
  if (held === undefined || held.exiting) return account;
  const exiting = { rule: why.rule, message: why.message, since, averageVolume, failures: 0, retryAtMs: 0 };
  return withPosition(account, symbol, { ...held, exiting });
}

const EXIT_RETRY_MS = { first: 30_000, longest: 5 * MINUTE_MS };
const STOP_RETRY_MS = 15 * MINUTE_MS;

/** The account once `order` has ended. A stop that was refused, or an exit that left shares, is noted on the holding. */
export function afterEnding(
  account: Account,
  order: Order,
  orders: Order[],
  nowMs: number,
): { account: Account; fault?: { type: 'STOP_REFUSED' | 'EXIT_UNFINISHED'; since: IsoDate; message: string } } {
  const { key, symbol, purpose, status } = order;
  const held = account.positions[symbol];
  const cause = order.reasons.at(-1)?.message ?? `the last order ended as ${status}`;
  const message = order.filledQuantity > 0 ? `the last order sold only ${order.filledQuantity}` : cause;
  if (held !== undefined && purpose === 'stop' && status === 'rejected') {
    const stopFault = { message, retryAtMs: nowMs + STOP_RETRY_MS };
    const fault = { type: 'STOP_REFUSED', since: order.session, message } as const;
    return { account: withPosition(account, symbol, { ...held, stopFault }), fault };
  }
  if (held?.exiting === undefined || purpose !== 'exit') return { account };
  const isCovered = orders.some(
    (other) => other.key !== key && other.symbol === symbol && other.purpose === 'exit' && !isEnded(other.status),
  );
  if (isCovered || !(symbol in settle(account, Number.POSITIVE_INFINITY).positions)) return { account };
  const { exiting, ...rest } = held;
  // The paper broker cancels an exit whose prices have turned out to be a fault in the data.
  if (!order.watched && status === 'cancelled') return { account: withPosition(account, symbol, rest) };
  const failures = order.filledQuantity > 0 ? 0 : exiting.failures + 1;
  const retryAtMs = nowMs + Math.min(EXIT_RETRY_MS.first * failures, EXIT_RETRY_MS.longest);
  return {
    account: withPosition(account, symbol, { ...held, exiting: { ...exiting, failures, failure: message, retryAtMs } }),
    fault: { type: 'EXIT_UNFINISHED', since: exiting.since, message },
  };
}

/** What a paper stop sells on the day of `row`: at its level, or at the open if that gapped through it. */
export function paperStopFill(
  accountId: string,
  [symbol, held]: [string, Position],
  row: Row,
  config: Config,
  market: Market,
): { fill: Fill; stop: Stop } | null {
  const [date, before] = [dateOf(row.day), Number(held.price)];
  // An implausible open or low may be a fault in the data. The check at the close, which the next open confirms, has it.
  const lowest = row.low > 0 && !isJump(before, row.low) ? Math.min(row.low, row.open) : row.open;
  const [stopLoss, { trailingStop }] = [stopLossOf(held, config), config.exits];
  const roughly = Math.max(
    (Number(held.cost) / held.quantity) * (1 - (stopLoss ?? 1)),
    Number(held.high) * (1 - (trailingStop ?? 1)),
  );
  if (lowest > roughly * 1.001 || isJump(before, row.open)) return null;
  const stop = stopOf(symbol, held, config, market, date);
  const floor = market.priceBand(dec(held.price), date, held.type)?.lower.times(1.005);
  const isLocked = row.high === row.low && floor?.gte(row.open);
  const quantity = Math.min(held.quantity, Math.floor(row.volume * config.broker.volumeShare));
  if (stop === null || priceOf(lowest).gt(stop.level) || isLocked || !(quantity > 0)) return null;

  const reached = least(priceOf(row.open), dec(stop.level));
  const price = reached.minus(reached.times(config.broker.slippageBps).times(BASIS_POINT));
  const { sector, type, strategyVersion } = held;
  const fill: Fill = {
    key: stopKey(accountId, symbol, [date]),
    symbol,
    side: 'sell',
    quantity,
    value: price.times(quantity).round(market.cashDecimals).toString(),
    fees: market.charges({ side: 'sell', quantity, price, date, type }, commissionBps(config)).toString(),
    date,
    atMs: market.calendar.openMs(date),
    sector,
    strategyVersion,
  };
  return { fill, stop };
}
