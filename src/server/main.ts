// The services' supervisor starts this file as a program, and hears "ready" over the IPC channel.

import { messageOf } from '../domain/errors.js';
import type { Selection } from '../ports/index.js';
import type { ServerLaunch } from '../ports/services.js';
import { openApp } from '../wiring/app.js';
import { openLog } from '../wiring/log.js';
import { createApp, listen } from './app.js';

async function serve({ settings, temporalUi, options }: ServerLaunch): Promise<void> {
  const log = openLog();
  // One request's stray failure must not take the kill switch from everyone.
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'Unhandled rejection'));
  const endpoints = { temporal: process.env.TEMPORAL_ADDRESS ?? '', temporalUi, redis: process.env.REDIS_URL || null };
  const app = await openApp(options as Selection, (message) => log.info(message), { makeHome: true, endpoints });
  app.ports.log = log;
  await app.session();
  const { host, port } = settings;
  await listen(createApp(app, settings), host, port).catch((error: unknown) => {
    throw new Error(`Cannot listen on ${host}, port ${port} (${messageOf(error)}). Change server.host or server.port.`);
  });
  process.send?.('ready');
}

process.once('disconnect', () => process.exit(1));
await serve(JSON.parse(process.argv[2] ?? '')).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
