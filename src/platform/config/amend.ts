import { resolve } from 'node:path';
import { type Config, configSchema } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { quoted } from '../../domain/text.js';
import { pinFile } from '../../integrations/plugins/pin.js';
import type { Settings } from '../../ports/index.js';
import { explain, parseSettings } from './document.js';
import { modelSettings, readPrompts } from './load.js';
import { checkStrategy, strategyFilesOf } from './strategy.js';

const PLACE = '--set';
const MODEL_KEY = /^models\.(default|roles\.\w+)$/;

const fieldsOf = (value: unknown): Record<string, unknown> => (typeof value === 'object' ? { ...value } : {});

const at = (value: unknown, path: string[]): unknown => path.reduce((inner, key) => fieldsOf(inner)[key], value);

const put = (into: unknown, [key, ...rest]: string[], value: unknown): unknown =>
  key === undefined ? value : { ...fieldsOf(into), [key]: put(fieldsOf(into)[key], rest, value) };

/** A publisher's name may hold dots. */
const pathOf = (key: string): string[] =>
  /^(news)\.(credibility|delayHours)\.(.+)$/.exec(key)?.slice(1) ?? key.split('.');

function valueFor(config: unknown, key: string, text: string): unknown {
  const path = pathOf(key);
  if (MODEL_KEY.test(key) && /^[\w-]+:\S/.test(text)) {
    const { models } = configSchema.parse({});
    const usual = (at(config, path) ?? at(config, ['models', 'default'])) as Config['models']['default'];
    return modelSettings({ ...models, default: usual }, PLACE, text).default;
  }
  const lines = path.map((part, depth) => `${' '.repeat(depth)}${JSON.stringify(part)}:`);
  const value = /^[^\n\r]+$/.test(text)
    ? at(parseSettings(`${lines.join('\n')} ${text}`, `${PLACE} ${key}`), path)
    : undefined;
  if (value === undefined) throw new InputError(`${PLACE} ${quoted(key)} needs a value on one line, after the "=".`);
  return value;
}

/** Settings with some keys changed, each read and checked as it would be in the file. Paths start at `cwd`. */
export function amendSettings(settings: Settings, changes: [key: string, text: string][], cwd: string): Settings {
  const written = changes.reduce<unknown>(
    (config, [key, text]) => put(config, pathOf(key), valueFor(config, key, text)),
    settings.config,
  );
  const { data, error } = configSchema.safeParse(written, { reportInput: true });
  if (error) throw new InputError(`${PLACE}: ${explain(error.issues)}`);
  const restricted = [...new Set(data.risk.restricted.map((symbol) => parseSymbol(symbol, data.market)))];
  const config = { ...data, models: modelSettings(data.models, PLACE, undefined), risk: { ...data.risk, restricted } };

  checkStrategy(config, PLACE);

  const isSet = (key: string): boolean => changes.some(([set]) => `${key}.`.startsWith(`${set}.`));
  const locate = (file: string): string => resolve(cwd, file);
  const files = Object.entries(config.agents.prompts).filter(([role]) => isSet(`agents.prompts.${role}`));
  const kept = Object.entries(settings.prompts).filter(([role]) => !isSet(`agents.prompts.${role}`));
  const pinned = settings.plugins ?? [];
  const pin = (key: string, named: string[], was: typeof pinned): typeof pinned =>
    isSet(key) ? named.map((file) => pinFile(locate(file))) : was;
  // A strategy's file is pinned after the plug-ins.
  const count = pinned.length - strategyFilesOf(settings.config).length;
  return {
    config,
    path: settings.path,
    prompts: { ...Object.fromEntries(kept), ...readPrompts(Object.fromEntries(files), locate) },
    plugins: [
      ...pin('plugins', config.plugins, pinned.slice(0, count)),
      ...pin('strategy.use', strategyFilesOf(config), pinned.slice(count)),
    ],
  };
}
