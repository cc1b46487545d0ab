import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UnavailableError } from '../../domain/errors.js';
import { packageFile } from '../services/layout.js';
import { temporalSettings } from './settings.js';

export const workflowBundle = (): { codePath: string } => ({ codePath: packageFile('dist/workflow-bundle.js') });

export const namespace = (): string => temporalSettings().namespace ?? 'default';

export const connectionOptions = (address: string): ClientConnectConfig['connectionOptions'] => ({
  ...temporalSettings().connectionOptions,
  address,
});

const PATIENCE_MS = 15_000;

/** A server that is starting, or being restarted after a crash, refuses calls for a moment. */
export async function withRetry<T>(
  address: string,
  call: () => Promise<T>,
  retryable = (_error: unknown): boolean => true,
): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!retryable(error)) throw error;
      if (Date.now() > deadline) {
        const cure =
          'Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, the key and TLS, or unset them to use a local server.';
        throw new UnavailableError(
          'temporal_unavailable',
          `Temporal at ${address} did not answer (${messageOf(error)}). ${cure}`,
        );
      }
      await sleep(50);
    }
  }
}
