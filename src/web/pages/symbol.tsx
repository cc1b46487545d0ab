import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { PastDecision } from '../../app/portfolio/history.js';
import type { SymbolView } from '../../app/portfolio/symbols.js';
import type { Portfolio } from '../../app/portfolio/view.js';
import type { ReportJson } from '../../report/json.js';
import { symbolHref } from '../address.js';
import { useResource } from '../api.js';
import { count, money, titled } from '../format.js';
import { ReportSection, symbolAt } from '../ui/blocks.js';
import { Chart, type Curve } from '../ui/chart.js';
import { Choices, Empty, Loaded, Notice, Page, Panel, Stats, Table } from '../ui/parts.js';
import { PERIODS, periodStart } from '../ui/periods.js';
import { NamesContext, SymbolLink, symbolsLike } from '../ui/symbols.js';
import { ActivityTable, DayLink, KINDS, Profit, Reasons, RunLink, Stop, WithAccount } from '../ui/trading.js';

type Position = Portfolio['positions'][number];

/** Trades sit on the day's close, since past prices have been adjusted since. The legend has what was paid. */
function Prices({ view, held, market }: { view: SymbolView; held?: Position; market?: string }): VNode {
  const [period, choose] = useState('1Y');
  const last = view.closes.at(-1)?.date ?? '';
  // A paper order fills at an open whose close the account has not seen.
  const ahead = view.activity.filter(({ kind, date }) => kind === 'fill' && date > last).slice(0, 1);
  const days = [...view.closes, ...ahead.map(({ date, price }) => ({ date, close: Number(price) }))];
  const shown = days.slice(
    periodStart(
      days.map(({ date }) => date),
      period,
    ),
  );
  const marks = (side: string, name: string, tone: string): Curve => {
    const fills = view.activity.filter(({ kind, what }) => kind === 'fill' && what === side);
    const notes = shown.map(({ date }) =>
      fills
        .filter((fill) => fill.date === date)
        .map(({ quantity, price }) => `${count(quantity ?? 0)} at ${money(price, market)}`)
        .join(', '),
    );
    return { name, tone, notes, style: 'marks', values: shown.map(({ close }, at) => (notes[at] ? close : null)) };
  };
  const series = [
    { name: 'Close', values: shown.map(({ date, close }) => (date > last ? null : close)) },
    ...[marks('buy', 'Bought', 'good'), marks('sell', 'Sold', 'bad')].filter(({ values }) => values.some(Boolean)),
  ];
  const stop = held?.stop?.price;
  if (stop) series.push({ name: 'Stop', tone: 'warn', style: 'dashed', values: shown.map(() => Number(stop)) });
  return (
    <Panel title="Price" aside={<Choices names={Object.keys(PERIODS)} chosen={period} onChoose={choose} />}>
      <Chart
        label={`${view.symbol} price`}
        unit="amount"
        market={market}
        dates={shown.map(({ date }) => date)}
        series={series}
      />
      <small>Closes are adjusted for splits and dividends.</small>
    </Panel>
  );
}

function Holding({ view, held, market }: { view: SymbolView; held?: Position; market?: string }): VNode {
  const { profit, lots } = view;
  const items = {
    Shares: held ? `${count(held.quantity)}${held.managed ? '' : ', not Bullpen’s'}` : 'None held',
    ...(held && { Value: money(held.value, market), 'Average cost': money(held.averageCost, market) }),
    ...(held?.stop && { Stop: <Stop stop={held.stop} market={market} /> }),
    ...(profit && {
      Unrealised: <Profit amount={profit.unrealised} market={market} />,
      Realised: <Profit amount={profit.realised} market={market} />,
      Income: money(profit.income, market),
    }),
  };
  return (
    <div class="panel stack">
      <Stats items={items} />
      {lots.length > 0 && (
        <Table
          rows={lots}
          most={5}
          columns={[
            ['Lot bought on', ({ date }) => date ?? 'Before it was adopted'],
            ['Shares', ({ quantity }) => count(quantity), 'number'],
            ['Cost, with fees', ({ cost }) => money(cost, market), 'number'],
          ]}
        />
      )}
    </div>
  );
}

function Decisions({ decisions }: SymbolView): VNode {
  const trades = decisions.filter(({ action }) => action !== 'hold');
  const [chosen = trades.length > 0 ? 'Trades' : 'All', choose] = useState<string>();
  const decided = ({ action, quantity, proposed }: PastDecision): string =>
    action !== 'hold' && quantity === 0
      ? `${titled(action)}, refused`
      : action === 'hold'
        ? 'Hold'
        : `${titled(action)} ${count(quantity)}${quantity < proposed ? ` of ${count(proposed)}` : ''}`;
  return (
    <Panel title="Decisions" aside={<Choices names={['Trades', 'All']} chosen={chosen} onChoose={choose} />}>
      <Table
        rows={chosen === 'All' ? decisions : trades}
        most={10}
        columns={[
          ['Run of', (decision) => <DayLink {...decision} />],
          ['Decision', decided],
          ['Kind', ({ kind }) => KINDS[kind]],
          ['Why', ({ reasons }) => <Reasons messages={reasons.map(({ message }) => message)} />, 'prose'],
        ]}
      />
    </Panel>
  );
}

const Memo = ({ runId, symbol, date }: PastDecision): VNode => (
  <Loaded from={useResource<ReportJson>(`/runs/${encodeURIComponent(runId)}/report`, { once: true })}>
    {({ sections, language }) => (
      <div lang={language}>
        <ReportSection
          title={`The latest memo, of ${date}`}
          aside={<RunLink runId={runId} />}
          blocks={(sections.find((one) => symbolAt(one) === symbol)?.blocks ?? []).filter(
            ({ kind }) => kind !== 'chart',
          )}
        />
      </div>
    )}
  </Loaded>
);

const isStudied = ({ kind, reasons }: PastDecision): boolean => kind === 'analyze' || reasons[0]?.rule === 'vote';

function Details({ view, portfolio }: { view: SymbolView; portfolio?: Portfolio }): VNode {
  const { market, positions } = portfolio ?? {};
  const held = positions?.find(({ symbol }) => symbol === view.symbol);
  const studied = view.decisions.find(isStudied);
  return (
    <>
      <Holding view={view} held={held} market={market} />
      {view.fault ? <Notice tone="warn">{view.fault}</Notice> : <Prices view={view} held={held} market={market} />}
      {view.activity.length > 0 && (
        <Panel title="Orders, fills and payments">
          <ActivityTable lines={view.activity} market={market} most={10} />
        </Panel>
      )}
      {view.decisions.length > 0 && <Decisions {...view} />}
      {studied ? (
        <Memo {...studied} />
      ) : (
        <p class="quiet">
          The analysts have not studied it. <a href="#/start">Start an analysis</a> for a memo.
        </p>
      )}
    </>
  );
}

export function SymbolPage({ id }: { id: string }): VNode {
  const view = useResource<SymbolView>(`/symbols/${id}`);
  const { symbol = 'Symbol', name = symbol, sector } = view.data ?? {};
  return (
    <Page title={name === symbol ? symbol : `${symbol} · ${name}`} about={sector}>
      <WithAccount>
        {(portfolio) => <Loaded from={view}>{(found) => <Details view={found} portfolio={portfolio} />}</Loaded>}
      </WithAccount>
    </Page>
  );
}

export function SearchPage({ text = '' }: { text?: string }): VNode {
  const found = symbolsLike(text, useContext(NamesContext));
  return (
    <Page title="Symbols" about={text && `With “${text}” in the code or the name.`}>
      <div class="panel">
        {found.length > 0 ? (
          <Table rows={found} columns={[['Symbol', (symbol) => <SymbolLink symbol={symbol} />]]} />
        ) : (
          <Empty title="No known symbol fits">
            <a href={symbolHref(text)}>Look it up in the data as a code.</a>
          </Empty>
        )}
      </div>
    </Page>
  );
}
