import { messageOf } from '../../domain/errors.js';
import { lockFile, readRecord } from './layout.js';
import { tryLock } from './lock.js';
import { claimPorts } from './ports.js';
import { endLeftovers } from './processes.js';
import type { Launch } from './protocol.js';
import { Supervisor } from './supervisor.js';

const HOME_CHECK_INTERVAL_MS = 2000;

const launch: Launch = JSON.parse(process.argv[2] ?? '');

// The lock is held until this process ends. Whoever loses it leaves the home to the winner.
if (!tryLock(lockFile(launch.home))) process.exit(0);
await endLeftovers(launch.home);

const { server, ports } = await claimPorts(readRecord(launch.home)?.port);
const supervisor = new Supervisor(launch, ports);
server.on('connection', (socket) => supervisor.accept(socket));
setInterval(() => supervisor.closeIfOrphaned(), HOME_CHECK_INTERVAL_MS);
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => supervisor.close());
process.on('uncaughtException', (error) => supervisor.fail(`The supervisor failed: ${messageOf(error)}`));

// The command that started this process stays connected until it has a lease, or dies without one.
process.on('disconnect', () => supervisor.closeIfIdle());
if (process.connected) process.send?.('listening', () => {});
else supervisor.closeIfIdle();
