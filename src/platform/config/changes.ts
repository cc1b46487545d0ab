// Settings that are given on the command line or in a request, in place of the file's.
import { InputError } from '../../domain/errors.js';
import { type ModelSpec, modelSchema, PROVIDERS } from '../../domain/team/config.js';
import { quoted } from '../../domain/text.js';
import type { SettingChange } from '../../ports/index.js';
import { parseSettings } from './document.js';

export const SET = '--set';
const MODEL_KEY = /^models\.(default|roles\.\w+)$/;

/** A model written as `provider:name`. The usual one's address and key stay if the provider is the same. */
export function modelNamed(flag: string, usual: Partial<ModelSpec> | null | undefined): ModelSpec {
  const [, provider, model] = /^([^:]*):\s*(.*)$/.exec(flag.trim()) ?? [];
  const written = usual?.provider === provider ? usual : null;
  const { data } = modelSchema.safeParse({
    ...written,
    provider,
    model,
    ...(written?.model !== model && { price: null, trainingCutoff: null }),
  });
  if (data !== undefined) return data;
  throw new InputError(`--model is ${quoted(flag)}; expected provider:name, with one of ${PROVIDERS.join(', ')}.`);
}

const fieldsOf = (value: unknown): Record<string, unknown> => (typeof value === 'object' ? { ...value } : {});

const at = (value: unknown, path: string[]): unknown => path.reduce((inner, key) => fieldsOf(inner)[key], value);

const put = (into: unknown, [key, ...rest]: string[], value: unknown): unknown =>
  key === undefined ? value : { ...fieldsOf(into), [key]: put(fieldsOf(into)[key], rest, value) };

/** A publisher's name and a symbol may hold dots. */
const pathOf = (key: string): string[] => {
  const [, section, name] = /^(news\.credibility|news\.delayHours|strategy\.params\.weights)\.(.+)$/.exec(key) ?? [];
  return section && name ? [...section.split('.'), name] : key.split('.');
};

function valueFor(settings: unknown, key: string, text: string): unknown {
  const path = pathOf(key);
  if (MODEL_KEY.test(key) && /^[\w-]+:\S/.test(text))
    return modelNamed(text, (at(settings, path) ?? at(settings, ['models', 'default'])) as Partial<ModelSpec>);
  const lines = path.map((part, depth) => `${' '.repeat(depth)}${JSON.stringify(part)}:`);
  const value = /^[^\n\r]+$/.test(text)
    ? at(parseSettings(`${lines.join('\n')} ${text}`, `${SET} ${key}`), path)
    : undefined;
  if (value === undefined) throw new InputError(`${SET} ${quoted(key)} needs a value on one line, after the "=".`);
  return value;
}

/** Each value is read as it would be in the file. Another strategy starts from its own params. */
export function withChanges(settings: unknown, changes: SettingChange[]): unknown {
  const use = at(settings, ['strategy', 'use']) ?? 'team';
  const isOther = changes.some(([key, text]) => key === 'strategy.use' && text.trim() !== use);
  return changes.reduce(
    (changed, [key, text]) => put(changed, pathOf(key), valueFor(changed, key, text)),
    isOther ? put(settings, ['strategy', 'params'], {}) : settings,
  );
}
