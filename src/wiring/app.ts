import { existsSync } from 'node:fs';
import type { AppContext, Selection, Session } from '../app/context.js';
import type { ServerSettings } from '../domain/access.js';
import { isStoreFault } from '../domain/errors.js';
import { amendSettings } from '../platform/config/amend.js';
import { loadConfig } from '../platform/config/load.js';
import { loadDotEnv } from '../platform/config/optional-file.js';
import { redisBus } from '../platform/redis/bus.js';
import { localServices } from '../platform/services/index.js';
import type { Endpoints, Lease } from '../ports/services.js';
import { emptyPorts, faultyPorts, hasStore, homeFolder, openPorts } from './ports.js';
import { sandboxOf } from './sandbox.js';

export { dataFolder } from '../integrations/live-data/data-folder.js';

export interface OpenApp extends AppContext {
  /** False when there is no home yet and none was made: the store is then empty, and keeps nothing. */
  hasHome: boolean;
  /** Lets go of the services. Resolves to whether that stopped them. */
  close(): Promise<{ stopped: boolean }>;
}

/** A command's record is the event log; only workers keep a log file. */
const SILENT = { info: (): void => undefined, warn: (): void => undefined };

const NO_WORKER = 'BULLPEN_WORKER is "remote" and no worker is serving, so nothing moves until "bullpen worker" runs.';

export interface Opening {
  makeHome: boolean;
  /** For a command that stops something: it goes on if the store is broken, or `always`, also if it is refused. */
  withoutStore?: 'if-broken' | 'always';
  /** For a process that is one of the services, and so must neither start them nor hold them. */
  endpoints?: Endpoints;
}

const noHold = async (endpoints: Endpoints): Promise<Lease> => ({
  endpoints,
  lost: new Promise(() => undefined),
  release: async () => ({ stopped: false }),
});

/** Opens the home for a front end. No service starts until a use case asks for a session. */
export async function openApp(
  selection: Selection,
  onProgress: (message: string) => void,
  { makeHome, withoutStore, endpoints: given }: Opening = { makeHome: true },
): Promise<OpenApp> {
  loadDotEnv(selection.cwd);
  const home = homeFolder();
  const hasHome = makeHome || hasStore(home);
  const ports = await (hasHome ? openPorts(home, SILENT) : emptyPorts(SILENT)).catch((error: unknown) => {
    if (withoutStore && isStoreFault(error)) return faultyPorts(home, error, SILENT);
    return withoutStore === 'always' ? emptyPorts(SILENT) : Promise.reject(error);
  });
  const services = localServices(home);
  let lease: Promise<Lease> | undefined;
  let session: Promise<Session> | undefined;
  let opened: Session | undefined;

  let redisUrl: string | undefined;
  /** Services that were running at a first look may have stopped since, and started again at another port. */
  const useRedis = async (url: string | null | undefined): Promise<void> => {
    if (!url || url === redisUrl) return;
    const stale = ports.bus;
    ports.bus = redisBus(url, ports.store.id);
    redisUrl = url;
    await stale?.close();
  };
  const connect = async (keep: boolean, server?: ServerSettings): Promise<Session> => {
    lease = given
      ? noHold(given)
      : services.acquire({ role: 'client', keep, server, workerOptions: selection, onProgress });
    // The client takes a while to load, so it does that while the servers start.
    const [{ endpoints, lost }, { temporalEngine }] = await Promise.all([
      lease,
      import('../platform/temporal/engine.js'),
    ]);
    if (endpoints.redis === null) onProgress('No Redis was found, so the kill switch rests on its SQL copy alone.');
    await useRedis(endpoints.redis);
    opened = { endpoints, lost, engine: await temporalEngine(endpoints.temporal, ports.store.id) };
    if (!services.hostsWorker && !(await opened.engine.isPolled())) onProgress(NO_WORKER);
    return opened;
  };

  return {
    home,
    hasHome,
    ports,
    services,
    selection,
    settings: (interest, file = selection.file, changes = []) => loadConfig({ ...selection, file, changes }, interest),
    settingsOf: ports.copies?.settingsOf ?? loadConfig,
    amend: (settings, changes) => amendSettings(settings, changes, selection.cwd),
    hasConfigFile: () => existsSync(loadConfig(selection).path),
    session(keep = false, server): Promise<Session> {
      session ??= connect(keep, server);
      return session;
    },
    joinRedis: async () => useRedis(process.env.REDIS_URL || (await services.status())?.endpoints.redis),
    sandbox: () => sandboxOf(ports),
    async close(): Promise<{ stopped: boolean }> {
      await Promise.all([opened?.engine.close(), ports.bus?.close()]);
      const released = await lease?.then(
        (held) => held.release(),
        () => undefined,
      );
      await ports.store.close();
      return released ?? { stopped: false };
    },
  };
}
