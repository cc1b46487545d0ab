import { InputError } from '../../domain/errors.js';
import { quoted } from '../../domain/text.js';
import { checkRedisUrl } from '../redis/url.js';
import { hostsWorker } from './protocol.js';

type Env = NodeJS.ProcessEnv;

const SHARED = ['TEMPORAL_ADDRESS', 'DATABASE_URL', 'REDIS_URL'];

async function withTemporalProfile(env: Env): Promise<Env> {
  // Spares most commands the time that loading the SDK's reader takes.
  if (!Object.keys(env).some((name) => name.startsWith('TEMPORAL_'))) return env;
  const { namespace, connectionOptions } = (await import('../temporal/settings.js')).temporalSettings(env);
  const { address, tls } = connectionOptions;
  if (address) return { ...env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  if (!tls) return env;
  throw new InputError('An API key or TLS is set for Temporal, but no address. Set TEMPORAL_ADDRESS, or unset them.');
}

/** The environment in which the services run: checked, and with the address and namespace that a profile gives. */
export async function checkedEnvironment(given: Env): Promise<Env> {
  const env = await withTemporalProfile(given);
  if (env.REDIS_URL) checkRedisUrl(env.REDIS_URL);
  if (env.BULLPEN_WORKER && !['local', 'remote'].includes(env.BULLPEN_WORKER)) {
    throw new InputError(`BULLPEN_WORKER is ${quoted(env.BULLPEN_WORKER)}; expected local or remote.`);
  }
  const missing = hostsWorker(env) ? [] : SHARED.filter((name) => !env[name]);
  if (missing.length === 0) return env;
  throw new InputError(`BULLPEN_WORKER is "remote". Set ${missing.join(' and ')} as the workers have it, or unset it.`);
}
