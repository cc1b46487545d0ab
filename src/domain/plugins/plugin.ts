import type * as z from 'zod';
import { messageOf } from '../errors.js';
import { plainLine, shorten } from '../text.js';
import type { AccountSummary, AnalystInput, ProposedOrder } from './api.js';

/** A file as it was when a run began. `sha256` is null if it could not be read. */
export interface PluginFile {
  path: string;
  sha256: string | null;
}

/** A user's code may answer anything, whatever its types say. */
export interface Plugins {
  analysts: { name: string; analyze(input: AnalystInput): Promise<unknown> }[];
  rules: { name: string; check(order: ProposedOrder, account: AccountSummary): unknown }[];
}

/** Stands as agent and as rule for plug-ins that could not be loaded, whose own names are not known. */
export const UNLOADED = 'plugins';

export const oneLine = (text: string): string => shorten(plainLine(text), 400);

export const causeOf = (error: unknown): string => oneLine(messageOf(error)).replace(/\.$/, '');

/** Throws what is wrong with an answer, so that it ends as a plug-in's own throw does. */
export function readPluginAnswer<T>(schema: z.ZodType<T>, answer: unknown): T | undefined {
  if (answer === undefined || answer === null) return undefined;
  const result = schema.safeParse(answer);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new Error(`its answer is malformed (${faults.join('; ')})`);
}
