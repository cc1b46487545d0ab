import { existsSync } from 'node:fs';
import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { InputError, messageOf } from '../../domain/errors.js';
import { quoted } from '../../domain/text.js';

/** The SDK takes a file that is missing for an empty one, and any other word than these for "no TLS". */
function refuseSlips({ TEMPORAL_CONFIG_FILE: file, TEMPORAL_TLS: tls }: NodeJS.ProcessEnv): void {
  if (file && !existsSync(file)) {
    throw new InputError(`TEMPORAL_CONFIG_FILE names ${file}, which does not exist. Correct it, or unset it.`);
  }
  if (tls && !['true', 'false', '1', '0'].includes(tls)) {
    throw new InputError(`TEMPORAL_TLS is ${quoted(tls)}; expected true or false, in lower case.`);
  }
}

/**
 * The SDK's standard settings. Its file of profiles counts only when a variable asks for it: a default profile that was
 * made for other work must not take a home's runs away from its own server.
 */
export function temporalSettings(env: NodeJS.ProcessEnv = process.env): ClientConnectConfig {
  refuseSlips(env);
  // An empty variable is an unset one, as a template of .env leaves it.
  const set = Object.entries(env).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const disableFile = !env.TEMPORAL_PROFILE && !env.TEMPORAL_CONFIG_FILE;
  try {
    return loadClientConnectConfig({ overrideEnvVars: Object.fromEntries(set), disableFile });
  } catch (error) {
    // The lines after the first quote the file, which may hold a key.
    const [cause] = messageOf(error).split('\n');
    throw new InputError(
      `Temporal's settings cannot be read (${cause}). Check TEMPORAL_PROFILE, TEMPORAL_CONFIG_FILE and TEMPORAL_TLS_*.`,
    );
  }
}
