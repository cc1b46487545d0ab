// Has the SDK download Temporal's CLI to bin/temporal under the folder given as the argument. The SDK downloads only
// in order to start a server, and that server prints to standard output, so this runs as a process of its own.
import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Runtime } from '@temporalio/worker';
import { failInvariant } from '../../domain/errors.js';
import { LOOPBACK } from './ports.js';

const downloadDir = join(process.argv[2] ?? failInvariant('no folder to download to'), 'bin');
mkdirSync(downloadDir, { recursive: true });

const sdk: { version: string } = createRequire(import.meta.url)('@temporalio/worker/package.json');
const runtime = Runtime.instance();
const server = await runtime.createEphemeralServer({
  type: 'dev-server',
  exe: {
    type: 'cached-download',
    downloadDir,
    version: 'default',
    ttl: 86_400_000,
    sdkName: 'sdk-typescript',
    sdkVersion: sdk.version,
  },
  namespace: 'default',
  ip: LOOPBACK,
  port: null,
  uiPort: null,
  dbFilename: null,
  ui: false,
  log: { format: 'json', level: 'error' },
  extraArgs: [],
  startupTimeout: 60_000,
});
await runtime.shutdownEphemeralServer(server);

const [file = failInvariant('the download left no file')] = readdirSync(downloadDir);
renameSync(join(downloadDir, file), join(downloadDir, 'temporal'));
