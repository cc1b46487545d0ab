import type { VNode } from 'preact';
import type { Overview } from '../../app/portfolio/overview.js';
import type { Portfolio } from '../../app/portfolio/view.js';
import { useResource } from '../api.js';
import { count, money, percent, plural } from '../format.js';
import { Resume } from '../kill.js';
import { Chart } from '../ui/chart.js';
import { Badge, Empty, Invented, Loaded, Notice, Page, Panel, Stats, Table } from '../ui/parts.js';
import { Orders, Profit, StartLink } from '../ui/trading.js';
import { useInbox } from './approvals.js';

const LIMITS: Record<string, string> = {
  maxGross: 'In stocks',
  maxPosition: 'Largest position',
  maxSector: 'Largest sector',
  maxPositions: 'Positions',
  maxDailyLoss: "The day's loss",
  maxDrawdown: 'Drawdown',
};
const NEAR_LIMIT = 0.8;

function Limit({ name, unit, used, limit, subject }: Overview['limits'][number]): VNode {
  const share = used > 0 ? Math.min(1, used / limit) : 0;
  const figure = unit === 'count' ? count : percent;
  const tone = used > limit ? 'bad' : share >= NEAR_LIMIT ? 'warn' : 'live';
  return (
    <div>
      <div class="row spread">
        <span>
          {LIMITS[name] ?? name} <small>{subject}</small>
        </span>
        <span>
          {figure(used)} <small>of {figure(limit)}</small>
        </span>
      </div>
      <svg class={`meter ${tone}`} aria-hidden="true">
        <rect width={`${share * 100}%`} height="100%" />
      </svg>
    </div>
  );
}

const Positions = ({ positions, market, notice }: Portfolio): VNode => (
  <Panel title="Positions" aside={<small>{notice}</small>}>
    {positions.length === 0 ? (
      <Empty title="Nothing is held">The account is all in cash.</Empty>
    ) : (
      <Table
        rows={positions}
        columns={[
          ['Symbol', ({ symbol, managed }) => <strong>{managed ? symbol : `${symbol} (not Bullpen's)`}</strong>],
          ['Sector', ({ sector }) => sector],
          ['Shares', ({ quantity }) => String(quantity), 'number'],
          ['Cost', ({ averageCost }) => money(averageCost, market), 'number'],
          ['Price', ({ price }) => money(price, market), 'number'],
          ['Value', ({ value }) => money(value, market), 'number'],
          ['Unrealised', ({ unrealisedPnl }) => <Profit amount={unrealisedPnl} market={market} />, 'number'],
        ]}
      />
    )}
  </Panel>
);

/** These have a notice of their own, with a button or a link. */
const SHOWN_APART = ['kill-switch', 'halted', 'waiting-plan'];

function Attention({ halt, attention, killed }: Portfolio): VNode {
  const waiting = useInbox().data?.items.length ?? 0;
  return (
    <>
      {halt && (
        <Notice tone="bad">
          <div class="row spread">
            <span>The account is halted, and may only sell. {halt.message}</span>
            {!killed && <Resume label="Clear the halt" />}
          </div>
        </Notice>
      )}
      {attention
        .filter(({ code }) => !SHOWN_APART.includes(code))
        .map(({ message }) => (
          <Notice key={message} tone="warn">
            {message}
          </Notice>
        ))}
      {waiting > 0 && (
        <Notice tone="live">
          <a href="#/approvals">{plural(waiting, 'plan')} waiting for an answer</a>
        </Notice>
      )}
    </>
  );
}

const Health = ({ health }: Overview): VNode => (
  <Panel title="Health">
    <div class="fields">
      {health.map(({ name, ok, detail }) => (
        <p key={name}>
          <Badge tone={ok ? 'good' : 'bad'}>{ok ? 'up' : 'down'}</Badge> <strong>{name}</strong>{' '}
          {detail !== 'up' && <small>{detail}</small>}
        </p>
      ))}
    </div>
  </Panel>
);

function Figures(overview: Overview): VNode {
  const { portfolio, equityCurve, limits } = overview;
  const { market, currency, openOrders } = portfolio;
  const values = equityCurve.map(({ equity }) => Number(equity));
  return (
    <>
      <Invented when={portfolio.invented} />
      <Attention {...portfolio} />
      <div class="panel">
        <Stats
          items={{
            [`Equity, ${currency}`]: money(portfolio.equity, market),
            Cash: money(portfolio.cash, market),
            'Unrealised profit': <Profit amount={portfolio.unrealisedPnl} market={market} />,
            'Realised profit': <Profit amount={portfolio.realisedPnl} market={market} />,
          }}
        />
      </div>
      <div class="columns">
        <Panel title="Equity" aside={<small>As each day's last run saw it</small>}>
          {values.length < 2 ? (
            <Empty title="No curve yet">It appears once runs have valued the account on two days.</Empty>
          ) : (
            <Chart
              label="Equity"
              dates={equityCurve.map(({ date }) => date)}
              curves={[{ name: currency, tone: 'live', values }]}
            />
          )}
        </Panel>
        <Panel title="Limits" aside={<small>As if every open buy had filled</small>}>
          {limits.length === 0 && <Empty title="No limit is in use">The account has not traded.</Empty>}
          {limits.map((limit) => (
            <Limit key={limit.name} {...limit} />
          ))}
          {limits.some(({ used, limit }) => used > limit) && (
            <small>Limits bind orders. A move in prices can carry the account past one.</small>
          )}
        </Panel>
      </div>
      {openOrders.length > 0 && (
        <Panel title="Open orders">
          <Orders orders={openOrders} market={market} />
        </Panel>
      )}
      <Positions {...portfolio} />
      <Health {...overview} />
    </>
  );
}

export function OverviewPage(): VNode {
  const overview = useResource<Overview>('/overview');
  const { account, asOf } = overview.data?.portfolio ?? {};
  const about = account && `${account} · ${asOf ? `as of ${asOf}` : 'no run yet'}`;
  return (
    <Page title="Overview" about={about} aside={<StartLink />}>
      <Loaded from={overview}>{(found) => <Figures {...found} />}</Loaded>
    </Page>
  );
}
