// Keeps the worker's side of the contract with the supervisor, and notes what it was given.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const options = JSON.parse(process.argv[2]);
const { BULLPEN_HOME: home, TEMPORAL_ADDRESS: temporal, REDIS_URL: redis } = process.env;
if (options.crash) throw new Error(options.crash);

const redisPort = redis && new URL(redis).port;
writeFileSync(join(home, 'given.json'), JSON.stringify({ options, temporal, redisPort }));
process.on('disconnect', () => process.exit());
process.on('SIGTERM', () => {
  writeFileSync(join(home, 'draining'), '');
  if (!options.ignoreSigterm) process.exit();
});
if (!options.neverReady) process.send('ready');
