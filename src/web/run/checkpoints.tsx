import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Change, Page } from '../../app/runs/inspect.js';
import type { Checkpoint } from '../../domain/runs/checkpoint.js';
import type { ReportJson } from '../../report/json.js';
import { useResource } from '../api.js';
import { ReportBlock } from '../ui/blocks.js';
import { Chart, type Curve } from '../ui/chart.js';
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

type Section = ReportJson['sections'][number];
type Prices = Extract<Section['blocks'][number], { kind: 'chart' }>['chart'];

/** Six months of trading days. */
const BARS = 126;

function PriceChart({ symbol, bars, decision }: Prices): VNode {
  const shown = bars.slice(-BARS);
  const closes = bars.map(({ close }) => close);
  const average = (days: number, tone: Curve['tone']): Curve => {
    const at = (end: number): number => closes.slice(end - days, end).reduce((sum, close) => sum + close, 0) / days;
    const values = closes.map((_, index) => (index + 1 < days ? Number.NaN : at(index + 1)));
    return { name: `${days}-day average`, tone, values: values.slice(-BARS) };
  };
  const { action, limitPrice } = decision ?? {};
  const tone = action === 'buy' ? 'good' : 'bad';
  return (
    <Chart
      label={`${symbol} close`}
      dates={shown.map(({ date }) => date)}
      curves={[{ name: 'Close', tone: 'lead', values: closes.slice(-BARS) }, average(20, 'live'), average(50, 'warn')]}
      volumes={shown.map(({ volume }) => volume ?? 0)}
      level={limitPrice ? { name: `Limit to ${action}, ${limitPrice}`, tone, value: Number(limitPrice) } : undefined}
    />
  );
}

const Part = ({ title, blocks, aside }: Section & { aside?: VNode }): VNode => (
  <Panel title={title} aside={aside}>
    {blocks.map((block, at) =>
      block.kind === 'chart' ? <PriceChart key={at} {...block.chart} /> : <ReportBlock key={at} block={block} />,
    )}
  </Panel>
);

const symbolOf = ({ anchor = '' }: Section): string => anchor.replace(/^symbol-/, '');

/** The report that `bullpen report` writes, with one symbol at a time and the plain lists and the cost last. */
export function Report({ report, asking, hasCost }: { report: ReportJson; asking?: string; hasCost: boolean }): VNode {
  // The plan with the digest `asking` is on the page already, with its buttons.
  const sections = report.sections.filter(
    ({ blocks }) => !blocks.some((block) => asking && block.kind === 'text' && block.text.includes(asking)),
  );
  const [chosen, choose] = useState<string>();
  const symbols = sections.filter(symbolOf);
  const shown = symbols.find((section) => symbolOf(section) === chosen) ?? symbols[0];
  const isAppendix = (section: Section): boolean =>
    section.blocks.every(({ kind }) => kind === 'list') || (hasCost && section === sections.at(-1));
  const others = (appendix: boolean): VNode[] =>
    sections
      .filter((section) => !symbolOf(section) && isAppendix(section) === appendix)
      .map((section) => <Part key={section.title} {...section} />);
  return (
    <div class="stack" lang={report.language}>
      {others(false)}
      {shown && (
        <Part {...shown} aside={<Choices names={symbols.map(symbolOf)} chosen={symbolOf(shown)} onChoose={choose} />} />
      )}
      {others(true)}
    </div>
  );
}
