import { InputError } from '../errors.js';
import { quoted } from '../text.js';

const STREAM_MODES = ['updates', 'values', 'messages', 'custom', 'checkpoints', 'tasks'] as const;
export type StreamMode = (typeof STREAM_MODES)[number];

/** `debug` stands for all of them. With none, `updates`. */
export function parseModes(names: string[]): Set<StreamMode> {
  const modes = names.flatMap((name): readonly StreamMode[] => {
    const known = STREAM_MODES.filter((mode) => name.trim() === mode || name.trim() === 'debug');
    if (known.length > 0) return known;
    throw new InputError(`${quoted(name)} is not a stream mode. Choose from ${STREAM_MODES.join(', ')} and debug.`);
  });
  return new Set(modes.length > 0 ? modes : ['updates']);
}

/** Never stored, and so lost to whoever is not listening at that moment. */
export type LiveItem = { runId: string } & (
  | { mode: 'tasks'; data: { phase: 'start'; node: string } }
  | { mode: 'messages'; data: { phase: 'token'; text: string } & Speaker }
);
export type LiveMode = LiveItem['mode'];

export interface Speaker {
  /** The same in a call's tokens and in its reply. */
  call: string;
  node: string;
  role: string;
  symbol: string;
  model: string;
}

/** An event's number in the log, and an item's number among those that the event gives in any mode. */
export interface Position {
  seq: number;
  index: number;
}

/** After everything that the event gives. */
export const endOf = (seq: number): Position => ({ seq, index: Number.POSITIVE_INFINITY });

export const idOf = ({ seq, index }: Position): string => (Number.isFinite(index) ? `${seq}-${index}` : `${seq}`);

export function positionOf(id: string): Position {
  const [, seq, index] = /^(\d{1,15})(?:-(\d{1,9}))?$/.exec(id) ?? [];
  if (seq === undefined)
    throw new InputError(`${quoted(id)} is not an id from this stream. Send the last one, or none.`);
  return index === undefined ? endOf(Number(seq)) : { seq: Number(seq), index: Number(index) };
}

export const isAfter = (a: Position, b: Position): boolean => a.seq > b.seq || (a.seq === b.seq && a.index > b.index);
