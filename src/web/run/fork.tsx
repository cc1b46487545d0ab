import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Decision } from '../../domain/risk/plan.js';
import type { Fork, Pair } from '../../research/time-travel/fork.js';
import { change } from '../api.js';
import { ratio, spaced } from '../format.js';
import { Field, Form, type Values } from '../ui/form.js';
import { List, Notice, Panel, Table } from '../ui/parts.js';
import { RunLink } from '../ui/trading.js';
import { FORKABLE } from './dag.js';

function differing<T>(pairs: Pair<T>[], name: (one: T) => string, figure: (one: T) => string): string[][] {
  return pairs.flatMap(({ before, after, differs }) => {
    const either = before ?? after;
    return differs && either ? [[name(either), ...[before, after].map((one) => (one ? figure(one) : 'none'))]] : [];
  });
}

const trade = ({ action, quantity, verdict }: Decision): string =>
  action === 'hold' ? action : `${action} ${quantity}, ${verdict}`;

function Outcome({ runId, comparison: { decisions, exits, votes, signals }, notes, errors }: Fork): VNode {
  const rows = [
    ...differing([...exits, ...decisions], ({ symbol }) => `${symbol} decision`, trade),
    ...differing(
      votes,
      ({ symbol }) => `${symbol} vote`,
      ({ action, score }) => `${action} ${ratio(score)}`,
    ),
    ...differing(
      signals,
      ({ symbol, agent }) => `${symbol} ${spaced(agent)}`,
      ({ signal }) => ratio(signal),
    ),
  ];
  return (
    <>
      <Notice tone={errors.length > 0 ? 'bad' : 'live'}>
        Forked as <RunLink runId={runId} />. {errors.map(({ message }) => message).join(' ')}
        {errors.length + rows.length === 0 && 'No signal, vote or decision differs.'}
      </Notice>
      <List items={notes} />
      {rows.length > 0 && (
        <Table
          rows={rows}
          columns={['What differs', 'This run', 'The fork'].map((name, at) => [name, (row: string[]) => row[at]])}
        />
      )}
    </>
  );
}

export function ForkPanel({ path }: { path: string }): VNode {
  const [fork, setFork] = useState<Fork>();
  async function start({ from, set }: Values): Promise<void> {
    setFork(await change<Fork>(`${path}/fork`, { from, set: set?.split(/\s*\n\s*/) }));
  }
  return (
    <Panel title="What if" aside={<small>A fork decides again on this run's data, and never orders.</small>}>
      <Form least="operator" buttons={{ Fork: '' }} onSubmit={start}>
        <div class="fields">
          <Field label="Changes" name="set" type="area" hint="One a line, such as vote.buyAbove=0.5" />
          <Field
            label="From"
            name="from"
            options={[
              ['', 'The first node that reads a change'],
              ...FORKABLE.map((node): [string, string] => [node, node]),
            ]}
          />
        </div>
      </Form>
      {fork && <Outcome {...fork} />}
    </Panel>
  );
}
