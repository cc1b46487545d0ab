import type { ServerSettings } from '../domain/access.js';
import type { Engine } from '../ports/engine.js';
import type { Interest, Ports, Selection, SettingChange, Settings } from '../ports/index.js';
import type { Endpoints, Services } from '../ports/services.js';

export type { Selection };

export interface Session {
  engine: Engine;
  endpoints: Endpoints;
  /** Resolves if the services are stopped from elsewhere. */
  lost: Promise<void>;
}

/** What every use case is given. */
export interface AppContext {
  home: string;
  ports: Ports;
  services: Services;
  selection: Selection;
  /** Those of the chosen config file, or of `file`, as if `changes` were written in it. */
  settings(interest?: Interest, file?: string, changes?: SettingChange[]): Settings;
  /** Those of another choice, such as a schedule's. */
  settingsOf(selection: Selection): Settings | Promise<Settings>;
  /** Settings with some keys changed. Each value is text, read as it would be in the config file. */
  amend(settings: Settings, changes: SettingChange[]): Settings;
  hasConfigFile(): boolean;
  /** Starts the home's services if need be. With `keep`, they outlive this process; `server` adds the HTTP server. */
  session(keep?: boolean, server?: ServerSettings): Promise<Session>;
  /** Connects the event bus to Redis if one is running, and starts nothing. */
  joinRedis(): Promise<void>;
  /** Fresh ports with the home's data and models, an empty store in memory, and no broker but the paper one. */
  sandbox(): Ports;
}
