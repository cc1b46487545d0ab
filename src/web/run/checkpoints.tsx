import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Change, Page } from '../../app/runs/inspect.js';
import type { Checkpoint } from '../../domain/runs/checkpoint.js';
import { useResource } from '../api.js';
import { Choices, Loaded, Panel, Table } from '../ui/parts.js';

const SHORT = 72;

function shown(value: unknown): VNode | undefined {
  if (value === undefined) return undefined;
  const text = JSON.stringify(value);
  if (text.length <= SHORT) return <code>{text}</code>;
  return (
    <details>
      <summary>{text.slice(0, SHORT)}…</summary>
      <pre>{JSON.stringify(value, null, 2)}</pre>
    </details>
  );
}

const Differences = ({ path, step }: { path: string; step: number }): VNode => (
  <Loaded from={useResource<{ changes: Change[] }>(`${path}/diff?from=${step - 1}&to=${step}`)}>
    {({ changes }) => (
      <Table
        rows={changes}
        columns={[
          ['Key', (change) => <code>{change.path}</code>],
          ['Before', ({ before }) => shown(before)],
          ['After', ({ after }) => shown(after), 'prose'],
        ]}
      />
    )}
  </Loaded>
);

export function Checkpoints({ path }: { path: string }): VNode {
  const [chosen, choose] = useState<string>();
  return (
    <Panel title="Checkpoints" aside={<small>Choose a step to see what it changed.</small>}>
      <Loaded from={useResource<Page<Pick<Checkpoint, 'step' | 'node'>>>(`${path}/checkpoints?limit=500`)}>
        {({ items }) => (
          <Choices
            names={items.slice(1).map(({ step, node }) => `${step} ${node}`)}
            chosen={chosen}
            onChoose={(name) => choose(name === chosen ? undefined : name)}
          />
        )}
      </Loaded>
      {chosen && <Differences path={path} step={Number.parseInt(chosen, 10)} />}
    </Panel>
  );
}
