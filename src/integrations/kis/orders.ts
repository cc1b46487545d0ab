import { DAY_MS, type IsoDate } from '../../domain/dates.js';
import { messageOf, UnavailableError } from '../../domain/errors.js';
import { dec } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { fillTotals } from '../../domain/orders/order.js';
import { type OrderReport, unfilled } from '../../domain/orders/report.js';
import type { TurnedAway } from '../../ports/broker.js';
import type { Link } from './client.js';
import { TURN_WAIT_MS } from './client.js';
import type { Body } from './envelope.js';
import { kstDate } from './envelope.js';
import { brokerIdOf, type Listed, ordersOn, partsOf } from './inquiry.js';

const LIMIT_ORDER = { ORD_DVSN: '00', EXCG_ID_DVSN_CD: 'KRX' };

const branchName = ({ client }: Link, brokerId: string | null): string => `${client.name}:branch:${brokerId}`;

/** The case of these keys varies. */
function outputField({ output }: Body, name: string): string {
  const value = Object.entries(output ?? {}).find(([key]) => key.toUpperCase() === name)?.[1];
  return typeof value === 'string' ? value.trim() : '';
}

/** KIS makes two orders of a request that is sent twice, so nothing here is ever repeated. */
export async function submit(link: Link, order: Order, sendByMs: number): Promise<OrderReport | TurnedAway> {
  const { client, http } = link;
  const isSell = order.side === 'sell';
  const params = {
    ...link.account,
    ...LIMIT_ORDER,
    PDNO: order.symbol,
    ORD_QTY: String(order.quantity),
    ORD_UNPR: order.limitPrice,
    SLL_TYPE: isSell ? '01' : '',
    CNDT_PRIC: '',
  };
  const trId = isSell ? 'TTTC0011U' : 'TTTC0012U';
  const answer = await client.post({ path: 'trading/order-cash', trId, params }, sendByMs);
  if (answer.kind === 'unsent' || answer.kind === 'throttled' || answer.kind === 'stale') {
    return { turnedAway: answer.words };
  }
  const atMs = http.nowMs();
  if (answer.kind === 'refused') return unfilled('rejected', atMs, answer.words);

  const number = outputField(answer.body, 'ODNO');
  if (answer.kind === 'unclear' || !/^0*[1-9]\d*$/.test(number)) {
    const why = answer.words || 'its reply has no order number';
    throw new UnavailableError('kis_unclear', `KIS did not confirm the order (${why}).`);
  }
  const brokerId = brokerIdOf(kstDate(client.time().nowMs), number);
  // Lets any process cancel it before the inquiry shows it.
  await http.sharedCache.set(branchName(link, brokerId), outputField(answer.body, 'KRX_FWDG_ORD_ORGNO'), DAY_MS);
  return { ...unfilled('working', atMs, null), brokerId };
}

const among = (listed: Listed[], { brokerId }: Order): Listed | undefined =>
  listed.find(({ order }) => order.report.brokerId === brokerId);

export async function find(link: Link, order: Order): Promise<OrderReport | null> {
  const parts = partsOf(order.brokerId);
  const report = parts && (among(await ordersOn(link, parts.date), order)?.order.report ?? null);
  if (report === null || order.type === undefined) return report;
  // KIS's rows do not say that a symbol is a fund, whose sales pay no tax.
  const { side, type, session: date } = order;
  const trade = { side, type, date, quantity: report.filledQuantity, value: dec(report.filledValue) };
  return { ...report, ...fillTotals(link.config, trade) };
}

type Inquire = (date: IsoDate) => Promise<Listed[]>;

/** Null if KIS took the cancel, or else why not. */
async function cancelOne(link: Link, order: Order, inquire: Inquire, waitMs: number): Promise<string | null> {
  const { client, http } = link;
  const parts = partsOf(order.brokerId);
  if (parts === null) return 'KIS has given it no order number';

  // A cancel names no date, so the number of an earlier day would hit some other order of today.
  const isOfToday = (): boolean => parts.date === kstDate(client.time().nowMs);
  let branch = await http.sharedCache.get(branchName(link, order.brokerId));
  if (!branch || !isOfToday()) {
    const listed = among(await inquire(parts.date), order);
    const status = listed?.order.report.status ?? 'working';
    if (status !== 'working') return `it is already ${status}`;
    if (!isOfToday()) return 'it is of an earlier day';
    branch ||= listed?.branch ?? null;
    if (branch === null) return 'KIS does not list it yet';
  }
  const params = {
    ...link.account,
    ...LIMIT_ORDER,
    KRX_FWDG_ORD_ORGNO: branch,
    ORGN_ODNO: parts.number,
    RVSE_CNCL_DVSN_CD: '02',
    ORD_QTY: '0',
    ORD_UNPR: '0',
    QTY_ALL_ORD_YN: 'Y',
  };
  const answer = await client.post(
    { path: 'trading/order-rvsecncl', trId: 'TTTC0013U', params },
    http.nowMs() + waitMs,
  );
  return answer.kind === 'done' ? null : answer.words;
}

export async function cancel(link: Link, orders: Order[]): Promise<Map<string, string>> {
  const days = new Map<IsoDate, Promise<Listed[]>>();
  const inquire: Inquire = (date) => {
    const listed = days.get(date) ?? ordersOn(link, date, true);
    days.set(date, listed);
    return listed;
  };
  const waitMs = TURN_WAIT_MS + orders.length * link.client.spacingMs;
  const refusals = new Map<string, string>();
  await Promise.all(
    orders.map(async (order) => {
      const why = await cancelOne(link, order, inquire, waitMs).catch(messageOf);
      if (why !== null) refusals.set(order.key, why);
    }),
  );
  return refusals;
}
