import type { VNode } from 'preact';
import type { Overview } from '../../app/portfolio/overview.js';
import type { Portfolio } from '../../app/portfolio/view.js';
import type { ScheduleView } from '../../app/schedules/manage.js';
import { useResource } from '../api.js';
import { count, money, plural, sentence, spaced } from '../format.js';
import { Resume } from '../kill.js';
import { Health, Limits } from '../overview/checks.js';
import { Holdings, Profits, Returns } from '../overview/results.js';
import { Invented, List, Loaded, Notice, Page, Panel, Stats } from '../ui/parts.js';
import { Mentions } from '../ui/symbols.js';
import { Orders, Profit, StartLink } from '../ui/trading.js';
import { useInbox } from './approvals.js';

/** These have a notice of their own, with a button or a link. */
const SHOWN_APART = ['kill-switch', 'halted', 'waiting-plan'];

function Attention({ halt, attention, killed }: Portfolio): VNode {
  const waiting = useInbox().data?.items.filter(({ sent }) => sent === null).length ?? 0;
  return (
    <>
      {halt && (
        <Notice tone="bad">
          <div class="row spread">
            <span>The account is halted, and may only sell. {sentence(halt.message)}</span>
            {!killed && <Resume label="Clear the halt" halt={halt} />}
          </div>
        </Notice>
      )}
      {attention
        .filter(({ code }) => !SHOWN_APART.includes(code))
        .map(({ message }) => (
          <Notice key={message} tone="warn">
            <Mentions text={message} />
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

function Next({ openOrders, nextRebalance, receivable, market }: Portfolio): VNode {
  const schedules = useResource<{ items: ScheduleView[] }>('/schedules').data?.items;
  const runs = (schedules ?? []).flatMap(({ name, next: [time], timeZone, warnings }) => {
    const when = `${time?.slice(0, 16).replace('T', ' ')}, ${spaced(timeZone)}`;
    return time ? [`The schedule ${name} ${warnings.length > 0 ? 'is due, but cannot run,' : 'runs'} at ${when}.`] : [];
  });
  const lines = [
    ...openOrders.map(
      ({ side, quantity, symbol, session }) =>
        `An order to ${side} ${count(quantity)} ${symbol} is open for ${session}.`,
    ),
    ...runs,
    ...(nextRebalance ? [`The strategy next decides at the close of ${nextRebalance}.`] : []),
    ...(Number(receivable) > 0 ? [`${money(receivable, market)} in dividends and other payments is on its way.`] : []),
  ];
  return (
    <Panel title="What happens next">
      <List items={lines.map((text) => <Mentions key={text} text={text} />)} />
      {schedules && runs.length === 0 && (
        <p>
          No run starts by itself. <a href="#/start">Start one</a>, or <a href="#/schedules">add a schedule</a>.
        </p>
      )}
    </Panel>
  );
}

function Figures(overview: Overview): VNode {
  const { portfolio } = overview;
  const { market, currency, openOrders } = portfolio;
  return (
    <>
      <Attention {...portfolio} />
      <Invented when={portfolio.invented} />
      <div class="panel">
        <Stats
          items={{
            [`Equity, ${currency}`]: money(portfolio.equity, market),
            Cash: money(portfolio.cash, market),
            'Unrealised profit': <Profit amount={portfolio.unrealisedPnl} market={market} />,
            'Realised profit': <Profit amount={portfolio.realisedPnl} market={market} />,
            Income: <a href="#/activity?kind=income">{money(portfolio.income, market)}</a>,
          }}
        />
      </div>
      <Returns {...overview} />
      <Holdings {...overview} />
      {openOrders.length > 0 && (
        <Panel title="Open orders">
          <Orders orders={openOrders} market={market} />
        </Panel>
      )}
      {overview.profits.length > 0 && <Profits {...overview} />}
      <div class="columns">
        <div class="stack">
          <Next {...portfolio} />
          <Health {...overview} />
        </div>
        <Limits {...overview} />
      </div>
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
