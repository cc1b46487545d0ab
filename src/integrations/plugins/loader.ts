import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import fs, { realpathSync } from 'node:fs';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Context, createContext, runInContext } from 'node:vm';
import { InputError } from '../../domain/errors.js';
import type { Analyst, RiskRule, Strategy } from '../../domain/plugins/api.js';
import { nameFault } from '../../domain/plugins/names.js';
import { causeOf, type PluginFile, type Plugins } from '../../domain/plugins/plugin.js';
import { asAnyStrategy } from '../../domain/strategies/weights.js';
import { quoted } from '../../domain/text.js';
import type { PluginLoader } from '../../ports/index.js';
import { pinFile } from './pin.js';

/** The path that the code now running may not read. Bullpen's own code runs with none. */
const hidden = new AsyncLocalStorage<string>();
const CODE = /(\.[cm]?[jt]s|package\.json)$/;
let isWatching = false;

function refuseIfHidden(file: unknown): void {
  const root = hidden.getStore();
  const isPath = typeof file === 'string' || file instanceof URL || Buffer.isBuffer(file);
  if (root === undefined || !isPath || !fs.existsSync(file)) return;
  const real = fs.realpathSync(file);
  if (`${real}${sep}`.startsWith(`${root}${sep}`) && !CODE.test(real))
    throw new Error(`it opened ${real} itself, which holds later data`);
}

function watch(module: object, names: string[]): void {
  for (const name of names) {
    const apply = (open: () => unknown, self: unknown, args: unknown[]): unknown => {
      refuseIfHidden(args[0]);
      return Reflect.apply(open, self, args);
    };
    Reflect.set(module, name, new Proxy(Reflect.get(module, name), { apply }));
  }
}

/** Finds an honest mistake. It is no barrier: a child process, a native module or the network goes around it. */
function blindfolded(loader: PluginLoader, path: string): PluginLoader {
  if (!isWatching) {
    watch(fs, ['open', 'openSync', 'readFile', 'readFileSync', 'createReadStream']);
    watch(fs.promises, ['open', 'readFile']);
    syncBuiltinESMExports();
    isWatching = true;
  }
  const root = fs.realpathSync(path);
  return {
    async load(files): Promise<Plugins> {
      const { analysts, rules, strategy } = await hidden.run(root, () => loader.load(files));
      return {
        analysts: analysts.map(({ name, analyze }) => ({ name, analyze: (input) => hidden.run(root, analyze, input) })),
        rules: rules.map(({ name, check }) => ({ name, check: (...given) => hidden.run(root, check, ...given) })),
        strategy: strategy && { ...strategy, weights: (input) => hidden.run(root, strategy.weights, input) },
      };
    },
  };
}

export async function within<T>(ms: number, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`it did not finish within ${ms / 1000} s`)), ms);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

let context: Context | undefined;

/**
 * No timer can end a busy loop, which would hold up the whole worker, exits included; `vm` can. It is no sandbox.
 * A function that overran once is not called again, so that the waits do not add up to a missed heartbeat.
 */
function interruptible<Args extends unknown[]>(
  ms: number,
  work: (...args: Args) => unknown,
): (...args: Args) => unknown {
  let overran = false;
  return (...args) => {
    if (!overran) {
      context ??= createContext();
      context.call = (): unknown => work(...args);
      try {
        return runInContext('call()', context, { timeout: ms, displayErrors: false });
      } catch (error) {
        overran = (error as NodeJS.ErrnoException | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
        if (!overran) throw error;
      }
    }
    throw new Error(`it computed for more than ${ms / 1000} s without a pause`);
  };
}

/** `busyMs` stays below the three seconds after which a silent worker counts as dead. */
const BOUNDS = { waitMs: 10_000, busyMs: 1000 };

const bad = (path: string, fault: string, cure = 'Mend it, or take it out of the config.'): InputError =>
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

function isStrategy(value: unknown): value is Strategy {
  const { name, weights } = (value ?? {}) as Partial<Strategy>;
  return typeof name === 'string' && typeof weights === 'function';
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
        const exported = await exportOf(file);
        if (isStrategy(exported)) {
          const { history, weights, ...about } = asAnyStrategy(exported);
          const bounded = {
            history: interruptible(bounds.busyMs, history),
            weights: interruptible(2 * bounds.busyMs, weights),
          };
          plugins.strategy = { ...about, ...bounded };
          continue;
        }
        const entries = [exported].flat();
        if (entries.length === 0 || !entries.every(isPlugin)) {
          throw bad(
            file.path,
            'must export by default { name, weights }, { name, analyze }, { name, check } or a list of them',
          );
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
