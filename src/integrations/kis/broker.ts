import * as z from 'zod';
import type { Config } from '../../domain/config.js';
import { DAY_MS, dateOf, dayOf, HOUR_MS, type IsoDate } from '../../domain/dates.js';
import { UnavailableError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { ZERO } from '../../domain/money.js';
import type { Quote } from '../../domain/orders/pricing.js';
import { clockAt, type MarketClock } from '../../domain/orders/timing.js';
import type { Statement } from '../../domain/portfolio/reconcile.js';
import { plainLine } from '../../domain/text.js';
import type { HttpContext } from '../../platform/http/context.js';
import type { Broker } from '../../ports/broker.js';
import { activitiesSince, announcementsFor } from './actions.js';
import { KisRefusal, kisLink, type Link } from './client.js';
import { amount, fromKisDate, kstDate, rowsOf, text, toKisDate, UNKNOWN_SYMBOL } from './envelope.js';
import type { KisCall } from './gateway.js';
import { ordersOn } from './inquiry.js';
import { cancel, find, submit } from './orders.js';

const SUSPENDED = '58';
/** KIS has no clock call, so the price of an index fund is asked for the sake of the reply's date. */
const PROBE_SYMBOL = '069500';
const TIME_KEEPS_MS = 2000;
/** Far enough to find the last trading day, and near enough for one page to reach the next. */
const HOLIDAYS_FROM_DAYS_AGO = 10;

const priceCall = (symbol: string): KisCall => ({
  path: 'quotations/inquire-price',
  trId: 'FHKST01010100',
  params: { FID_COND_MRKT_DIV_CODE: 'J', FID_INPUT_ISCD: symbol },
});

const price = z.preprocess((value) => (value === '' ? '0' : value), amount);
const priceSchema = z.object({
  output: z.object({
    stck_prpr: price,
    stck_sdpr: price,
    stck_mxpr: price,
    stck_llam: price,
    temp_stop_yn: text.optional(),
    iscd_stat_cls_code: text.optional(),
  }),
});
const anything = z.unknown();
const holidaysSchema = z.object({ output: rowsOf('bass_dt', z.object({ bass_dt: text, opnd_yn: text })) });

export async function quote({ client }: Link, symbol: string): Promise<Quote | null> {
  const reply = await client.read(priceCall(symbol), priceSchema).catch((error) => {
    if (error instanceof KisRefusal && error.code === UNKNOWN_SYMBOL) return null;
    throw error;
  });
  if (reply === null) return null;
  const { stck_prpr: last, stck_sdpr: base, stck_llam: lower, stck_mxpr: upper, ...flags } = reply.output;
  if (flags.temp_stop_yn === 'Y' || flags.iscd_stat_cls_code === SUSPENDED || last.lte(0) || base.lte(0)) return null;
  const band = lower.gt(0) && upper.gt(0) ? { band: { lower: lower.toString(), upper: upper.toString() } } : {};
  return { price: last.toString(), previousClose: base.toString(), ...band };
}

/** The days around today on which KIS takes no orders. It asks to be called once a day. */
async function closedDays({ client, http }: Link, today: IsoDate): Promise<IsoDate[]> {
  const name = `${client.name}:closed:${today}`;
  const known = await http.sharedCache.get(name);
  if (known !== null) return known.split(' ');
  const BASS_DT = toKisDate(dateOf(dayOf(today) - HOLIDAYS_FROM_DAYS_AGO));
  const params = { BASS_DT, CTX_AREA_FK: '', CTX_AREA_NK: '' };
  const call = { path: 'quotations/chk-holiday', trId: 'CTCA0903R', params };
  const reply = await client.read(call, holidaysSchema).catch(() => null);
  const days = (reply?.output ?? []).filter((row) => row.opnd_yn === 'N').map((row) => fromKisDate(row.bass_dt));
  await http.sharedCache.set(name, days.join(' '), reply === null ? HOUR_MS : DAY_MS);
  return days;
}

export async function clock(link: Link): Promise<MarketClock> {
  const { client, config } = link;
  if (client.time().ageMs > TIME_KEEPS_MS) {
    await client.read(priceCall(PROBE_SYMBOL), anything).catch((error) => {
      if (!(error instanceof KisRefusal)) throw error;
    });
  }
  const { calendar } = marketOf(config);
  const closed = config.broker.live ? await closedDays(link, kstDate(client.time().nowMs)) : [];
  const closures = [...config.closures, ...closed.filter((date) => calendar.covers(date) && calendar.isOpen(date))];
  return clockAt(marketOf({ market: config.market, closures }).calendar, client.time().nowMs);
}

const BALANCE_QUERY = {
  AFHR_FLPR_YN: 'N',
  OFL_YN: '',
  INQR_DVSN: '01',
  UNPR_DVSN: '01',
  FUND_STTL_ICLD_YN: 'N',
  FNCG_AMT_AUTO_RDPT_YN: 'N',
  PRCS_DVSN: '00',
};

const balanceSchema = z.object({
  output1: rowsOf(
    'pdno',
    z.object({ pdno: text.transform(plainLine), hldg_qty: amount, prpr: amount, pchs_amt: amount.catch(ZERO) }),
  ),
  // The amount two days on. `dnca_tot_amt` does not move until trades settle, so it is not what can be spent.
  output2: rowsOf('prvs_rcdl_excc_amt', z.object({ prvs_rcdl_excc_amt: amount })),
});

async function statement(link: Link): Promise<Statement> {
  const { client, account } = link;
  const call = { path: 'trading/inquire-balance', trId: 'TTTC8434R', params: { ...account, ...BALANCE_QUERY } };
  const pages = await client.pages(call, balanceSchema);
  const cash = pages.findLast((page) => page.output2.length > 0)?.output2[0]?.prvs_rcdl_excc_amt;
  if (cash === undefined) throw new UnavailableError('kis_unavailable', 'KIS stated no cash. Try again shortly.');

  const positions = new Map<string, Statement['positions'][number]>();
  for (const { pdno: symbol, hldg_qty, prpr, pchs_amt } of pages.flatMap((page) => page.output1)) {
    const quantity = hldg_qty.plus(positions.get(symbol)?.quantity ?? 0).toNumber();
    const cost = pchs_amt.plus(positions.get(symbol)?.cost ?? 0);
    if (hldg_qty.eq(0)) continue;
    positions.set(symbol, { symbol, quantity, price: prpr.toString(), ...(cost.gt(0) && { cost: cost.toString() }) });
  }
  const listed = await ordersOn(link, kstDate(client.time().nowMs));
  const orders = listed.map(({ order }) => order).filter(({ report }) => report.status === 'working');
  return { cash: cash.toString(), positions: [...positions.values()], orders };
}

/** Korea Investment & Securities. It keeps no client order id, so an order is sent at most once. */
export function kisBroker(config: Config, http: HttpContext): Broker {
  let made: Link | undefined;
  const link = (): Link => {
    made ??= kisLink(config, http);
    return made;
  };
  // The paper server has neither call.
  const realOnly: Pick<Broker, 'activities' | 'announcements'> = {
    activities: async (since) => activitiesSince(link(), marketOf(config).calendar, since),
    announcements: async (symbols, from, to) =>
      announcementsFor(link().client.read, marketOf(config).calendar, symbols, from, to),
  };
  return {
    ...(config.broker.live && realOnly),
    simulated: false,
    live: config.broker.live,
    dedupes: false,
    // Its stops lapse at each close.
    restsStops: false,
    lists: config.broker.live ? 'rights' : undefined,
    identify: async () => `${link().account.CANO}-${link().account.ACNT_PRDT_CD}`,
    clock: async () => clock(link()),
    statement: async () => statement(link()),
    quote: async (symbol) => quote(link(), symbol),
    submit: async (order, sendByMs) => submit(link(), order, sendByMs),
    find: async (order) => find(link(), order),
    list: async (session) => (await ordersOn(link(), session)).flatMap((row) => (row.isRevision ? [] : [row.order])),
    cancel: async (orders) => cancel(link(), orders),
  };
}
