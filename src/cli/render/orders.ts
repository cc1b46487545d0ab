import { isOut } from '../../domain/orders/states.js';
import type { OrderView } from '../../domain/run/view.js';
import { bps, price } from '../../report/figures.js';
import { WORDS } from '../../report/words.js';
import { type Cell, table } from '../table.js';
import type { Pen, Tone } from '../terminal.js';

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
  if (!isOut(status)) return said;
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
