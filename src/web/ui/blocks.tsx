import type { ComponentChildren, VNode } from 'preact';
import type { Block, Card, Cell } from '../../report/document.js';
import { Badge, List, Notice, Table } from './parts.js';

/** A report's words and tables. The page draws its charts. */
export type TextBlock = Exclude<Block, { kind: 'chart' }>;

function cell(value: Cell = ''): ComponentChildren {
  if (typeof value === 'string') return value;
  return 'tone' in value ? <Badge tone={value.tone}>{value.text}</Badge> : <strong>{value.text}</strong>;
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

export function ReportBlock({ block }: { block: TextBlock }): VNode {
  switch (block.kind) {
    case 'heading':
      return <h3>{block.text}</h3>;
    case 'text':
      if (block.tone === 'bad' || block.tone === 'warn') return <Notice tone={block.tone}>{block.text}</Notice>;
      return <p class={block.tone}>{block.text}</p>;
    case 'list':
      return <List items={block.items} />;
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
