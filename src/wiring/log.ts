import { type Logger, pino } from 'pino';

/** The log of a worker or a server: JSON lines on standard error. */
export const openLog = (): Logger =>
  pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
