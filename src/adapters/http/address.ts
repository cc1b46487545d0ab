import { InputError } from '../../domain/errors.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** A final dot spells the same host. */
export const hostnameOf = (address: string): string => new URL(address).hostname.replace(/\.$/, '');

/** Whether a secret sent there is encrypted or stays on this machine. */
export function keepsSecrets(address: string): boolean {
  const { protocol } = new URL(address);
  return protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostnameOf(address)));
}

/** An address that a broker's keys may go to, without its final slash. `liveHost` is a whole address too. */
export function checkedAddress(baseUrl: string, { liveHost, live }: { liveHost: string; live: boolean }): string {
  const hostname = hostnameOf(baseUrl);
  if (!live && hostname === hostnameOf(liveHost)) {
    throw new InputError(
      `baseUrl names ${hostname}, which trades real money. Remove baseUrl, or set broker.live to true if you mean it.`,
    );
  }
  if (!keepsSecrets(baseUrl)) {
    throw new InputError(`baseUrl would send your keys to ${hostname} unencrypted. Use an https address.`);
  }
  return baseUrl.replace(/\/+$/, '');
}
