import { resolve } from 'node:path';
import { configSchema } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { pinFile } from '../../integrations/plugins/pin.js';
import type { SettingChange, Settings } from '../../ports/index.js';
import { SET, withChanges } from './changes.js';
import { explain } from './document.js';
import { modelSettings, readPrompts } from './load.js';
import { checkStrategy, strategyFilesOf } from './strategy.js';

/** Settings with some keys changed, each read and checked as it would be in the file. Paths start at `cwd`. */
export function amendSettings(settings: Settings, changes: SettingChange[], cwd: string): Settings {
  const written = withChanges(settings.config, changes);
  const { data, error } = configSchema.safeParse(written, { reportInput: true });
  if (error) throw new InputError(`${SET}: ${explain(error.issues)}`);
  const restricted = [...new Set(data.risk.restricted.map((symbol) => parseSymbol(symbol, data.market)))];
  const config = { ...data, models: modelSettings(data.models, SET, undefined), risk: { ...data.risk, restricted } };

  checkStrategy(config, SET);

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
