import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { type Config, configSchema, type Limits, marketSchema } from '../../domain/config.js';
import { InputError, messageOf, orRefusal } from '../../domain/errors.js';
import type { MarketId } from '../../domain/market/types.js';
import { nameFault } from '../../domain/plugins/names.js';
import { parseSymbol, toSymbol } from '../../domain/symbol.js';
import { quoted } from '../../domain/text.js';
import type { Interest, Selection, Settings } from '../../ports/index.js';
import { pinFile } from '../plugins/pin.js';
import { parseSettings } from './document.js';
import { explain } from './explain.js';
import { modelSettings, readPrompts } from './models.js';
import { readOptionalText } from './optional-file.js';
import { chosenSource, impliedMarket, type Named, withYahooAddress } from './source.js';

const DEFAULT_FILE = 'bullpen.yml';

/** The config, and which of the keys that have a default by circumstance the file sets itself. */
function parseConfig(text: string, path: string): { config: Config; names: Named } {
  const settings = parseSettings(text, path);
  const result = configSchema.safeParse(settings, { reportInput: true });
  if (!result.success) throw new InputError(`${path}: ${explain(result.error.issues)}`);
  const { data, market } = settings as { data?: { source?: string }; market?: string };
  return { config: result.data, names: { source: data?.source !== undefined, market: market !== undefined } };
}

function symbolsIn(entries: string[], market: MarketId, path: string, key: string): string[] {
  try {
    return [...new Set(entries.map((entry) => parseSymbol(entry, market)))];
  } catch (error) {
    throw new InputError(`${path}: in ${key}, ${messageOf(error)}`);
  }
}

function marketFlag(flag: string): MarketId {
  const result = marketSchema.safeParse(flag.toLowerCase());
  if (result.success) return result.data;
  throw new InputError(`--market is ${quoted(flag)}; expected ${marketSchema.options.join(' or ')}.`);
}

/** No shell expands the `~` of a path that is written in a file. */
const absolute = (base: string, path: string): string => resolve(base, path.replace(/^~(?=$|[\\/])/, homedir));

function dataSettings({ data, market }: Config, path: string, { cwd, data: flag }: Selection): Config['data'] {
  if (flag === '') throw new InputError('--data is empty; expected a folder of bar files.');
  if (data.source !== 'files' && data.source !== 'sample') {
    const universe = data.universe && symbolsIn(data.universe, market, path, 'data.universe');
    return withYahooAddress({ ...data, path: null, universe }, process.env);
  }
  if (flag !== undefined) return { ...data, path: absolute(cwd, flag) };
  if (data.path !== null) return { ...data, path: absolute(dirname(path), data.path) };
  if (data.source !== 'files') return data;
  throw new InputError(`${path}: data.source is "files" but data.path is empty. Set it to a folder, or pass --data.`);
}

const BROKER_MARKETS = { alpaca: 'us', kis: 'krx' } as const;

function checkBroker({ broker, market }: Config, path: string): void {
  if (broker.kind === 'paper') {
    if (!broker.live) return;
    throw new InputError(
      `${path}: broker.live is true, but the paper broker has no real money. Set broker.kind, or remove it.`,
    );
  }
  const served = BROKER_MARKETS[broker.kind];
  if (served !== market) {
    throw new InputError(
      `${path}: the ${broker.kind} broker does not trade the ${market} market. Set market to ${served}.`,
    );
  }
}

function checkAgentNames({ outside }: Config, path: string): void {
  for (const { name } of outside?.agents ?? []) {
    const fault = nameFault(name, new Set());
    if (fault) throw new InputError(`${path}: in outside.agents, the name ${quoted(name)} ${fault}. Choose another.`);
  }
}

export const configPathOf = ({ cwd, file }: Selection): string => absolute(cwd, file ?? DEFAULT_FILE);

/** Flags win over the file. `path` is absolute, and is given even when the default file is absent. */
export function loadConfig(options: Selection, interest?: Interest, read = readOptionalText): Settings {
  const path = configPathOf(options);
  const text = read(path);
  if (text === undefined && options.file !== undefined) {
    throw new InputError(`${path} does not exist. Check the path after --config, or leave the option out.`);
  }
  const { config: written, names } = parseConfig(text ?? '', path);
  const data = chosenSource(written.data, names, options, interest);
  const market = options.market === undefined ? impliedMarket(written, names, interest) : marketFlag(options.market);
  const config = {
    ...written,
    market,
    models: modelSettings(written.models, path, options.model),
    data: dataSettings({ ...written, data, market }, path, options),
    watchlist: symbolsIn(written.watchlist, market, path, 'watchlist'),
    risk: { ...written.risk, restricted: symbolsIn(written.risk.restricted, market, path, 'risk.restricted') },
  };
  checkBroker(config, path);
  checkAgentNames(config, path);
  const locate = (file: string): string => absolute(dirname(path), file);
  const plugins = config.plugins.map((file) => pinFile(locate(file)));
  return { config, path, plugins, prompts: readPrompts(config.agents.prompts, locate, read) };
}

/** The text of a config file and of the prompt files that it names, by path. Null when the file is absent. */
export function configFiles(path: string): Record<string, string | undefined> | null {
  const text = readOptionalText(path);
  if (text === undefined) return null;
  const named = orRefusal(() => Object.values(parseConfig(text, path).config.agents.prompts));
  // A broken file is kept as it is, so that whoever reads the copy meets the same fault.
  const prompts = (named instanceof InputError ? [] : named).map((file) => absolute(dirname(path), file));
  return { [path]: text, ...Object.fromEntries(prompts.map((file) => [file, readOptionalText(file)])) };
}

/**
 * The `risk` section as the file has it now, or null when the file is absent. The whole file must be valid:
 * a misspelt section would otherwise drop a tighter limit without a word.
 */
export function readLimits(path: string, market: MarketId, read = readOptionalText): Limits | null {
  const text = read(path);
  if (text === undefined) return null;
  const { risk } = parseConfig(text, path).config;
  const other = market === 'us' ? 'krx' : 'us';
  const ours = risk.restricted.filter((entry) => toSymbol(entry, market) || !toSymbol(entry, other));
  return { ...risk, restricted: symbolsIn(ours, market, path, 'risk.restricted') };
}
