import type { Portfolio } from '../../app/portfolio/view.js';
import { dec, formatPercent } from '../../domain/money.js';
import { isInFlight } from '../../domain/orders/states.js';
import type { OrderView } from '../../domain/runs/view.js';
import { bps, cash, price } from '../../report/document.js';
import { WORDS } from '../../report/words.js';
import { type Cell, type Pen, paragraphs, prose, type Tone, table } from '../terminal.js';

export const INVENTED = WORDS.en.invented;

const TONES: Partial<Record<OrderView['status'], Tone>> = {
  filled: 'green',
  working: 'yellow',
  unknown: 'red',
  denied: 'red',
  rejected: 'red',
};

function remark({ key, status, session, reasons, note, brokerId }: OrderView): string {
  const said = [...reasons.map(({ message }) => message), ...(note === null ? [] : [note])].join('; ');
  if (!isInFlight(status)) return said;
  // Only the paper broker takes the key for its own id.
  if (brokerId === key) return said || `rests until a later run has the bar for ${session}`;
  // "resolve" takes the key, and Alpaca shows it as the client order id.
  return said.includes(key) ? said : [said, `key ${key}`].filter(Boolean).join('; ');
}

export const orderLine = ({ side, symbol, filledQuantity, quantity, status, note }: OrderView): string =>
  `${side} ${symbol} ${filledQuantity}/${quantity} ${status}${note === null ? '' : `: ${note}`}`;

export function ordersTable(pen: Pen, orders: OrderView[]): string {
  const rows = orders.map((order): Cell[] => [
    order.session,
    `${order.side} ${order.symbol}`,
    `${order.filledQuantity}/${order.quantity}`,
    [order.status, TONES[order.status]],
    price(order.limitPrice),
    price(order.averagePrice),
    bps(order.shortfallBps),
    remark(order),
  ]);
  return table(pen, ['Day', 'Order', 'Filled>', 'Status', 'Limit>', 'Price>', 'Shortfall>', ''], rows);
}

export function renderPortfolio(pen: Pen, view: Portfolio): string {
  const money = (amount: string): string => cash(amount, view.currency);
  const weightOf = ({ value, targetWeight }: Portfolio['positions'][number]): string =>
    formatPercent(dec(value).div(view.equity).toNumber()) +
    (targetWeight === null ? '' : ` of ${formatPercent(targetWeight)}`);
  const rows = view.positions.map((position): Cell[] => [
    [position.symbol, 'bold'],
    position.receivable === 0
      ? String(position.quantity)
      : `${position.quantity} (${position.quantity + position.receivable} due)`,
    price(position.averageCost),
    price(position.price),
    position.priceDate ?? '',
    money(position.value),
    dec(view.equity).gt(0) ? weightOf(position) : '',
    position.unrealisedPnl === null ? '' : money(position.unrealisedPnl),
    position.stop ? `${price(position.stop.price)} ${position.stop.kind}` : '',
    position.managed ? (position.sector ?? '') : 'not bought by Bullpen; left alone',
  ]);
  const traded = view.asOf === null ? 'not traded yet' : `last run for ${view.asOf}`;
  const totals = { Equity: view.equity, Cash: view.cash, Realised: view.realisedPnl, Unrealised: view.unrealisedPnl };
  const figures = Object.entries(totals).map(([name, amount]) => `${name} ${money(amount)}`);
  const returns = [
    `Return ${formatPercent(view.totalReturn)}`,
    view.benchmarkReturn !== null && `${view.benchmark} ${formatPercent(view.benchmarkReturn)}`,
    view.moneyWeightedReturn !== null && `Money-weighted ${formatPercent(view.moneyWeightedReturn)} a year`,
    `Income ${money(view.income)}`,
    view.nextRebalance !== null && `Next rebalance ${view.nextRebalance}`,
    !dec(view.receivable).eq(0) && `Still due ${money(view.receivable)}`,
  ];
  return paragraphs(
    [
      `${pen(view.account, 'bold')}, ${traded}, in ${view.currency}`,
      ...(view.invented ? [pen(INVENTED, 'yellow')] : []),
      figures.join('  '),
      returns.filter(Boolean).join('  '),
    ],
    rows.length === 0
      ? 'No holdings.'
      : table(pen, ['Symbol', 'Shares>', 'Cost>', 'Price>', 'On', 'Value>', 'Weight>', 'P&L>', 'Stop', 'Sector'], rows),
    view.openOrders.length > 0 && ordersTable(pen, view.openOrders),
    prose(
      pen,
      view.otherOrders.map(
        ({ side, quantity, symbol }) =>
          `Left alone: an open order to ${side} ${quantity} ${symbol} that Bullpen did not place.`,
      ),
    ),
    [
      ...prose(
        pen,
        view.attention.map(({ message }) => message),
        'red',
      ),
      pen(view.notice, 'dim'),
    ],
  );
}
