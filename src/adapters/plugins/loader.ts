import { randomUUID } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { InputError } from '../../domain/errors.js';
import type { Analyst, RiskRule } from '../../domain/plugins/api.js';
import { nameFault } from '../../domain/plugins/names.js';
import { causeOf, type PluginFile, type Plugins } from '../../domain/plugins/plugin.js';
import { quoted } from '../../domain/text.js';
import type { PluginLoader } from '../../ports/plugins.js';
import { blindfolded } from './blindfold.js';
import { interruptible, within } from './bounds.js';
import { pinFile } from './pin.js';

/** `busyMs` stays below the three seconds after which a silent worker counts as dead. */
const BOUNDS = { waitMs: 10_000, busyMs: 1000 };

const bad = (path: string, fault: string, cure = 'Mend it, or take it out of "plugins".'): InputError =>
  new InputError(`The plug-in ${path} ${fault}. ${cure}`);

function refuseIfChanged({ path, sha256 }: PluginFile): void {
  const now = pinFile(path).sha256;
  if (now === null) throw bad(path, 'is missing or cannot be read');
  if (now !== sha256) throw bad(path, 'has changed since this run began', 'Start a new run to use it.');
}

/** Node keeps an ES module by its address and a CommonJS one by its path, each for ever. */
async function importAfresh(file: PluginFile, waitMs: number): Promise<unknown> {
  const path = realpathSync(file.path);
  delete createRequire(import.meta.url).cache[path];
  const loading: Promise<{ default?: unknown }> = import(`${pathToFileURL(path).href}?${randomUUID()}`);
  const loaded = await within(waitMs, loading).catch((error: unknown) => {
    throw bad(file.path, `cannot be loaded: ${causeOf(error)}`);
  });
  refuseIfChanged(file); // Node read the file itself, after we did.
  return loaded.default;
}

function isPlugin(value: unknown): value is Analyst | RiskRule {
  if (typeof value !== 'object' || value === null) return false;
  const { name, analyze, check } = value as Partial<Analyst & RiskRule>;
  const isOneKind = ['analyze', 'check'].filter((method) => method in value).length === 1;
  return typeof name === 'string' && isOneKind && typeof (analyze ?? check) === 'function';
}

function synchronous(answer: unknown): unknown {
  if (!(answer instanceof Promise)) return answer;
  answer.catch(() => undefined); // Left unhandled, a rejection would end the worker.
  throw new Error('it returned a promise, and a risk rule must be synchronous');
}

function add(plugins: Plugins, plugin: Analyst | RiskRule, { waitMs, busyMs }: typeof BOUNDS): void {
  const { name } = plugin;
  if ('analyze' in plugin) {
    const analyze = interruptible(busyMs, plugin.analyze.bind(plugin));
    plugins.analysts.push({ name, analyze: async (input) => within(waitMs, Promise.resolve(analyze(input))) });
  } else {
    const check = interruptible(busyMs, plugin.check.bind(plugin));
    plugins.rules.push({ name, check: (order, account) => synchronous(check(order, account)) });
  }
}

export function pluginLoader(bounds = BOUNDS): PluginLoader {
  const modules = new Map<string, Promise<unknown>>();

  function exportOf(file: PluginFile): Promise<unknown> {
    refuseIfChanged(file);
    const key = `${file.sha256} ${file.path}`;
    const loading = modules.get(key) ?? importAfresh(file, bounds.waitMs);
    modules.set(key, loading);
    loading.catch(() => modules.delete(key));
    return loading;
  }

  return {
    blindTo: (path) => blindfolded(pluginLoader(bounds), path),
    async load(files): Promise<Plugins> {
      const plugins: Plugins = { analysts: [], rules: [] };
      const taken = new Set<string>();
      for (const file of files) {
        const entries = [await exportOf(file)].flat();
        if (entries.length === 0 || !entries.every(isPlugin)) {
          throw bad(file.path, 'must export by default { name, analyze }, { name, check } or a list of them');
        }
        for (const plugin of entries) {
          const fault = nameFault(plugin.name, taken);
          if (fault) throw bad(file.path, `has the name ${quoted(plugin.name)}, which ${fault}`, 'Choose another.');
          taken.add(plugin.name);
          add(plugins, plugin, bounds);
        }
      }
      return plugins;
    },
  };
}
