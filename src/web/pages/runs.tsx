import type { VNode } from 'preact';
import type { Page as Paged, RunLine } from '../../app/runs/inspect.js';
import { goTo, type Query, withQuery } from '../address.js';
import { useResource } from '../api.js';
import { moment } from '../format.js';
import { Choices, cursorIn, Empty, Loaded, Page, Pager, Table } from '../ui/parts.js';
import { KINDS, RunLink, StartLink, StateBadge } from '../ui/trading.js';

const FILTERS: Record<string, Query> = {
  All: {},
  Waiting: { status: 'awaiting_human' },
  Failed: { status: 'failed' },
  Trading: { kind: 'run' },
  Analyses: { kind: 'analyze' },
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

export function RunsPage({ query }: { query: Query }): VNode {
  const { filter = 'All' } = query;
  const runs = useResource<Paged<RunLine>>(
    withQuery('/runs', { limit: '25', ...FILTERS[filter], cursor: cursorIn(query) }),
  );
  return (
    <Page title="Runs" about="Newest first." aside={<StartLink />}>
      <Choices
        names={Object.keys(FILTERS)}
        chosen={filter}
        onChoose={(name) => goTo(withQuery('#/runs', { filter: name }))}
      />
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
            <Pager path="#/runs" query={query} next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
