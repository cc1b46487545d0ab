import type { StreamItem } from '../../app/streams/items.js';
import { STAGE_NAMES, type StageName } from '../../domain/runs/nodes.js';
import type { Update } from '../../domain/runs/state.js';
import type { Step } from '../../domain/runs/steps.js';
import type { Speaker, StreamMode } from '../../domain/runs/stream.js';
import { plainText, plural } from '../../domain/text.js';
import type { Pen } from '../terminal.js';

function views({ signals = [] }: Update): string {
  const abstained = signals.filter((signal) => signal.abstained).length;
  return `${plural(signals.length - abstained, 'view')}${abstained > 0 ? `, ${abstained} abstained` : ''}`;
}

const byMethod = (update: Update): string =>
  `${views(update)}${update.signals?.some(({ method }) => method === 'model') ? '' : ' (rules)'}`;
const sent = ({ claimed = [] }: Update): string => `${plural(claimed.length, 'order')} sent`;
const alerts = (update: Update): string => plural(update.alerts?.length ?? 0, 'alert');

const SUMMARIES: Record<StageName, (update: Update) => string> = {
  data_quality_gate: ({ excluded = [], flags = [], outcome }) =>
    outcome?.replace('_', ' ') ?? `${excluded.length} excluded, ${plural(flags.length, 'flag')}`,
  volume_scanner: ({ scan = [] }) => plural(scan.length, 'candidate'),
  news_collector: ({ news = [] }) => plural(news.length, 'headline'),
  position_sensor: (update) => `${plural(update.book?.holdings.length ?? 0, 'holding')}, ${alerts(update)}`,
  protective_exits: sent,
  guard_holdings: (update) => `${alerts(update)}, ${sent(update)}`,
  quant_analyst: views,
  llm_analyst: byMethod,
  sector_rotation: (update) => `${views(update)}${update.regime ? `, ${update.regime.label} market` : ''}`,
  analysis_merge: ({ reports = [] }) =>
    `${reports.filter(({ disagreements }) => disagreements.length > 0).length} in dispute`,
  bull_bear_debate: byMethod,
  ensemble_voter: ({ proposals = [] }) =>
    `${plural(proposals.filter(({ action }) => action !== 'hold').length, 'trade')} proposed`,
  risk_sentinel: ({ decision }) => `${plural(decision?.orders.length ?? 0, 'order')} allowed`,
  trade_executor: (update) => `${sent(update)}${update.outcome === undefined ? ' so far' : ''}`,
};

/** The line with which a node ticks off, or null for a step that is no node. */
export function progressLine(pen: Pen, { key, update, ms }: Pick<Step, 'key' | 'update' | 'ms'>): string | null {
  const name = STAGE_NAMES.find((stage) => stage === key);
  if (name === undefined) return null;
  const mark = update.errors?.length ? pen('!', 'yellow') : pen('✓', 'green');
  return `${mark} ${name.padEnd(18)}${`${Math.round(ms)} ms`.padStart(8)}  ${pen(SUMMARIES[name](update), 'dim')}`;
}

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
