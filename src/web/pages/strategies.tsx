import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Change } from '../../app/runs/inspect.js';
import type { Strategies } from '../../app/strategies/list.js';
import { goTo, withQuery } from '../address.js';
import { change, useResource } from '../api.js';
import { moment, percent, plural, ratio, sentence, signedPercent, titled, typed } from '../format.js';
import { Field, Form, listIn, type Values } from '../ui/form.js';
import { Badge, Empty, Loaded, Notice, Page, Panel, Table } from '../ui/parts.js';
import { Mentions } from '../ui/symbols.js';
import { Profit, WithAccount } from '../ui/trading.js';

interface TrialFormProps {
  title: string;
  /** Undefined stands for the config file's version. */
  versionOf(): Promise<string | undefined>;
  mayPromote?: boolean;
}

export function TrialForm({ title, versionOf, mayPromote }: TrialFormProps): VNode {
  async function start({ choice, capital = '', symbols }: Values): Promise<void> {
    if (choice === 'Promote' && !confirm('Let this version trade the whole account?')) return;
    const version = await versionOf();
    if (choice === 'Start a canary') {
      const budget = Number(`${Number.parseFloat(capital)}e-2`);
      await change('/strategies/canary', { version, budget: budget || 0, symbols: listIn(symbols) });
    } else await change(`/strategies/${choice === 'Promote' ? 'promote' : 'shadow'}`, { version });
    goTo('#/strategies');
  }
  const buttons = { 'Start a shadow': 'primary', 'Start a canary': '', ...(mayPromote && { Promote: '' }) };
  return (
    <Panel title={title} aside={<small>A shadow trades with no money. A canary trades a small share of it.</small>}>
      <Form least="operator" buttons={buttons} onSubmit={start}>
        <div class="fields">
          <Field label="Canary's share, %" name="capital" initial="5" hint="1 to 5, or up to 25 in named symbols" />
          <Field label="Canary's symbols" name="symbols" hint="Empty: a fifth of the universe" />
        </div>
      </Form>
    </Panel>
  );
}

const THRESHOLDS: Record<string, (limit: number) => string> = {
  maxDrawdown: (limit) => `falls by more than ${percent(limit)}`,
  maxLag: (limit) => `trails by more than ${percent(limit)}`,
  maxSlippageBps: (limit) => `fills worse by more than ${limit} bps`,
  maxDrift: (limit) => `votes more than ${ratio(limit)} apart`,
};

function Trial({
  role,
  version,
  since,
  scope,
  thresholds,
  days,
  stable,
  trial,
  drift,
}: Strategies['trials'][number]): VNode {
  const sides = [
    { name: 'Stable', ...stable },
    { name: version, ...trial },
  ];
  const limits = Object.entries(thresholds ?? {}).map(([key, limit]) => THRESHOLDS[key]?.(limit));
  const notes = [
    drift !== null && `The mean distance between their votes is ${ratio(drift)}.`,
    scope &&
      `It may trade ${[...scope.symbols, ...scope.sectors].join(', ')}, with up to ${percent(scope.budget)} of the capital.`,
    limits.length > 0 && `It is rolled back if it ${limits.join(', or ')}.`,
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
          ['Return', (side) => signedPercent(side.return), 'number'],
          ['Drawdown', ({ drawdown }) => percent(drawdown), 'number'],
          ['Slippage, bps', ({ slippageBps }) => ratio(slippageBps), 'number'],
          ['Fills', ({ fills }) => String(fills), 'number'],
        ]}
      />
      <p class="quiet">
        <Mentions text={notes.filter(Boolean).join(' ')} />
      </p>
    </Panel>
  );
}

const Differences = ({ version }: { version?: string }): VNode => (
  <Loaded from={useResource<{ changes: Change[] }>(withQuery('/strategies/diff', { to: version }), { once: true })}>
    {({ changes }) => (
      <Panel title={`How ${version ?? 'the config file'} differs from the stable version`}>
        <Table
          rows={changes}
          columns={[
            ['Setting', ({ path }) => <code>{path}</code>],
            ['Stable', ({ before }) => typed(before) || 'none'],
            ['This version', ({ after }) => typed(after) || 'none'],
          ]}
        />
      </Panel>
    )}
  </Loaded>
);

type Turn = Strategies['history'][number];

const told = ({ what, by, reason }: Turn): string =>
  `${titled(what)} ${by === 'threshold' ? 'by itself' : `by ${by}`}${reason ? `: ${reason}` : ''}`;

/** A version whose latest turn was a rollback is marked, so that it does not look like one to promote. */
function Role({ role, version, history }: Strategies['versions'][number] & { history: Turn[] }): VNode | null {
  if (role !== null) return <Badge tone={role === 'stable' ? 'good' : 'live'}>{role}</Badge>;
  const last = history.find((turn) => turn.version === version);
  return last?.what.endsWith('rolled back') ? <Badge tone="bad">rolled back</Badge> : null;
}

function Rollback({ trials }: Strategies): VNode {
  const role = ['canary', 'shadow'].find((one) => trials.some((trial) => trial.role === one));
  const label = role ? `End the ${role}` : 'Go back to the version before';
  async function back({ reason }: Values): Promise<void> {
    if (confirm(`${label}?`)) await change('/strategies/rollback', { reason });
  }
  return (
    <Form least="approver" buttons={{ [label]: 'danger' }} onSubmit={back}>
      <div class="fields">
        <Field label="Reason (optional)" name="reason" />
      </div>
    </Form>
  );
}

function Versions({ market, ...strategies }: Strategies & { market?: string }): VNode {
  const { account, versions, trials, configured, pinned, history } = strategies;
  const stable = versions.find(({ role }) => role === 'stable')?.version;
  const [chosen = trials[0]?.version ?? configured, choose] = useState<string>();
  const kept = versions.some(({ version }) => version === chosen) ? chosen : undefined;
  const picker = (version: string): VNode => (
    <button type="button" aria-pressed={version === chosen} onClick={() => choose(version)}>
      <code>{version}</code>
    </button>
  );
  const [latest] = history;
  if (stable === undefined)
    return <Empty title="No version has traded yet">The first run makes the configured version the stable one.</Empty>;
  return (
    <>
      {latest?.by === 'threshold' && (
        <Notice tone="warn">{sentence(`${moment(latest.at)}, version ${latest.version}. ${told(latest)}`)}</Notice>
      )}
      <Panel title="Versions" aside={<small>{account}</small>}>
        <Table
          rows={versions.toReversed()}
          columns={[
            ['Version', ({ version }) => picker(version)],
            ['Role', (line) => <Role {...line} history={history} />],
            ['Strategy', ({ strategy }) => strategy.split(/[\\/]/).at(-1)],
            ['First seen', ({ firstSeenAt }) => moment(firstSeenAt)],
            ['Positions', ({ positions }) => positions.length > 0 && <Mentions text={positions.join(', ')} />],
            ['Profit', ({ profit }) => <Profit amount={profit} market={market} />, 'number'],
          ]}
        />
        <p class="quiet">
          The config file describes {picker(configured)}.{' '}
          {pinned && 'The stable version is pinned, so editing the file does not change it. '}
          Choose a version to see how it differs, and to try it.
        </p>
      </Panel>
      {trials.map((trial) => (
        <Trial key={trial.role} {...trial} />
      ))}
      {chosen !== stable && <Differences key={stable} version={kept} />}
      {chosen !== stable && <TrialForm title={`Try ${chosen}`} versionOf={async () => kept} mayPromote={!!kept} />}
      {history.length > 0 && (
        <Panel title="History">
          <Table
            rows={history}
            columns={[
              ['When', ({ at }) => moment(at)],
              ['Version', ({ version }) => <code>{version}</code>],
              ['What', told, 'prose'],
            ]}
          />
          <Rollback {...strategies} />
        </Panel>
      )}
    </>
  );
}

export function StrategiesPage(): VNode {
  const strategies = useResource<Strategies>('/strategies');
  return (
    <Page title="Strategies" about="Each set of settings that has traded this account, and those on trial.">
      <WithAccount>
        {(portfolio) => (
          <Loaded from={strategies}>{(found) => <Versions {...found} market={portfolio?.market} />}</Loaded>
        )}
      </WithAccount>
    </Page>
  );
}
