import { type Config, sourceSchema } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import type { MarketId } from '../../domain/market/types.js';
import { baseUrlSchema } from '../../domain/models/config.js';
import { toSymbol } from '../../domain/symbol.js';
import { quoted } from '../../domain/text.js';
import type { Interest, Selection } from '../../ports/index.js';
import { sampleNames } from '../data/sample/names.js';

type Data = Config['data'];

/** Which of the two the config file sets. */
export interface Named {
  source: boolean;
  market: boolean;
}

const isInSample = (text: string): boolean =>
  (['us', 'krx'] as const).some((market) => {
    const { universe, sectorFunds, benchmark, volatilityIndex } = sampleNames(market);
    const symbols = [benchmark, volatilityIndex, ...[...universe, ...sectorFunds].map(({ symbol }) => symbol)];
    return symbols.includes(toSymbol(text, market) ?? '');
  });

function sourceFlag({ source, data }: Selection): Data['source'] | undefined {
  if (source === undefined) return data === undefined ? undefined : 'files';
  const named = sourceSchema.safeParse(source.toLowerCase()).data;
  if (named === undefined) {
    throw new InputError(`--source is ${quoted(source)}; expected one of ${sourceSchema.options.join(', ')}.`);
  }
  if (data === undefined || named === 'files') return named;
  throw new InputError(`--data and --source ${named} name two sources. Leave one of them out.`);
}

/** The flags' source, or the file's, or else the one that has the symbols of interest. */
export function chosenSource(data: Data, names: Named, flags: Selection, interest: Interest | undefined): Data {
  const written = names.source ? data.source : data.path === null ? undefined : 'files';
  const implied = interest === undefined || interest.symbols.some(isInSample) ? 'sample' : 'yahoo';
  const chosen = sourceFlag(flags) ?? written ?? implied;
  const source = interest?.live && (chosen === 'sample' || chosen === 'files') ? 'yahoo' : chosen;
  // One vendor's address must not be sent another's keys.
  return { ...data, source, baseUrl: source === (written ?? source) ? data.baseUrl : null };
}

/** Korean codes imply their market, unless the file has said anything that belongs to one. */
export function impliedMarket(config: Config, names: Named, interest: Interest | undefined): MarketId {
  const { symbols = [] } = interest ?? {};
  const listed = [...config.watchlist, ...config.risk.restricted, ...(config.data.universe ?? [])];
  const isKorean = (text: string): boolean => toSymbol(text, 'krx') !== undefined && !toSymbol(text, 'us');
  const isOpen = !names.market && config.broker.kind === 'paper' && symbols.length > 0;
  return isOpen && [...symbols, ...listed].every(isKorean) ? 'krx' : config.market;
}

/** Pinned in the config, since a worker that is already running has an environment of its own. */
export function withYahooAddress(data: Data, { BULLPEN_YAHOO_URL: given }: NodeJS.ProcessEnv): Data {
  if (!given) return data;
  const { error } = baseUrlSchema.safeParse(given);
  if (error) throw new InputError(`BULLPEN_YAHOO_URL is not usable: ${error.issues[0]?.message}.`);
  const filled = <Spec extends { source: string; baseUrl?: string | null }>(spec: Spec): Spec =>
    spec.source === 'yahoo' ? { ...spec, baseUrl: spec.baseUrl ?? given } : spec;
  return { ...filled(data), also: data.also.map(filled) };
}
