import { Redis } from 'ioredis';
import { InputError, messageOf, UnavailableError } from '../../domain/errors.js';

const CALL_TIMEOUT_MS = 1000;
const RECONNECT_MS = 100;

/** One connection, opened on first use and reopened whenever it drops. */
export interface RedisConnection {
  redis: Redis;
  call<T>(command: () => Promise<T>): Promise<T>;
  close(): void;
}

export function openConnection(url: string): RedisConnection {
  const redis = new Redis(url, {
    lazyConnect: true,
    // A command that was reported as failed must never run later: it could clear a newer kill.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    autoResubscribe: false,
    retryStrategy: (attempt) => Math.min(attempt * RECONNECT_MS, CALL_TIMEOUT_MS / 2),
    disconnectTimeout: 0,
  });
  const waiting = new Set<() => void>();
  let cause: string | undefined;
  let closed = false;
  redis.on('error', (error) => {
    cause = causeOf(error);
  });
  redis.on('ready', () => {
    cause = undefined;
    for (const send of waiting) send();
  });
  const unavailable = (why: string): UnavailableError =>
    new UnavailableError(
      'redis_unavailable',
      `Redis at ${new URL(url).host} cannot be used (${why}). Start it, or check REDIS_URL.`,
    );

  const call = <T>(command: () => Promise<T>): Promise<T> =>
    new Promise((resolve, reject) => {
      if (closed) return reject(unavailable('the connection is closed'));
      const send = (): void => {
        waiting.delete(send);
        command()
          .then(resolve, (error) => reject(unavailable(causeOf(error))))
          .finally(() => clearTimeout(timer));
      };
      const timer = setTimeout(() => {
        // Sent but not answered: the connection may be dead without knowing it.
        if (!waiting.delete(send) && !closed) redis.disconnect(true);
        reject(unavailable(cause ?? 'no answer'));
      }, CALL_TIMEOUT_MS);
      if (redis.status === 'ready') return send();
      waiting.add(send);
      // A failure arrives as an 'error' event as well.
      if (redis.status === 'wait') redis.connect().catch(() => {});
    });

  const close = (): void => {
    closed = true;
    redis.disconnect();
  };
  return { redis, call, close };
}

/** Only the error's code, such as ECONNREFUSED or WRONGPASS: a server's reply can quote the password. */
const causeOf = (error: unknown): string => /\b[A-Z]{3,}\b/.exec(messageOf(error))?.[0] ?? 'connection lost';

/** The address is never quoted: it may hold a password. */
export function checkRedisUrl(url: string): void {
  if (/^rediss?:\/\//.test(url) && URL.canParse(url)) return;
  throw new InputError('REDIS_URL is not a Redis URL. Write it as redis://HOST:PORT, or unset it.');
}
