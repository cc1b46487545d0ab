import type { Desk } from './desk.js';

/** Whether a worker is serving. One that is not `lasting` may be there only for as long as a command holds it. */
export async function hasWorker(desk: Desk, kind: 'any' | 'lasting'): Promise<boolean> {
  if (!desk.services.hostsWorker) return (await desk.session()).engine.isPolled();
  const status = await desk.services.status();
  return status?.serving === true && (kind === 'any' || status.kept || status.pids.worker === null);
}

/** Gives workers on other machines the chosen config and data as they are now. */
export async function refreshCopies({ ports, settings }: Desk): Promise<void> {
  const { config, path } = settings();
  await ports.copies?.refresh(path, config.data.path);
}
