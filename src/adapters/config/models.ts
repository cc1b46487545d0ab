import type { Config } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import { allModels, type Models, modelName, modelSchema, PROVIDERS, type Role } from '../../domain/models/config.js';
import { quoted } from '../../domain/text.js';
import { readOptionalText } from './optional-file.js';

/** `--model provider:name` sets the default model. The file's address and key stay if the provider is the same. */
function withFlag(models: Models, flag: string): Models {
  const [, provider, model] = /^([^:]*):\s*(.*)$/.exec(flag.trim()) ?? [];
  const written = models.default?.provider === provider ? models.default : null;
  const { data } = modelSchema.safeParse({
    ...written,
    provider,
    model,
    ...(written?.model !== model && { price: null, trainingCutoff: null }),
  });
  if (data !== undefined) return { ...models, default: data };
  throw new InputError(`--model is ${quoted(flag)}; expected provider:name, with one of ${PROVIDERS.join(', ')}.`);
}

/** The `models` section after the flag, checked for what its schema cannot see. */
export function modelSettings(written: Models, path: string, flag: string | undefined): Models {
  const models = flag === undefined ? written : withFlag(written, flag);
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
