import { type Logger, pino } from 'pino';

/** The log of a worker or a server: JSON lines on standard error. Commands keep none, and so need not load it. */
export function openLog(): Logger {
  // A log on a full disk must not end the worker that is watching orders.
  process.stderr.on('error', () => undefined);
  return pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
}
