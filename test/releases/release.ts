import { fileURLToPath } from 'node:url';
import type { FakeOrder } from '../support/brokers/fake.js';

/** One folder for each release, named by its version. */
export const RELEASES = fileURLToPath(new URL('../fixtures/releases/', import.meta.url));

/** A stored run names its broker's address, so the fake must come back there. No home or system hands this port out. */
export const BROKER_PORT = 18_471;

/** The runs that each recording leaves open. */
export const OPEN = { waiting: 'waiting', paused: 'paused', atBroker: 'at-broker' };

/** `release.json`. Beside it are `bullpen.db.br`, `printed.json.br` and `histories/`. */
export interface Release {
  /** The home's clock at the end. Tests go on from there, so no deadline passes however old the folder is. */
  endedAt: string;
  /** The config files of the user's folder. */
  files: Record<string, string>;
  /** The workflow id of each file in `histories/`. */
  histories: Record<string, string>;
  broker: { orders: FakeOrder[]; prices: [string, number][] };
}

/** With `--json`, `events` prints one value a line. */
export const parsePrinted = (command: string, stdout: string) =>
  JSON.parse(command.startsWith('events') ? `[${stdout.trim().replaceAll('\n', ',')}]` : stdout);
