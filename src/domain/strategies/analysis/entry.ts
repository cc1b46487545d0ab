// What may hold back a buy that the vote has earned, or make it stricter. Nothing here makes a trade larger or looser.
import type { Config } from '../../config.js';
import type { IsoDate } from '../../dates.js';
import type { Calendar } from '../../markets/types.js';
import { exactShares } from '../../money.js';
import { rounded, signed } from './signal.js';
import type { Proposal, Signal } from './types.js';

export const TRADER_AGENT = 'ensemble_voter';

/** A stop nearer than this is set off by an ordinary day, which makes nothing safer. */
const TIGHTEST_STOP = 0.02;
/** A price this far under the close will not be had tomorrow, so it means "wait". */
const LOWEST_BID = 0.9;

export interface Circumstances {
  asOf: IsoDate;
  calendar: Calendar;
  close: number;
  /** The days of its earnings releases. */
  earnings: IsoDate[];
  trader: Signal | undefined;
  config: Config;
}

/** A release has no time of day, so on its own day the results may still be to come. */
export const earningsAhead = ({
  earnings,
  asOf,
  calendar,
}: Pick<Circumstances, 'earnings' | 'asOf' | 'calendar'>): IsoDate | undefined =>
  earnings.find((date) => date >= asOf && date <= calendar.next(calendar.next(asOf)));

export function onEntryTerms(proposal: Proposal, circumstances: Circumstances): Proposal {
  if (proposal.action !== 'buy') return proposal;
  const { asOf, close, trader, config } = circumstances;
  const { sell, wait, max_price: maxPrice, stop_price: stopPrice } = trader?.features ?? {};
  const held = (withheld: Proposal['withheld'], why: string): Proposal => ({
    ...proposal,
    action: 'hold',
    quantity: 0,
    target: exactShares(proposal.target - proposal.quantity),
    reason: `Score ${signed(proposal.score)}, but ${why}.`,
    newsCredibility: null,
    withheld,
  });
  if (sell) return held({ cause: 'stay-out' }, 'the trader says to stay out');
  const until = earningsAhead(circumstances);
  if (until) return held({ cause: 'earnings', until }, `the buy is put off until after its earnings on ${until}`);
  if (wait) return held({ cause: 'wait', until: asOf }, 'the trader says to wait');
  if (maxPrice && maxPrice < close * LOWEST_BID)
    return held({ cause: 'wait' }, `the trader would pay no more than ${maxPrice}`);

  const stopLoss = stopPrice && stopPrice < close ? rounded(Math.max(1 - stopPrice / close, TIGHTEST_STOP)) : 1;
  return {
    ...proposal,
    ...(maxPrice && maxPrice < close * (1 + config.risk.priceCollar) ? { maxPrice } : {}),
    ...(stopLoss < (config.exits.stopLoss ?? 0) && { stopLoss }),
  };
}
