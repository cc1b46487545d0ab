import * as z from 'zod';
import { type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import { fillTotals } from '../../domain/orders/order.js';
import type { BrokerOrder } from '../../domain/orders/report.js';
import type { BrokerStatus } from '../../domain/orders/states.js';
import { plainLine } from '../../domain/text.js';
import type { Link } from './client.js';
import { amount, count, fromKisDate, kstMs, rowsOf, text, toKisDate } from './envelope.js';

/** The closing auction can run late, and its fills take a moment to show. */
const AFTER_CLOSE_MS = 5 * MINUTE_MS;
const NO_ROWS = '70070000';

const unpadded = (number: string): string => number.replace(/^0+/, '');

/** Numbers restart daily. The branch is left out, since an order's reply and the inquiry may name different ones. */
export const brokerIdOf = (date: IsoDate, number: string): string => `${toKisDate(date)}:${unpadded(number)}`;

export function partsOf(brokerId: string | null): { date: IsoDate; number: string } | null {
  const [, date, number] = /^(\d{8}):(\d+)$/.exec(brokerId ?? '') ?? [];
  return date && number ? { date: fromKisDate(date), number: number.padStart(10, '0') } : null;
}

const rowSchema = z.object({
  ord_dt: text.regex(/^\d{8}$/).transform(fromKisDate),
  ord_tmd: text.regex(/^\d{6}$/),
  ord_gno_brno: text,
  odno: text.regex(/^\d+$/).transform(unpadded),
  orgn_odno: text.transform(unpadded),
  pdno: text.transform(plainLine),
  sll_buy_dvsn_cd: z.enum(['01', '02']),
  ord_qty: count,
  ord_unpr: amount,
  tot_ccld_qty: count,
  tot_ccld_amt: amount,
  rmn_qty: count,
  rjct_qty: count,
  cncl_yn: text,
  cnc_cfrm_qty: text.optional(),
  cncl_cfrm_qty: text.optional(),
});
type Row = z.output<typeof rowSchema>;

const pageSchema = z.preprocess(
  (body: { msg_cd?: unknown }) => (body.msg_cd === NO_ROWS ? { output1: [] } : body),
  z.object({ output1: rowsOf('odno', rowSchema) }),
);

export interface Listed {
  order: BrokerOrder;
  branch: string;
  /** It carries on an earlier order at a new price. */
  isRevision: boolean;
}

/** An order lasts until the close, or the end of the day if it was placed after hours. */
function lapsesAtMs({ config }: Link, date: IsoDate, placedAtMs: number): number {
  const { calendar } = marketOf(config);
  const closeMs = calendar.covers(date) && calendar.isOpen(date) ? calendar.closeMs(date) : 0;
  return placedAtMs <= closeMs ? closeMs : calendar.endOfDayMs(date);
}

/** KIS gives only quantities. Whether `rmn_qty` clears at the close is not known, so the calendar decides. */
function statusOf(row: Row, lapsedForMs: number, isAmended: boolean): BrokerStatus {
  if (row.tot_ccld_qty >= row.ord_qty) return 'filled';
  if (row.rmn_qty > 0) return lapsedForMs >= AFTER_CLOSE_MS ? 'expired' : 'working';
  if (row.rjct_qty > 0) return 'rejected';
  const wasCancelled = isAmended || Number(row.cnc_cfrm_qty) > 0 || Number(row.cncl_cfrm_qty) > 0;
  return lapsedForMs >= 0 && !wasCancelled ? 'expired' : 'cancelled';
}

function listedOf(link: Link, row: Row, isAmended: boolean): Listed {
  const date = row.ord_dt;
  const side = row.sll_buy_dvsn_cd === '01' ? 'sell' : 'buy';
  const placedAtMs = kstMs(date, row.ord_tmd);
  const status = statusOf(row, link.client.time().nowMs - lapsesAtMs(link, date, placedAtMs), isAmended);
  const report = {
    brokerId: brokerIdOf(date, row.odno),
    status,
    ...fillTotals(link.config, { side, date, quantity: row.tot_ccld_qty, value: row.tot_ccld_amt }),
    atMs: link.http.nowMs(),
    note: status === 'rejected' ? 'KIS took the order and the exchange rejected it' : null,
  };
  const limitPrice = row.ord_unpr.eq(0) ? null : row.ord_unpr.toString();
  return {
    order: { key: null, symbol: row.pdno, side, quantity: row.ord_qty, limitPrice, placedAtMs, report },
    branch: row.ord_gno_brno,
    isRevision: row.orgn_odno !== '',
  };
}

/** Always the whole day, so that all who follow an order share one read. Oldest first, so that pages do not shift. */
export async function ordersOn(link: Link, date: IsoDate, urgent = false): Promise<Listed[]> {
  const params = {
    ...link.account,
    INQR_STRT_DT: toKisDate(date),
    INQR_END_DT: toKisDate(date),
    SLL_BUY_DVSN_CD: '00',
    PDNO: '',
    CCLD_DVSN: '00',
    INQR_DVSN: '01',
    INQR_DVSN_1: '',
    INQR_DVSN_3: '00',
    ORD_GNO_BRNO: '',
    ODNO: '',
    EXCG_ID_DVSN_CD: link.config.broker.live ? 'ALL' : 'KRX',
  };
  const call = { path: 'trading/inquire-daily-ccld', trId: 'TTTC0081R', params, urgent };
  const rows = (await link.client.pages(call, pageSchema)).flatMap((page) => page.output1);
  const amended = new Set(rows.map((row) => row.orgn_odno));
  return rows
    .filter((row) => row.cncl_yn !== 'Y' || row.orgn_odno === '')
    .map((row) => listedOf(link, row, amended.has(row.odno)));
}
