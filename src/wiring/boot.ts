import type { Config } from '../domain/config.js';
import { allModels } from '../domain/team/config.js';
import { readDotEnv } from '../platform/config/optional-file.js';

export { installService, uninstallService } from '../platform/services/boot.js';

const BROKER_KEYS: Record<string, RegExp> = { alpaca: /^(APCA|ALPACA)_/, kis: /^KIS_/, edgar: /^SEC_USER_AGENT$/ };
const SERVICES = /^(DATABASE_URL|REDIS_URL|TEMPORAL_.*|BULLPEN_(WORKER|YAHOO_URL))$/;

/** The variables that these settings use, and that a service would lack because only the shell has them. */
export function onlyInShell(config: Config, cwd: string): string[] {
  const { broker, data } = config;
  const users = [broker.kind, data.source, ...data.also.map(({ source }) => source)];
  const providers = allModels(config.models).map(({ provider }) =>
    provider === 'google' ? '(GOOGLE|GEMINI)' : provider.toUpperCase(),
  );
  const patterns = [
    SERVICES,
    ...users.flatMap((name) => BROKER_KEYS[name] ?? []),
    ...providers.map((name) => new RegExp(`^${name}_.*(KEY|URL|HOST)$`)),
  ];
  // The config names the others itself.
  const text = JSON.stringify(config);
  const inFile = readDotEnv(cwd);
  const isUsed = (name: string): boolean =>
    patterns.some((pattern) => pattern.test(name)) || text.includes(`nv":"${name}"`);
  return Object.keys(process.env).filter(
    (name) => process.env[name] && isUsed(name) && process.env[name] !== inFile[name],
  );
}
