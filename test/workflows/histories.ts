import { fileURLToPath } from 'node:url';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';

/** Each committed history of a run, and its outcome. */
export const HISTORIES = {
  executed: 'executed',
  'bad-data': 'bad_data',
  rejected: 'rejected',
  approved: 'executed',
  declined: 'declined',
  halted: 'halted',
  'awaited-orders': 'executed',
} as const;

/** The history of the order that the run `awaited-orders` waits for. */
export const ORDER_HISTORY = 'order-life';

/** The guard of the account that this order was for, after a round and a wake. */
export const GUARD_HISTORY = 'account-guard';

/** A firing that waits for its time, and then starts a run. */
export const SCHEDULE_HISTORY = 'scheduled-run';

export const historyFile = (name: string) =>
  fileURLToPath(new URL(`../fixtures/histories/${name}.json`, import.meta.url));

/** A history's JSON, with each payload's base64 replaced by the text that it holds. */
export const readable = (json: string) =>
  json.replace(/"data":\s*"([^"]*)"/g, (_, data) => `"data":${Buffer.from(data, 'base64').toString()}`);

/** One event a line, without what names this machine: its folder, and the host name in identities and sticky queues. */
export function historyText(history: Parameters<typeof historyToJSON>[0], cwd: string) {
  function scrub(key: string, value: unknown) {
    if (['identity', 'stackTrace', 'workerVersion', 'binaryChecksum'].includes(key)) return undefined;
    if (key === 'taskQueue') return { name: 'bullpen' };
    if (key !== 'data' || typeof value !== 'string') return value;
    return Buffer.from(Buffer.from(value, 'base64').toString().replaceAll(cwd, '.')).toString('base64');
  }
  const lines = JSON.parse(historyToJSON(history)).events.map((event: object) => JSON.stringify(event, scrub));
  return `{"events":[\n${lines.join(',\n')}\n]}\n`;
}
