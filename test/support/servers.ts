import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { claimPorts } from '../../src/platform/services/ports.js';
import { describeProgram, resolveRedis, resolveTemporal } from '../../src/platform/services/programs.js';

/** The paths of both servers, installed from conda-forge if need be. */
export async function programs(): Promise<{ temporal: string; redis: string }> {
  const env = { ...process.env, BULLPEN_SDK_DOWNLOAD: 'off', REDIS_URL: '' };
  const temporal = await resolveTemporal(env, console.error);
  const redis = await resolveRedis(env, console.error);
  if (!redis) throw new Error(`The tests need Redis: ${describeProgram('redis', env).detail}`);
  return { temporal, redis };
}

const children = new Set<ChildProcess>();
process.once('exit', () => {
  for (const child of children) child.kill('SIGKILL');
});

/** The child ends when this process exits, also by an uncaught error. */
export function tied<Child extends ChildProcess>(child: Child): Child {
  children.add(child.once('exit', () => children.delete(child)));
  return child;
}

export interface TestRedis {
  url: string;
  stop(): Promise<void>;
  /** Starts it again, empty, at the same address. Works after `stop` too. */
  restart(): Promise<void>;
}

/** A Redis of the caller's own, who must stop it. */
export async function startRedis(flags: string[] = []): Promise<TestRedis> {
  const { redis } = await programs();
  // The claim keeps every home off this port, also while the server is stopped.
  const { server: claim, ports } = await claimPorts(undefined);
  claim.unref();
  let child: ChildProcess | undefined;

  async function stop() {
    if (child?.kill('SIGKILL')) await once(child, 'exit');
    child = undefined;
  }

  async function restart() {
    await stop();
    const args = ['--bind', '127.0.0.1', '--port', String(ports.redis), '--save', '', ...flags];
    const started = spawn(redis, args, { cwd: tmpdir(), stdio: ['ignore', 'pipe', 'inherit'] });
    child = tied(started);
    let output = '';
    await new Promise<void>((resolve, reject) => {
      started.once('error', reject).once('exit', () => reject(new Error(`Redis did not start:\n${output}`)));
      started.stdout.on('data', (data) => {
        output += data;
        if (/ready to accept connections/i.test(output)) resolve();
      });
    });
  }

  await restart();
  return { url: `redis://127.0.0.1:${ports.redis}`, stop, restart };
}
