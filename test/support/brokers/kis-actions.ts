import type { CorporateAction } from '../../../src/domain/data/actions.js';
import type { KisBooks } from './kis-books.js';
import { done, type Fields, paged, type Reply, stampOf } from './kis-wire.js';

const CODES = { dividend: '03', 'stock-dividend': '02', split: '14', merger: '11', 'spin-off': '12', rename: '16' };

const recordDateOf = (books: KisBooks, { date }: CorporateAction) => books.calendar.next(date).replaceAll('-', '');
const slashed = (date = '') => date.replaceAll('-', '/');

/** The account's rights, by record date. Transfers, interest and removals are not among them. */
export function rights(books: KisBooks, query: Fields, headers: Fields): Reply {
  const rows = books.postings.flatMap(({ what, state, atMs, held, given, cash, inLieu, tax }) => {
    if (typeof what === 'string' || what.kind === 'delisting' || state === 'hidden' || state === 'cancelled') return [];
    const { date } = stampOf(atMs);
    const bass_dt = [recordDateOf(books, what), date].sort()[0];
    if (bass_dt < query.INQR_STRT_DT || bass_dt > query.INQR_END_DT) return [];
    return {
      rght_type_cd: CODES[what.kind],
      bass_dt,
      shtn_pdno: what.symbol,
      cblc_qty: String(held),
      tot_alct_qty: String(what.kind === 'stock-dividend' ? given - held : given),
      last_alct_amt: String(cash),
      last_ftsk_chgs: String(inLieu),
      tax_amt: String(tax),
      cash_dfrm_dt: cash + inLieu > 0 ? date : '',
      lstg_dt: given > 0 ? date : '',
    };
  });
  const reply = paged(rows, 20, query, headers, books.quirks.stuckCursor, {});
  const { output1: output, ...rest } = reply.body as { output1: object[] };
  return { ...reply, body: { ...rest, output } };
}

function termsOf(action: CorporateAction): Fields {
  const padded = (value: number) => String(value).padStart(9, '0');
  if (action.kind === 'dividend') return { per_sto_divi_amt: action.amount, divi_pay_dt: slashed(action.payDate) };
  if (action.kind === 'split') {
    const [before, after] = [padded(action.to * 100), padded(action.from * 100)];
    return { inter_bf_face_amt: before, inter_af_face_amt: after, list_dt: slashed(action.date) };
  }
  if (action.kind !== 'stock-dividend') return {};
  const fix_rate = ((action.to / action.from - 1) * 100).toFixed(2).padStart(7);
  return { fix_rate, right_dt: action.date.replaceAll('-', ''), list_date: slashed(action.payDate) };
}

/** The depository's list of one kind of action. */
export const schedule =
  (kind: CorporateAction['kind']) =>
  (books: KisBooks, { SHT_CD, F_DT, T_DT }: Fields): Reply => {
    const output1 = books.announced
      .filter((action) => action.kind === kind && action.symbol === SHT_CD)
      .map((action) => ({ sht_cd: SHT_CD, record_date: recordDateOf(books, action), ...termsOf(action) }))
      .filter(({ record_date }) => record_date >= F_DT && record_date <= T_DT);
    return done({ output1 });
  };
