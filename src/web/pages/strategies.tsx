import type { VNode } from 'preact';
import type { Strategies } from '../../app/strategies/list.js';
import { useResource } from '../api.js';
import { moment, percent, plural, ratio } from '../format.js';
import { Badge, Empty, Loaded, Page, Panel, Table } from '../ui/parts.js';
import { InventedAccount, Profit } from '../ui/trading.js';

function Trial({ role, version, since, scope, days, stable, trial, drift }: Strategies['trials'][number]): VNode {
  const sides = [
    { name: 'Stable', ...stable },
    { name: version, ...trial },
  ];
  return (
    <Panel
      title={`The ${role} beside the stable version`}
      aside={<small>{`${plural(days, 'day')} since ${since}`}</small>}
    >
      <Table
        rows={sides}
        columns={[
          ['Version', ({ name }) => name],
          ['Return', (side) => percent(side.return), 'number'],
          ['Drawdown', ({ drawdown }) => percent(drawdown), 'number'],
          ['Slippage, bps', ({ slippageBps }) => ratio(slippageBps), 'number'],
          ['Fills', ({ fills }) => String(fills), 'number'],
        ]}
      />
      <p class="quiet">
        Mean distance between their votes: {ratio(drift)}.
        {scope &&
          ` It may trade ${[...scope.symbols, ...scope.sectors].join(', ')}, with up to ${percent(scope.budget)} of the capital.`}
      </p>
    </Panel>
  );
}

const Versions = ({ account, versions, trials, configured, pinned }: Strategies): VNode => (
  <>
    <Panel title="Versions" aside={<small>{account}</small>}>
      {versions.length === 0 ? (
        <Empty title="No version has traded yet">The first run makes the configured version the stable one.</Empty>
      ) : (
        <Table
          rows={versions}
          columns={[
            ['Version', ({ version }) => <code>{version}</code>],
            ['Role', ({ role }) => role && <Badge tone={role === 'stable' ? 'good' : 'live'}>{role}</Badge>],
            ['First seen', ({ firstSeenAt }) => moment(firstSeenAt)],
            ['Build', ({ build }) => <code>{build}</code>],
            ['Positions', ({ positions }) => positions.join(', ')],
            ['Profit', ({ profit }) => <Profit amount={profit} />, 'number'],
          ]}
        />
      )}
      <p class="quiet">
        The config file describes <code>{configured}</code>.{' '}
        {pinned && 'The stable version is pinned, so editing the file does not change it. '}
        Try, promote or roll back a version with <code>bullpen strategy</code>.
      </p>
    </Panel>
    {trials.map((trial) => (
      <Trial key={trial.role} {...trial} />
    ))}
  </>
);

export const StrategiesPage = (): VNode => (
  <Page title="Strategies" about="Each set of settings that has traded this account, and those on trial.">
    <InventedAccount />
    <Loaded from={useResource<Strategies>('/strategies')}>{(found) => <Versions {...found} />}</Loaded>
  </Page>
);
