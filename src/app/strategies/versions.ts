import { type Config, decisionSettings } from '../../domain/config.js';
import { digestOf } from '../../domain/digest.js';
import { failInvariant } from '../../domain/errors.js';
import { accountIdOf } from '../../domain/portfolio/account.js';
import { chainFor, modelName, ROLES, usesModels } from '../../domain/team/config.js';
import { outsideNames, withoutOutside } from '../../domain/team/outside-config.js';
import { promptVersion } from '../../domain/team/prompts.js';
import type { Ports, Settings } from '../../ports/index.js';

/** Names all that shapes decisions: settings, prompts, models and plug-ins. The data's place and the broker do not. */
export function strategyVersion({ config, prompts, plugins = [], version }: Omit<Settings, 'path'>): string {
  if (version !== undefined) return version;
  const { models } = config;
  const { prompts: _paths, ...agents } = config.agents;
  const roles = ROLES.map((role) => ({
    prompt: promptVersion(role, prompts),
    models: chainFor(models, role).map((spec) => [
      modelName(spec),
      spec.temperature,
      ...(spec.effort ? [spec.effort] : []),
    ]),
  }));
  const code = plugins.length > 0 ? plugins.map(({ sha256 }) => sha256) : undefined;
  return digestOf(
    {
      ...decisionSettings(config),
      code,
      outside: outsideNames(config).length > 0 ? config.outside : undefined,
      team: usesModels(config) ? { agents, roles, memory: config.memory } : null,
    },
    12,
  );
}

type StrategyKey = keyof ReturnType<typeof decisionSettings> | 'models' | 'agents' | 'memory' | 'plugins' | 'outside';

/** All that it takes to run a version again. */
export interface Strategy extends Pick<Settings, 'prompts' | 'plugins'> {
  version: string;
  config: Pick<Config, StrategyKey>;
  firstSeenMs: number;
  build: string;
}

const listKeyOf = ({ project, market }: Pick<Config, 'project' | 'market'>): string =>
  `strategies:${project}/${market}`;

/** Keeps the strategy of these settings under its version, once. */
export async function keepStrategy(
  ports: Ports,
  settings: Omit<Settings, 'path'>,
  version = strategyVersion(settings),
): Promise<string> {
  const { documents } = ports.store;
  const listKey = listKeyOf(settings.config);
  if ((await documents.get(`${listKey}:${version}`)) !== null) return version;
  const { models, agents, memory, plugins, outside } = settings.config;
  const config = { ...decisionSettings(settings.config), models, agents, memory, plugins, outside };
  const { prompts, plugins: pinned } = settings;
  const strategy: Strategy = {
    version,
    config,
    prompts,
    plugins: pinned,
    firstSeenMs: ports.nowMs(),
    build: ports.build,
  };
  await documents.transact(async ({ get, set }) => {
    const versions = (await get<string[]>(listKey)) ?? [];
    if (versions.includes(version)) return;
    await set(`${listKey}:${version}`, strategy);
    await set(listKey, [...versions, version]);
  });
  return version;
}

/** A project's versions, the oldest first. */
export const versionsOf = async ({ store }: Ports, config: Pick<Config, 'project' | 'market'>): Promise<string[]> =>
  (await store.documents.get<string[]>(listKeyOf(config))) ?? [];

export const loadStrategy = async (
  { store }: Ports,
  config: Pick<Config, 'project' | 'market'>,
  version: string,
): Promise<Strategy> =>
  (await store.documents.get<Strategy>(`${listKeyOf(config)}:${version}`)) ??
  failInvariant(`strategy ${version} is not in the store`);

/** The settings, with a kept version in place of their own strategy. */
export async function underVersion<T extends Settings>(ports: Ports, settings: T, version: string): Promise<T> {
  if (strategyVersion(settings) === version) return settings;
  const { config, prompts, plugins } = await loadStrategy(ports, settings.config, version);
  return {
    ...settings,
    config: { ...withoutOutside(settings).config, strategy: undefined, ...config },
    prompts,
    plugins,
    version,
  };
}

/** Once an account has a pinned version, an edit of the config file does not reach it until that is promoted. */
export async function underStable<T extends Settings>(ports: Ports, settings: T): Promise<T> {
  const { account } = await ports.store.ledger.read({ accountId: accountIdOf(settings.config) });
  const stable = account?.release.stable ?? null;
  return stable === null ? settings : underVersion(ports, settings, stable);
}
