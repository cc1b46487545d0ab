import { InputError } from '../../domain/errors.js';

/** The address is never quoted: it may hold a password. */
export function checkRedisUrl(url: string): void {
  if (/^rediss?:\/\//.test(url) && URL.canParse(url)) return;
  throw new InputError('REDIS_URL is not a Redis URL. Write it as redis://HOST:PORT, or unset it.');
}
