import { type Config, isLiveData, isSimulated } from '../../domain/config.js';
import { closuresAmong, daysWithBars, spanOf } from '../../domain/data/closures.js';
import { outagesIn } from '../../domain/data/gate.js';
import { dayOf, type IsoDate, isIsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Ports } from '../../ports/index.js';

/** Each symbol costs a request on live data, and a few are enough to show that the exchange was closed. */
const LIVE_WITNESSES = 5;

interface Asking {
  /** The day to decide on; by default, the source's latest. */
  asOf?: string;
  /** Given when the run trades, so that a real broker may be asked. It is called first. */
  joinRedis?(): Promise<void>;
}

/**
 * The config, with the holidays that its calendar lacks added to `closures` as the data and a real broker show them.
 * A run stores the result, so its gate, its orders and a later replay all go by the same days.
 */
export async function withClosures(ports: Ports, config: Config, { asOf, joinRedis }: Asking): Promise<Config> {
  const { calendar } = marketOf(config);
  const isKnown = (date: IsoDate): boolean => spanOf(date, date).every(calendar.isCertain);
  // A date that is none is refused later, with its own message.
  if (asOf !== undefined && (!isIsoDate(asOf) || isKnown(asOf))) return config;
  const source = ports.sourceFor(config);
  const { universe, benchmark, latest } = await source.catalog();
  const date = asOf ?? latest;
  if (isKnown(date)) return config;

  const span = spanOf(date, date);
  const symbols = [...(benchmark === null ? [] : [benchmark]), ...universe.map(({ symbol }) => symbol)];
  const witnesses = isLiveData(config) ? symbols.slice(0, LIVE_WITNESSES) : symbols;
  const histories = await source.histories(witnesses, { from: date, to: span[1] });
  const sessions = daysWithBars(histories.values());
  // A vendor that answers has every finished day, so those after its last bar were closed. At a real account the
  // broker says so instead, since a vendor that is merely late must not move its clock.
  const isComplete = isLiveData(config) && outagesIn(histories.values()).length === 0 && !config.broker.live;
  if (isComplete && span[1] >= latest) sessions.push(dayOf(latest) + 1);
  const found = closuresAmong(calendar, sessions, span);

  if (joinRedis !== undefined && !isSimulated(config)) {
    await joinRedis();
    const { previous, session } = await ports.brokerFor(config, ports.nowMs).clock();
    found.push(...closuresAmong(calendar, [dayOf(previous), dayOf(session)], [previous, session]));
  }
  return found.length === 0 ? config : { ...config, closures: [...new Set([...config.closures, ...found])].sort() };
}
