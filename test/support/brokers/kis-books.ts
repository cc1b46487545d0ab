import { openBooks, type Terms, unfilled } from './books.js';
import type { FakeOptions, FakeOrder } from './fake.js';
import { done, type Fields, type Reply, refused, stampOf } from './kis-wire.js';
import { postingsOn } from './postings.js';

export type KisBooks = ReturnType<typeof kisBooks>;

/** An order's reply and the inquiry name different branches. A cancel may give either. */
const BRANCH = { reply: '00950', inquiry: '06010' };
const TICKS = [
  [2_000, 1],
  [5_000, 5],
  [20_000, 10],
  [50_000, 50],
  [200_000, 100],
  [500_000, 500],
] as const;

export const tickAt = (price: number) => TICKS.find(([below]) => price < below)?.[1] ?? 1000;

export function bandAround(base: number) {
  const down = (value: number, tick: number) => Math.floor(value / tick) * tick;
  const width = down((base * 3) / 10, tickAt(base));
  return { lower: -down(width - base, tickAt(base - width)), upper: down(base + width, tickAt(base + width)) };
}

const numberOf = (id: string) => id.slice(9).padStart(10, '0');

/** The common books, with KIS's numbering and what else its inquiry shows. */
export function kisBooks(options: FakeOptions & { real?: boolean }) {
  const lastNumbers = new Map<string, number>();
  /** Numbers restart every day, and cancels use them up too. */
  function nextId(): string {
    const { date } = stampOf(books.nowMs());
    lastNumbers.set(date, (lastNumbers.get(date) ?? 100) + 1);
    return `${date}:${lastNumbers.get(date)}`;
  }
  const books = openBooks('krx', options, nextId);
  const revisions = new Map<FakeOrder, FakeOrder>();
  return Object.assign(books, postingsOn(books), {
    real: options.real ?? false,
    nextId,
    cancels: [] as { id: string; of: FakeOrder; atMs: number }[],
    revisions,
    /** The base of a symbol's daily band; by default its price. */
    bases: new Map<string, number>(),
    suspended: new Set<string>(),
    /** Days on which the holiday call says that no orders are taken, besides the calendar's. */
    holidays: new Set<string>(),
    quirks: {
      /** Every page is the first one. */
      stuckCursor: false,
      /** Whether an expired order's `rmn_qty` drops to 0. */
      clearsAtClose: false,
      /** The most shares in one row of the balance. */
      sharesPerRow: Number.POSITIVE_INFINITY,
    },
    /** The owner moves what is left of an order to a new price, under a new number. */
    reviseByHand(order: FakeOrder, limitPrice: number): FakeOrder {
      const revision = books.placeByHand({ ...order, quantity: unfilled(order), limitPrice });
      order.state = 'cancelled';
      revisions.set(revision, order);
      return revision;
    },
  });
}

function objection(books: KisBooks, { symbol, side, quantity, limitPrice }: Terms): Reply | null {
  if (books.settings.refuse !== null) return refused('APBK9999', books.settings.refuse, '7');
  if (!books.isOpen()) return refused('APBK0919', '장운영시간이 아닙니다.', '7');
  if (!/^\w{6}$/.test(symbol)) return refused('APBK0656', '해당종목정보가 없습니다.', '7');
  if (limitPrice % tickAt(limitPrice) !== 0) return refused('40030000', '호가단위 오류입니다.');
  const { lower, upper } = bandAround(books.bases.get(symbol) ?? books.prices.get(symbol) ?? limitPrice);
  if (limitPrice < lower || limitPrice > upper) return refused('40270000', '상/하한가 오류입니다.');
  if (side === 'sell') return quantity > books.freeShares(symbol) ? refused('40240000', '잔고내역이 없습니다.') : null;
  return quantity * limitPrice > books.freeCash() ? refused('APBK0952', '주문가능금액을 초과 했습니다', '7') : null;
}

/** Nothing tells one request from its twin: each makes an order. */
export function takeOrder(books: KisBooks, side: FakeOrder['side'], body: Fields): Reply {
  const { PDNO: symbol = '', ORD_QTY, ORD_UNPR } = body;
  const isWhole = [ORD_QTY, ORD_UNPR].every((field) => /^[1-9]\d*$/.test(field ?? ''));
  if (!isWhole || body.ORD_DVSN !== '00' || body.SLL_TYPE !== (side === 'sell' ? '01' : '')) {
    return refused('OPSQ2000', 'ERROR : INPUT INVALID_ORDER', '2');
  }
  const terms = { symbol, side, quantity: Number(ORD_QTY), limitPrice: Number(ORD_UNPR) };
  const refusal = objection(books, terms);
  if (refusal !== null) return refusal;
  const { id, placedAtMs } = books.place(terms, null);
  const output = { KRX_FWDG_ORD_ORGNO: BRANCH.reply, ODNO: numberOf(id), ORD_TMD: stampOf(placedAtMs).time };
  return done({ output }, books.real ? 'APBK0013' : side === 'buy' ? '40600000' : '40590000');
}

export function takeCancel(books: KisBooks, body: Fields): Reply {
  if (body.RVSE_CNCL_DVSN_CD !== '02' || body.QTY_ALL_ORD_YN !== 'Y') {
    return refused('OPSQ2000', 'ERROR : INPUT INVALID_CANCEL', '2');
  }
  const { date, time } = stampOf(books.nowMs());
  const target = `${date}:${Number(body.ORGN_ODNO)}`;
  const order = books.orders.find(({ id }) => id === target);
  if (order === undefined || !Object.values(BRANCH).includes(body.KRX_FWDG_ORD_ORGNO ?? '')) {
    return refused('40320000', '원주문번호가 존재하지 않습니다.');
  }
  if (books.cancel(order) === 'failed') return refused('APBK9998', '취소 처리 중 오류가 발생했습니다.', '7');
  if (order.state !== 'cancelled' || books.cancels.some(({ of }) => of === order)) {
    return refused('40330000', '정정/취소할 수량이 없습니다.');
  }
  const id = books.nextId();
  books.cancels.push({ id, of: order, atMs: books.nowMs() });
  const output = { krx_fwdg_ord_orgno: BRANCH.reply, odno: numberOf(id), ord_tmd: time };
  return done({ output }, books.real ? 'APBK0013' : '40630000');
}

function rowOf(books: KisBooks, order: FakeOrder): Fields {
  const { state, filled, filledValue } = order;
  const left = (applies: boolean) => String(applies ? unfilled(order) : 0);
  const origin = books.revisions.get(order);
  return {
    ord_dt: order.id.slice(0, 8),
    ord_tmd: stampOf(order.placedAtMs).time,
    ord_gno_brno: BRANCH.inquiry,
    odno: numberOf(order.id),
    orgn_odno: origin ? numberOf(origin.id) : books.real ? '' : '0000000000',
    pdno: order.symbol,
    prdt_name: '종목',
    sll_buy_dvsn_cd: order.side === 'sell' ? '01' : '02',
    ord_dvsn_cd: '00',
    ord_qty: String(order.quantity),
    ord_unpr: String(order.limitPrice),
    tot_ccld_qty: String(filled),
    avg_prvs: String(filled === 0 ? 0 : Math.floor(filledValue / filled)),
    tot_ccld_amt: String(filledValue),
    rmn_qty: left(state === 'open' || (state === 'expired' && !books.quirks.clearsAtClose)),
    rjct_qty: left(state === 'rejected'),
    cncl_yn: 'N',
    [books.real ? 'cnc_cfrm_qty' : 'cncl_cfrm_qty']: left(state === 'cancelled'),
  };
}

export function inquiryRows(books: KisBooks, { INQR_STRT_DT = '', INQR_END_DT = '', INQR_DVSN }: Fields): Fields[] {
  const isShown = (order: FakeOrder) =>
    order.id.slice(0, 8) >= INQR_STRT_DT && order.id.slice(0, 8) <= INQR_END_DT && books.isShown(order);
  const cancels = books.cancels
    .filter(({ of }) => isShown(of))
    .map(({ id, of, atMs }) => {
      const terms = { quantity: unfilled(of), limitPrice: 0, filled: 0, filledValue: 0 };
      return { ...rowOf(books, { ...of, ...terms, id, placedAtMs: atMs }), orgn_odno: numberOf(of.id), cncl_yn: 'Y' };
    });
  const rows: Fields[] = [...books.orders.filter(isShown).map((order) => rowOf(books, order)), ...cancels];
  rows.sort((a, b) => Number(a.ord_dt) - Number(b.ord_dt) || Number(a.odno) - Number(b.odno));
  return INQR_DVSN === '01' ? rows : rows.reverse();
}

/** A symbol that was sold out lingers with no shares. */
export function balanceRows(books: KisBooks): Fields[] {
  const sold = books.orders.filter(({ side, filled }) => side === 'sell' && filled > 0).map(({ symbol }) => symbol);
  return [...new Set([...books.positions.keys(), ...sold])].flatMap((pdno) => {
    const rows: Fields[] = [];
    let left = books.positions.get(pdno) ?? 0;
    do {
      const shares = Math.min(left, books.quirks.sharesPerRow);
      const pchs_amt = String(Math.round(((books.costs.get(pdno) ?? 0) * shares) / (books.positions.get(pdno) ?? 1)));
      const prpr = String(books.prices.get(pdno) ?? 0);
      rows.push({ pdno, prdt_name: '종목', hldg_qty: String(shares), prpr, pchs_amt });
      left -= shares;
    } while (left > 0);
    return rows;
  });
}
