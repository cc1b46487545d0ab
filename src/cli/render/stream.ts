import type { StreamItem } from '../../desk/streams/items.js';
import type { Speaker, StreamMode } from '../../domain/run/stream.js';
import { plainText } from '../../domain/text.js';
import type { Pen } from '../terminal.js';
import { progressLine } from './progress.js';

const who = ({ role, symbol }: Speaker): string => `${role} on ${symbol}:`;

/** The fields that say most about an event, where it has them. */
const TELLING = ['side', 'quantity', 'symbol', 'price', 'name', 'by', 'outcome', 'message'];

function lineOf(pen: Pen, { mode, data }: StreamItem): string {
  switch (mode) {
    case 'updates': {
      const waits = data.status === 'awaiting_human' ? ': waiting for a person' : '';
      return progressLine(pen, { key: data.node, ...data }) ?? pen(`· ${data.node}${waits}`, 'dim');
    }
    case 'values':
      return pen(`${data.step} ${data.node} ${JSON.stringify(data.state)}`);
    case 'checkpoints':
      return pen(`${data.step} ${data.checkpointId} ${data.status} after ${data.node}`);
    case 'tasks':
      return pen(`${data.node} ${data.phase === 'start' ? 'started' : `finished in ${Math.round(data.ms)} ms`}`);
    case 'custom': {
      const facts = TELLING.map((key) => data.payload[key]).filter((fact) => /string|number/.test(typeof fact));
      return pen([data.ts.replace(/\.\d+/, ''), data.event_type, ...facts].join(' '));
    }
    case 'messages': {
      if (data.phase === 'failure') return pen(`${who(data)} failed: ${data.message}`, 'yellow');
      const tools = data.phase === 'reply' ? data.toolCalls.map(({ name }) => ` [calls ${name}]`).join('') : '';
      return `${pen(who(data), 'bold')} ${plainText(data.text + tools)}`;
    }
  }
}

/**
 * Gives the text to write for each item, and for null at the end. Many calls speak at once, so one of them is typed out
 * as it arrives and the others are shown when they have finished.
 */
export function streamWriter(pen: Pen, modes: ReadonlySet<StreamMode>): (item: StreamItem | null) => string {
  const begun = new Set<string>();
  let typing: { call: string; text: string } | null = null;
  const held: string[] = [];
  const labelled = (item: StreamItem): string =>
    `${modes.size > 1 ? `${pen(item.mode, 'dim')}${' '.repeat(12 - item.mode.length)}` : ''}${lineOf(pen, item)}`;
  const release = (): string => {
    const text = (typing === null ? '' : '\n') + held.splice(0).join('');
    typing = null;
    return text;
  };
  return (item) => {
    if (item === null) return release();
    if (item.mode === 'messages' && item.data.phase === 'token') {
      const { call, text } = item.data;
      const first = !begun.has(call);
      begun.add(call);
      if (typing?.call === call) {
        typing.text += text;
        return plainText(text);
      }
      if (!first || typing !== null) return '';
      typing = { call, text };
      return labelled(item);
    }
    if (item.mode === 'messages') begun.add(item.data.call);
    const own = item.mode === 'messages' && item.data.call === typing?.call ? item.data : null;
    if (own?.phase === 'reply' && own.toolCalls.length === 0 && own.text.startsWith(typing?.text ?? ''))
      return plainText(own.text.slice(typing?.text.length)) + release();
    held.push(`${labelled(item)}\n`);
    return typing === null || own !== null ? release() : '';
  };
}
