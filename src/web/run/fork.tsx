import type { VNode } from 'preact';
import type { Comparison, Fork, Pair, PastFork } from '../../research/time-travel/fork.js';
import { change, useResource } from '../api.js';
import { spaced, titled, typed } from '../format.js';
import { Field, Form, type Values } from '../ui/form.js';
import { Loaded, Panel, Table } from '../ui/parts.js';
import { SymbolLink } from '../ui/symbols.js';
import { RunLink } from '../ui/trading.js';
import { FORKABLE, LABELS } from './dag.js';

interface Difference {
  symbol: string;
  what: string;
  before: string;
  after: string;
}

/** With as few decimals as tell the two apart. */
function apart(before: unknown, after: unknown): Pick<Difference, 'before' | 'after'> {
  if (typeof before !== 'number' || typeof after !== 'number')
    return { before: typed(before) || 'none', after: typed(after) || 'none' };
  const isWhole = Number.isInteger(before) && Number.isInteger(after);
  const places = isWhole ? 0 : ([2, 4, 8].find((some) => before.toFixed(some) !== after.toFixed(some)) ?? 17);
  return { before: before.toFixed(places), after: after.toFixed(places) };
}

/** One for each figure that differs. Where a side has no entry, the first figure says it all. */
function differing<T extends { symbol: string; agent?: string }>(
  pairs: Pair<T>[],
  name: string,
  keys: (keyof T & string)[],
): Difference[] {
  return pairs.flatMap(({ before, after, differs }) => {
    const either = before ?? after;
    if (!differs || either === null) return [];
    const changed = (before && after ? keys : keys.slice(0, 1)).filter((key) => before?.[key] !== after?.[key]);
    return changed.map((key) => ({
      symbol: either.symbol,
      what: `${titled(spaced(either.agent ?? name))}: ${titled(key).toLowerCase()}`,
      ...apart(before?.[key], after?.[key]),
    }));
  });
}

const differencesIn = ({ exits, decisions, votes, signals }: Comparison): Difference[] => [
  ...differing([...exits, ...decisions], 'decision', ['action', 'quantity', 'proposed', 'limitPrice', 'verdict']),
  ...differing(votes, 'vote', ['action', 'score', 'quantity']),
  ...differing(signals, 'signal', ['signal', 'confidence', 'abstained']),
];

function Compared({ runId, of, comparison }: PastFork): VNode {
  const rows = differencesIn(comparison);
  const changes = of.changes.map(({ key, before, after }) => {
    return `${key} from ${typed(before) || 'none'} to ${typed(after) || 'none'}`;
  });
  return (
    <Panel title={`What if: ${changes.join('; ') || 'nothing changed'}`}>
      <p class="quiet">
        <RunLink runId={runId} /> is a fork of <RunLink runId={of.runId} />, and ordered nothing.{' '}
        {rows.length === 0 && 'No signal, vote or decision differs.'}
      </p>
      {rows.length > 0 && (
        <Table
          rows={rows}
          columns={[
            ['Symbol', ({ symbol }) => <SymbolLink symbol={symbol} />],
            ['What differs', ({ what }) => what],
            ['The original', ({ before }) => before, 'number'],
            ['The fork', ({ after }) => after, 'number'],
          ]}
        />
      )}
    </Panel>
  );
}

export const Forks = ({ path }: { path: string }): VNode => (
  <Loaded from={useResource<{ items: PastFork[] }>(`${path}/forks`)}>
    {({ items }) => items.map((fork) => <Compared key={fork.runId} {...fork} />)}
  </Loaded>
);

export function ForkForm({ path }: { path: string }): VNode {
  async function start({ from, set }: Values): Promise<void> {
    const { status, errors } = await change<Fork>(`${path}/fork`, { from, set: set?.split(/\s*\n\s*/) });
    if (status !== 'succeeded') throw new Error(errors.map(({ message }) => message).join(' '));
  }
  const nodes = FORKABLE.map((node): [string, string] => [node, LABELS[node]]);
  return (
    <Panel title="Ask what if" aside={<small>A fork decides again on this run's data, and never orders.</small>}>
      <Form least="operator" buttons={{ Fork: '' }} onSubmit={start}>
        <div class="fields">
          <Field label="Changes" name="set" type="area" hint="One a line, such as vote.buyAbove=0.5" />
          <Field label="From" name="from" options={[['', 'The first step that reads a change'], ...nodes]} />
        </div>
      </Form>
    </Panel>
  );
}
