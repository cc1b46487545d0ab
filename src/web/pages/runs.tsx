import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Page as Paged, RunLine } from '../../app/runs/inspect.js';
import { change, runHref, useResource } from '../api.js';
import { moment } from '../format.js';
import { Field, Form, listIn, type Values } from '../ui/form.js';
import { Choices, Empty, Loaded, Page, Panel, Table } from '../ui/parts.js';
import { InventedAccount, KINDS, RunLink, StartLink, StateBadge } from '../ui/trading.js';

const FILTERS: Record<string, string> = {
  All: '',
  Waiting: '&status=awaiting_human',
  Failed: '&status=failed',
  Trading: '&kind=run',
  Analyses: '&kind=analyze',
};

const Lines = ({ runs }: { runs: RunLine[] }): VNode => (
  <Table
    rows={runs}
    columns={[
      ['Run', ({ runId }) => <RunLink runId={runId} />],
      ['State', ({ outcome, status }) => <StateBadge state={outcome ?? status} />],
      ['Kind', ({ kind }) => KINDS[kind]],
      ['As of', ({ asOf }) => asOf],
      ['Market', ({ market, invented }) => `${market.toUpperCase()}${invented ? ', invented' : ''}`],
      ['Started', ({ startedAt }) => moment(startedAt), 'number'],
    ]}
  />
);

export function RunsPage(): VNode {
  const [{ filter, cursors }, show] = useState({ filter: 'All', cursors: [] as string[] });
  const after = cursors.length > 0 ? `&cursor=${encodeURIComponent(cursors.at(-1) ?? '')}` : '';
  const runs = useResource<Paged<RunLine>>(`/runs?limit=25${FILTERS[filter]}${after}`);
  const turn = (label: string, to: string[]): VNode => (
    <button type="button" onClick={() => show({ filter, cursors: to })}>
      {label}
    </button>
  );
  return (
    <Page title="Runs" about="Newest first." aside={<StartLink />}>
      <Choices names={Object.keys(FILTERS)} chosen={filter} onChoose={(name) => show({ filter: name, cursors: [] })} />
      <Loaded from={runs}>
        {({ items, next }) => (
          <>
            <div class="panel">
              {items.length > 0 ? (
                <Lines runs={items} />
              ) : (
                <Empty title={filter === 'All' ? 'No runs yet' : 'No run fits this filter'}>
                  Runs from the terminal, a schedule or this console all appear here.
                </Empty>
              )}
            </div>
            <div class="row">
              {cursors.length > 0 && turn('Newer', cursors.slice(0, -1))}
              {next !== null && turn('Older', [...cursors, next])}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

const FORMS = {
  run: {
    title: 'Trading run',
    about: 'Decides at the close and sends orders, within the risk limits. The same day never trades twice.',
    button: 'Start the run',
    hint: 'Optional: added to the watchlist',
  },
  analyze: {
    title: 'Analysis',
    about: 'The same analysts, debate and vote on the symbols that you name. It never orders.',
    button: 'Analyse',
    hint: 'With spaces or commas between them',
  },
};

function Starter({ kind }: { kind: keyof typeof FORMS }): VNode {
  const { title, about, button, hint } = FORMS[kind];
  const sent = useRef({ text: '', key: '' });
  async function start({ asOf, symbols }: Values): Promise<void> {
    const body = { kind, asOf, symbols: listIn(symbols) };
    const text = JSON.stringify(body);
    // Sending the same form again, as after a lost reply, repeats its key.
    if (sent.current.text !== text) sent.current = { text, key: crypto.getRandomValues(new Uint32Array(4)).join('-') };
    const headers = { 'idempotency-key': sent.current.key };
    location.hash = runHref((await change<{ runId: string }>('/runs', body, { headers })).runId);
  }
  return (
    <Panel title={title}>
      <p class="quiet">{about}</p>
      <Form least="operator" buttons={{ [button]: 'primary' }} onSubmit={start}>
        <div class="fields">
          <Field label="Symbols" name="symbols" hint={hint} required={kind === 'analyze'} />
          <Field label="As of" name="asOf" type="date" hint="Empty: the latest close" />
        </div>
      </Form>
    </Panel>
  );
}

export function StartPage(): VNode {
  return (
    <Page title="Start" about={'With the config and the data that "bullpen up" was given.'}>
      <InventedAccount />
      <div class="columns">
        <Starter kind="run" />
        <Starter kind="analyze" />
      </div>
    </Page>
  );
}
