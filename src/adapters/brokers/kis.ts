import * as z from 'zod';
import type { Statement } from '../../domain/account/reconcile.js';
import type { Config } from '../../domain/config.js';
import { UnavailableError } from '../../domain/errors.js';
import { ZERO } from '../../domain/money.js';
import { plainLine } from '../../domain/text.js';
import type { Broker } from '../../ports/broker.js';
import type { Wire } from '../http/wire.js';
import { amount, rowsOf, text } from '../kis/fields.js';
import { kstDate } from '../kis/time.js';
import { activitiesSince, announcementsFor } from './kis-actions.js';
import { ordersOn } from './kis-inquiry.js';
import { kisLink, type Link } from './kis-link.js';
import { clock, quote } from './kis-market.js';
import { cancel, find, submit } from './kis-orders.js';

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
export function kisBroker(config: Config, wire: Wire): Broker {
  let made: Link | undefined;
  const link = (): Link => {
    made ??= kisLink(config, wire);
    return made;
  };
  // The paper server has neither call.
  const realOnly: Pick<Broker, 'activities' | 'announcements'> = {
    activities: async (since) => activitiesSince(link(), since),
    announcements: async (symbols, from, to) => announcementsFor(link(), symbols, from, to),
  };
  return {
    ...(config.broker.live && realOnly),
    simulated: false,
    live: config.broker.live,
    dedupes: false,
    // Its stops lapse at each close.
    restsStops: false,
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
