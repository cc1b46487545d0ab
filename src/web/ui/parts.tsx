import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Column, Tone as ReportTone } from '../../report/document.js';
import { type Query, withQuery } from '../address.js';
import { type Resource, refresh } from '../api.js';
import { forScreen } from '../messages.js';

export type Tone = ReportTone | 'live';

export interface Parent {
  children?: ComponentChildren;
}

interface Titled extends Parent {
  title: string;
  aside?: ComponentChildren;
}

export function Page({ title, about, aside, children }: Titled & { about?: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${title} · Bullpen`;
  }, [title]);
  return (
    <>
      <div class="row spread">
        <div>
          <h1>{title}</h1>
          <p class="quiet">{about}</p>
        </div>
        <div class="row">{aside}</div>
      </div>
      {children}
    </>
  );
}

export const Panel = ({ title, aside, attention, children }: Titled & { attention?: boolean }): VNode => (
  <section class={attention ? 'panel stack attention' : 'panel stack'}>
    <div class="row spread">
      <h2>{title}</h2>
      {aside}
    </div>
    {children}
  </section>
);

export const Badge = ({ tone, children }: Parent & { tone: Tone }): VNode => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Notice = ({ tone, children }: Parent & { tone: Tone }): VNode => (
  <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
    {children}
  </div>
);

export const Invented = ({ when }: { when: boolean }): VNode | null =>
  when ? (
    <Notice tone="warn">Invented sample market: these companies, prices and headlines are not real.</Notice>
  ) : null;

export const Empty = ({ title, children }: Parent & { title: string }): VNode => (
  <div class="empty">
    <strong>{title}</strong>
    <p class="quiet">{children}</p>
  </div>
);

export const Stats = ({ items }: { items: Record<string, ComponentChildren> }): VNode => (
  <dl class="stats">
    {Object.entries(items).map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

export const List = ({ items }: { items: ComponentChildren[] }): VNode | null =>
  items.length === 0 ? null : (
    <ul>
      {items.map((item, at) => (
        <li key={at}>{item}</li>
      ))}
    </ul>
  );

/** What was read last stays on show when a later read fails, under a notice that says so. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error } = from;
  return (
    <>
      {error !== undefined && (
        <Notice tone="bad">
          <div class="row spread">
            <span>
              {forScreen(error)} {data !== undefined && 'What follows may be out of date.'}
            </span>
            <button type="button" onClick={refresh}>
              Try again
            </button>
          </div>
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && error === undefined && (
        <div class="panel loading quiet" role="status" aria-busy="true">
          Loading…
        </div>
      )}
    </>
  );
}

interface ChoicesProps {
  names: string[];
  chosen: string | undefined;
  onChoose(name: string): void;
}

export const Choices = ({ names, chosen, onChoose }: ChoicesProps): VNode => (
  <div class="row">
    {names.map((name) => (
      <button key={name} type="button" aria-pressed={name === chosen} onClick={() => onChoose(name)}>
        {name}
      </button>
    ))}
  </div>
);

/** A table with more columns than this becomes a list of rows on a phone. */
const PHONE_COLUMNS = 3;

const ROWS_AT_FIRST = 50;

export type TableColumn<Row> = [name: string, cell: (row: Row) => ComponentChildren, kind?: Column['kind']];

interface TableProps<Row> {
  rows: Row[];
  columns: TableColumn<Row>[];
  /** How many are shown until the reader asks for all. */
  most?: number;
}

export function Table<Row>({ rows, columns, most = ROWS_AT_FIRST }: TableProps<Row>): VNode {
  const [isWhole, setWhole] = useState(false);
  const isWide = columns.length > PHONE_COLUMNS || columns.some(([, , kind]) => kind === 'prose');
  return (
    <>
      <table class={isWide ? 'wide' : undefined}>
        <thead>
          <tr>
            {columns.map(([name, , kind]) => (
              <th key={name} class={kind}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {(isWhole ? rows : rows.slice(0, most)).map((row, at) => (
            <tr key={at}>
              {columns.map(([name, cell, kind]) => (
                <td key={name} class={kind} data-name={name}>
                  {cell(row) || null}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {!isWhole && rows.length > most && (
        <p>
          <button type="button" onClick={() => setWhole(true)}>
            Show all {rows.length}
          </button>
        </p>
      )}
    </>
  );
}

/** Its content is drawn only once it has been opened. */
export function Folded({ title, children }: Titled): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="panel" onToggle={() => setOpen(true)}>
      <summary>
        <h2>{title}</h2>
      </summary>
      {isOpen && <div class="stack">{children}</div>}
    </details>
  );
}

/** The query holds the cursor of each page that was turned. */
export const cursorIn = ({ after }: Query): string | undefined => after?.split(' ').at(-1);

export function Pager({ path, query, next }: { path: string; query: Query; next: string | null }): VNode {
  const cursors = query.after?.split(' ') ?? [];
  const turn = (label: string, to: string[]): VNode => (
    <a class="button" href={withQuery(path, { ...query, after: to.join(' ') })}>
      {label}
    </a>
  );
  return (
    <div class="row">
      {cursors.length > 0 && turn('Newer', cursors.slice(0, -1))}
      {next !== null && turn('Older', [...cursors, next])}
    </div>
  );
}
