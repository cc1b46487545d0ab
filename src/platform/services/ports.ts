import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';
import { BullpenError } from '../../domain/errors.js';

export const LOOPBACK = '127.0.0.1';

export type Ports = Record<'supervisor' | 'temporal' | 'temporalUi' | 'temporalHttp' | 'redis' | 'server', number>;

const BLOCK_SIZE = 8;
// Below the ports that systems hand to outgoing connections, so none is taken while its server restarts.
const PORT_MIN = 20_000;
const PORT_MAX = 32_000;
const ATTEMPTS_MAX = 200;

const randomBlock = (): number => BLOCK_SIZE * randomInt(PORT_MIN / BLOCK_SIZE, PORT_MAX / BLOCK_SIZE);

function listen(port: number): Promise<Server | null> {
  return new Promise((resolve) => {
    const server = createServer();
    server.once('error', () => resolve(null));
    server.listen(port, LOOPBACK, () => resolve(server));
  });
}

async function isFree(port: number): Promise<boolean> {
  const server = await listen(port);
  server?.close();
  return server !== null;
}

/**
 * Ports come in aligned blocks, and listening on the first claims the block. So two homes cannot choose the same
 * port, even at the same moment or while one's server is down.
 */
export async function claimPorts(remembered: number | undefined): Promise<{ server: Server; ports: Ports }> {
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    const first = attempt === 0 && remembered && remembered % BLOCK_SIZE === 0 ? remembered : randomBlock();
    const server = await listen(first);
    if (!server) continue;
    const rest = {
      temporal: first + 1,
      temporalUi: first + 2,
      temporalHttp: first + 3,
      redis: first + 4,
      server: first + 5,
    };
    const free = await Promise.all(Object.values(rest).map(isFree));
    if (free.every(Boolean)) return { server, ports: { supervisor: first, ...rest } };
    server.close();
  }
  throw new BullpenError(
    'no_free_port',
    `No port from ${PORT_MIN} to ${PORT_MAX} can be opened on ${LOOPBACK}. Allow this user to listen on loopback.`,
  );
}
