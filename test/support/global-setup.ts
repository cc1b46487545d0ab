import { postgresPrograms } from './postgres.js';
import { programs } from './servers.js';
import { hasSharedData, SHARED_DATA } from './shared.js';

export default async function setup() {
  // Every test process inherits this environment, and none may reach the developer's own servers or download one.
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_.*|REDIS_URL|DATABASE_URL|BULLPEN_(HOME|WORKER))$/.test(name)) delete process.env[name];
  }
  process.env.BULLPEN_SDK_DOWNLOAD = 'off';

  await programs();
  postgresPrograms();
  if (!hasSharedData) console.error(`No market data at ${SHARED_DATA}: the tests that read it are skipped.`);
}
