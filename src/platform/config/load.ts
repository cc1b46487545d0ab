import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { type Config, configSchema, type Limits, marketSchema, sourceSchema } from '../../domain/config.js';
import { InputError, messageOf, orRefusal } from '../../domain/errors.js';
import { marketOfSymbol, parseSymbol, toSymbol } from '../../domain/markets/symbol.js';
import type { MarketId } from '../../domain/markets/types.js';
import { MARKET_IDS } from '../../domain/markets/types.js';
import { nameFault } from '../../domain/plugins/names.js';
import { withStrategyDefaults } from '../../domain/strategies/config.js';
import { allModels, baseUrlSchema, type Models, modelName, type Role } from '../../domain/team/config.js';
import { quoted, shorten } from '../../domain/text.js';
import { REAL_BROKERS } from '../../integrations/brokers.js';
import { pinFile } from '../../integrations/plugins/pin.js';
import { sampleNames } from '../../integrations/sample/names.js';
import type { Interest, Selection, SettingChange, Settings } from '../../ports/index.js';
import { modelNamed, withChanges } from './changes.js';
import { explain, parseSettings } from './document.js';
import { readOptionalText } from './optional-file.js';
import { checkStrategy, strategyFilesOf } from './strategy.js';

/** The `models` section after the flag, checked for what its schema cannot see. */
export function modelSettings(written: Models, path: string, flag: string | undefined): Models {
  const models = flag === undefined ? written : { ...written, default: modelNamed(flag, written.default) };
  const specs = allModels(models);
  if (models.default === null && specs.length > 0) {
    throw new InputError(`${path}: models.roles and models.fallbacks need a models.default. Add one, or pass --model.`);
  }
  const unpriced = specs.find(({ price }) => price === null);
  if (unpriced !== undefined && (models.budget.run.cost !== null || models.budget.day.cost !== null)) {
    const cure = 'Give it "price: { input: …, output: … }", for a million tokens.';
    throw new InputError(`${path}: a budget in money cannot hold while ${modelName(unpriced)} has no price. ${cure}`);
  }
  return models;
}

const LONGEST_PROMPT = 20_000;

/** The text of each prompt file, which a run pins along with its config. */
export function readPrompts(
  files: Config['agents']['prompts'],
  locate: (file: string) => string,
  readText = readOptionalText,
): Partial<Record<Role, string>> {
  const read = ([role, file]: [string, string]): [string, string] => {
    const text = readText(locate(file))?.replaceAll('\r\n', '\n').trim();
    if (text && text.length <= LONGEST_PROMPT) return [role, text];
    const fault = text === undefined ? 'does not exist' : `must hold 1 to ${LONGEST_PROMPT} characters`;
    throw new InputError(`agents.prompts.${role}: ${locate(file)} ${fault}. Mend it, or remove the key.`);
  };
  return Object.fromEntries(Object.entries(files).map(read));
}

type Data = Config['data'];

/** Which of the two the config file sets. */
export interface Named {
  source: boolean;
  market: boolean;
}

const isInSample = (text: string): boolean =>
  MARKET_IDS.some((market) => {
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
function chosenSource(data: Data, names: Named, flags: Selection, interest: Interest | undefined): Data {
  const written = names.source ? data.source : data.path === null ? undefined : 'files';
  const implied = interest === undefined || interest.symbols.some(isInSample) ? 'sample' : 'yahoo';
  const chosen = sourceFlag(flags) ?? written ?? implied;
  const source = interest?.live && (chosen === 'sample' || chosen === 'files') ? 'yahoo' : chosen;
  // One vendor's address must not be sent another's keys.
  return { ...data, source, baseUrl: source === (written ?? source) ? data.baseUrl : null };
}

/** Korean codes imply their market, unless the file has said anything that belongs to one. */
function impliedMarket(config: Config, names: Named, interest: Interest | undefined): MarketId {
  const { symbols = [] } = interest ?? {};
  const listed = [...config.watchlist, ...config.risk.restricted, ...(config.data.universe ?? [])];
  const isKorean = (text: string): boolean => toSymbol(text, 'krx') !== undefined && !toSymbol(text, 'us');
  const isOpen = !names.market && config.broker.kind === 'paper' && symbols.length > 0;
  return isOpen && [...symbols, ...listed].every(isKorean) ? 'krx' : config.market;
}

/** Pinned in the config, since a worker that is already running has an environment of its own. */
function withYahooAddress(data: Data, { BULLPEN_YAHOO_URL: given }: NodeJS.ProcessEnv): Data {
  if (!given) return data;
  const { error } = baseUrlSchema.safeParse(given);
  if (error) throw new InputError(`BULLPEN_YAHOO_URL is not usable: ${error.issues[0]?.message}.`);
  const filled = <Spec extends { source: string; baseUrl?: string | null }>(spec: Spec): Spec =>
    spec.source === 'yahoo' ? { ...spec, baseUrl: spec.baseUrl ?? given } : spec;
  return { ...filled(data), also: data.also.map(filled) };
}

const DEFAULT_FILE = 'bullpen.yml';

const placeOf = (path: string, changes: SettingChange[]): string =>
  changes.length === 0 ? path : `With ${shorten(changes.map((change) => change.join('=')).join(', '), 120)}`;

/** The config, and which of the keys that have a default by circumstance the file sets itself. */
function parseConfig(text: string, path: string, changes: SettingChange[] = []): { config: Config; names: Named } {
  const settings = withStrategyDefaults(withChanges(parseSettings(text, path), changes));
  const result = configSchema.safeParse(settings, { reportInput: true });
  if (!result.success) throw new InputError(`${placeOf(path, changes)}: ${explain(result.error.issues)}`);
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

function checkBroker({ broker, market }: Config, path: string): void {
  if (broker.kind === 'paper') {
    if (!broker.live) return;
    throw new InputError(
      `${path}: broker.live is true, but the paper broker has no real money. Set broker.kind, or remove it.`,
    );
  }
  if (broker.fractional && !REAL_BROKERS[broker.kind].takesFractions)
    throw new InputError(`${path}: the ${broker.kind} broker takes no fractions of a share. Remove broker.fractional.`);
  const served = REAL_BROKERS[broker.kind].market;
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
  const { changes = [] } = options;
  const { config: written, names } = parseConfig(text ?? '', path, changes);
  const data = chosenSource(written.data, names, options, interest);
  const market = options.market === undefined ? impliedMarket(written, names, interest) : marketFlag(options.market);
  const config = {
    ...written,
    market,
    models: modelSettings(written.models, path, options.model),
    data: dataSettings({ ...written, data, market }, path, options),
    ...(written.strategy?.rest && {
      strategy: {
        ...written.strategy,
        rest: symbolsIn([written.strategy.rest], market, path, 'strategy.rest')[0] ?? null,
      },
    }),
    watchlist: symbolsIn(written.watchlist, market, path, 'watchlist'),
    risk: { ...written.risk, restricted: symbolsIn(written.risk.restricted, market, path, 'risk.restricted') },
  };
  checkBroker(config, path);
  checkStrategy(config, placeOf(path, changes));
  checkAgentNames(config, path);
  const locate = (file: string): string => absolute(dirname(path), file);
  const base = changes.some(([key]) => key === 'strategy.use') ? options.cwd : dirname(path);
  const files = [...config.plugins.map(locate), ...strategyFilesOf(config).map((file) => absolute(base, file))];
  const plugins = files.map((file) => pinFile(file));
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
  const ours = risk.restricted.filter((entry) => toSymbol(entry, market) || marketOfSymbol(entry) === undefined);
  return { ...risk, restricted: symbolsIn(ours, market, path, 'risk.restricted') };
}
