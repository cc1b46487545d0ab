import type { ComponentChildren, VNode } from 'preact';
import { type Card, type Cell, type HeatMap, heatClass } from '../../report/document.js';
import type { ReportJson } from '../../report/json.js';
import { Chart, type Curve } from './chart.js';
import { Badge, Folded, List, Notice, Panel, Table } from './parts.js';
import { Mentions, SymbolLink } from './symbols.js';

export type Section = ReportJson['sections'][number];
type Block = Section['blocks'][number];

/** The symbol that a report's anchor names, or an empty string. */
export const symbolAt = ({ anchor = '' }: { anchor?: string }): string => /^symbol-(.*)/.exec(anchor)?.[1] ?? '';

function cell(value: Cell = ''): ComponentChildren {
  if (typeof value === 'string') return value && <Mentions text={value} />;
  return 'tone' in value ? <Badge tone={value.tone}>{value.text}</Badge> : <SymbolLink symbol={value.text} />;
}

const Opinion = ({ title, tag, byline, text, claims = [], evidence = [], warning }: Card): VNode => (
  <article class="card stack">
    <div class="row spread">
      <h4>{title}</h4>
      {tag && cell(tag)}
    </div>
    {byline.length > 0 && <small>{byline.join(' · ')}</small>}
    {text && <p>{text}</p>}
    <List
      items={claims.map((claim) => (
        <>
          {claim.text} <span class="cite">{claim.evidence.join(' ')}</span>
        </>
      ))}
    />
    {warning && <p class="warn">{warning}</p>}
    {evidence.length > 0 && (
      <details>
        <summary>Evidence ({evidence.length})</summary>
        <dl class="evidence">
          {evidence.map(({ id, fact, quote }) => (
            <>
              <dt class="cite">{id}</dt>
              <dd>
                {fact} {quote !== null && <q>{quote}</q>}
              </dd>
            </>
          ))}
        </dl>
      </details>
    )}
  </article>
);

/** Six months of trading days. */
const BARS = 126;

function PriceChart({ symbol, bars, decision }: Extract<Block, { kind: 'chart' }>['chart']): VNode {
  const closes = bars.map(({ close }) => close);
  const average = (days: number): Curve => {
    const at = (end: number): number => closes.slice(end - days, end).reduce((sum, close) => sum + close, 0) / days;
    return { name: `${days}-day average`, values: closes.map((_, index) => (index + 1 < days ? null : at(index + 1))) };
  };
  const series = [{ name: 'Close', values: closes }, average(20), average(50)];
  const { action, limitPrice } = decision ?? {};
  const tone = action === 'buy' ? 'good' : 'bad';
  if (limitPrice)
    series.push({ name: `Limit to ${action}`, tone, style: 'dashed', values: closes.map(() => Number(limitPrice)) });
  return (
    <Chart
      label={`${symbol} close`}
      unit="amount"
      market={/^\d/.test(symbol) ? 'krx' : undefined}
      dates={bars.slice(-BARS).map(({ date }) => date)}
      series={series.map((curve) => ({ ...curve, values: curve.values.slice(-BARS) }))}
    />
  );
}

const Heat = ({ label, columns, rows }: HeatMap): VNode => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: keys must be able to scroll it on a narrow screen.
  <section class="scrolling" tabIndex={0} aria-label={label}>
    <table class="heat">
      <thead>
        <tr>
          {columns.map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ name, cells }) => (
          <tr key={name}>
            <th>{name}</th>
            {cells.map((one, at) => (
              <td key={at} class={one ? `${heatClass(one.level)} ${one.marked ? 'marked' : ''}` : undefined}>
                {one?.text}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </section>
);

function ReportBlock({ block }: { block: Block }): VNode {
  switch (block.kind) {
    case 'chart':
      return <PriceChart {...block.chart} />;
    case 'lines':
      return <Chart {...block} market={block.label.endsWith('KRW') ? 'krx' : undefined} />;
    case 'heat':
      return <Heat {...block} />;
    case 'heading':
      return <h3>{block.text}</h3>;
    case 'text':
      if (block.tone === 'bad' || block.tone === 'warn') return <Notice tone={block.tone}>{block.text}</Notice>;
      return <p class={block.tone}>{block.text}</p>;
    case 'list':
      return <List items={block.items.map((text) => cell(text))} />;
    case 'table':
      return (
        <Table
          rows={block.rows}
          columns={block.columns.map(({ name, kind }, at) => [name, (row: Cell[]) => cell(row[at]), kind])}
        />
      );
    case 'cards':
      return (
        <div class="cards">
          {block.cards.map((card, at) => (
            <Opinion key={at} {...card} />
          ))}
        </div>
      );
  }
}

export function ReportSection({ title, blocks, folded, aside }: Section & { aside?: ComponentChildren }): VNode {
  const Holder = folded ? Folded : Panel;
  return (
    <Holder title={title} aside={aside}>
      {blocks.map((block, at) => (
        <ReportBlock key={at} block={block} />
      ))}
    </Holder>
  );
}
