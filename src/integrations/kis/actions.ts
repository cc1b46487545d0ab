import * as z from 'zod';
import type { CorporateAction } from '../../domain/data/actions.js';
import { dateOf, dayOf, type IsoDate, isIsoDate } from '../../domain/dates.js';
import type { Calendar } from '../../domain/markets/types.js';
import { type Decimal, ZERO } from '../../domain/money.js';
import type { Activity } from '../../domain/portfolio/entries.js';
import { plainLine } from '../../domain/text.js';
import type { KisClient, Link } from './client.js';
import { amount, fromKisDate, kstDate, rowsOf, text, toKisDate } from './envelope.js';

/** Rights are found by their record date, and a dividend for the year is paid four months after that. */
const PAID_WITHIN_DAYS = 200;
/** A change of par value is listed some weeks after its record date. */
const LISTED_WITHIN_DAYS = 45;

/** The depository writes dates with or without slashes, and leaves blank what is not decided yet. */
const day = text
  .transform((written) => fromKisDate(written.replace(/\D/g, '')))
  .transform((date) => (isIsoDate(date) ? date : null))
  .catch(null);
const figure = text
  .transform((written) => written.replaceAll(',', ''))
  .pipe(amount)
  .catch(ZERO);

const rightSchema = z.object({
  rght_type_cd: text.transform(Number),
  bass_dt: text,
  shtn_pdno: text.transform(plainLine),
  cblc_qty: figure,
  tot_alct_qty: figure,
  last_alct_amt: figure,
  last_ftsk_chgs: figure,
  tax_amt: figure,
  cash_dfrm_dt: day,
  lstg_dt: day,
});
type Right = z.output<typeof rightSchema>;

/** KIS's reference calls the list `output1`, and its server `output`. */
const rightsSchema = z.preprocess(
  (body: { output?: unknown; output1?: unknown }) => body.output ?? body.output1,
  rowsOf('shtn_pdno', rightSchema),
);

/** By `rght_type_cd`. Others, such as a rights offer or a vote, move nothing unless the owner acts. */
const KINDS: [codes: number[], kind: Activity['kind'], replacesShares: boolean][] = [
  [[3, 31, 32, 33, 34, 35, 36, 37, 45, 75], 'dividend', false],
  [[2], 'split', false],
  [[14, 15, 17], 'split', true],
  [[11, 13], 'merger', true],
  [[16], 'rename', true],
];

/** Trades settle in two days, so the ex-date is the trading day before the last one up to the record date. */
const exDateOf = (calendar: Calendar, record: IsoDate): IsoDate | null =>
  calendar.covers(record) ? calendar.previous(calendar.isOpen(record) ? record : calendar.previous(record)) : null;

/** A right is one row at KIS, whose shares, cash and tax can come on different days. */
function activitiesOf(right: Right, calendar: Calendar): Activity[] {
  const [, kind, replacesShares] = KINDS.find(([codes]) => codes.includes(right.rght_type_cd)) ?? [];
  if (kind === undefined) return [];
  const { shtn_pdno: symbol, cash_dfrm_dt: paidOn } = right;
  const group = `${right.bass_dt}:${symbol}:${right.rght_type_cd}`;
  const record = day.parse(right.bass_dt);
  const exDate = record && exDateOf(calendar, record);
  const common = {
    symbol,
    group,
    ...(right.cblc_qty.gt(0) && { held: right.cblc_qty.toNumber() }),
    ...(exDate && { exDate }),
  };
  const part = (name: string, of: Activity['kind'], date: IsoDate | null, cash: Decimal, shares = ZERO): Activity[] =>
    date === null || (cash.eq(0) && shares.eq(0))
      ? []
      : [{ id: `${group}:${name}`, date, kind: of, amount: cash.toString(), shares: shares.toNumber(), ...common }];
  const sharesKind = kind === 'dividend' ? 'split' : kind;
  const shares = (sharesKind === 'split' ? right.tot_alct_qty : ZERO).minus(replacesShares ? right.cblc_qty : 0);
  // The shares that a merger gives have another code, which the row does not name.
  const arriving = sharesKind === 'split' ? [] : part('into', kind, right.lstg_dt, ZERO, right.tot_alct_qty);
  return [
    ...arriving.map((row) => ({ ...row, symbol: null })),
    ...part('shares', sharesKind, right.lstg_dt ?? paidOn, ZERO, shares),
    ...part('cash', kind, paidOn, right.last_alct_amt),
    ...part('fraction', sharesKind, paidOn, right.last_ftsk_chgs),
    ...part('tax', 'tax', paidOn, right.tax_amt.neg()),
  ];
}

export async function activitiesSince(
  { client, account }: Link,
  calendar: Calendar,
  since: IsoDate,
): Promise<Activity[]> {
  const today = kstDate(client.time().nowMs);
  const params = {
    ...account,
    ...{ INQR_DVSN: '03', CUST_RNCNO25: '', HMID: '', RGHT_TYPE_CD: '', PDNO: '', PRDT_TYPE_CD: '' },
    INQR_STRT_DT: toKisDate(dateOf(dayOf(since) - PAID_WITHIN_DAYS)),
    INQR_END_DT: toKisDate(today),
  };
  const rights = await client.pages({ path: 'trading/period-rights', trId: 'CTRGA011R', params }, rightsSchema);
  // KIS gives rows no id, so two rights of one type and day, such as a usual and a special dividend, are added up.
  const byId = new Map<string, Activity>();
  for (const row of rights.flat().flatMap((right) => activitiesOf(right, calendar))) {
    const { amount: cash = '0', shares = 0 } = byId.get(row.id) ?? {};
    byId.set(row.id, { ...row, amount: ZERO.plus(cash).plus(row.amount).toString(), shares: shares + row.shares });
  }
  return [...byId.values()].filter(({ date }) => date >= since && date <= today);
}

const dividendSchema = z.object({ record_date: day, per_sto_divi_amt: figure, divi_pay_dt: day });
const bonusSchema = z.object({ right_dt: day, fix_rate: figure, list_date: day });
const parSchema = z.object({ inter_bf_face_amt: figure, inter_af_face_amt: figure, list_dt: day });

/** Three requests for each symbol. The depository's list of mergers names companies and no codes, so it is not read. */
export async function announcementsFor(
  read: KisClient['read'],
  calendar: Calendar,
  symbols: string[],
  from: IsoDate,
  to: IsoDate,
): Promise<CorporateAction[]> {
  const range = {
    F_DT: toKisDate(dateOf(dayOf(from) - LISTED_WITHIN_DAYS)),
    T_DT: toKisDate(dateOf(dayOf(to) + 10)),
    CTS: '',
  };
  const actions: CorporateAction[] = [];
  for (const symbol of symbols) {
    const list = async <T>(name: string, trId: string, row: z.ZodType<T>, more = {}): Promise<T[]> => {
      const call = { path: `ksdinfo/${name}`, trId, params: { ...range, SHT_CD: symbol, ...more } };
      return (await read(call, z.object({ output1: rowsOf('sht_cd', row) }))).output1;
    };
    for (const row of await list('dividend', 'HHKDB669102C0', dividendSchema, { GB1: '0', HIGH_GB: '' })) {
      const [date, paid] = [row.record_date && exDateOf(calendar, row.record_date), row.per_sto_divi_amt];
      const payDate = row.divi_pay_dt ?? undefined;
      if (date && paid.gt(0)) actions.push({ kind: 'dividend', symbol, date, payDate, amount: paid.toString() });
    }
    for (const { right_dt: date, fix_rate, list_date } of await list('bonus-issue', 'HHKDB669101C0', bonusSchema)) {
      const terms = { payDate: list_date ?? undefined, from: 100, to: fix_rate.plus(100).toNumber() };
      if (date && fix_rate.gt(0)) actions.push({ kind: 'stock-dividend', symbol, date, ...terms });
    }
    for (const row of await list('rev-split', 'HHKDB669105C0', parSchema, { MARKET_GB: '0' })) {
      const [date, before, after] = [row.list_dt, Number(row.inter_bf_face_amt), Number(row.inter_af_face_amt)];
      if (date && before > 0 && after > 0 && before !== after)
        actions.push({ kind: 'split', symbol, date, from: after, to: before });
    }
  }
  return actions.filter(({ date }) => date >= from && date <= to);
}
