import * as z from 'zod';
import { DAY_MS, dateOf, dayOf, HOUR_MS, type IsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/market/index.js';
import type { Quote } from '../../domain/orders/pricing.js';
import { clockAt, type MarketClock } from '../../domain/orders/timing.js';
import { KisRefusal } from '../kis/client.js';
import { UNKNOWN_SYMBOL } from '../kis/envelope.js';
import { amount, rowsOf, text } from '../kis/fields.js';
import type { KisCall } from '../kis/gateway.js';
import { fromKisDate, kstDate, toKisDate } from '../kis/time.js';
import type { Link } from './kis-link.js';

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
async function closedDays({ client, wire }: Link, today: IsoDate): Promise<IsoDate[]> {
  const name = `${client.name}:closed:${today}`;
  const known = await wire.commons.get(name);
  if (known !== null) return known.split(' ');
  const BASS_DT = toKisDate(dateOf(dayOf(today) - HOLIDAYS_FROM_DAYS_AGO));
  const params = { BASS_DT, CTX_AREA_FK: '', CTX_AREA_NK: '' };
  const call = { path: 'quotations/chk-holiday', trId: 'CTCA0903R', params };
  const reply = await client.read(call, holidaysSchema).catch(() => null);
  const days = (reply?.output ?? []).filter((row) => row.opnd_yn === 'N').map((row) => fromKisDate(row.bass_dt));
  await wire.commons.set(name, days.join(' '), reply === null ? HOUR_MS : DAY_MS);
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
