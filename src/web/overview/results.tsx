import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Overview } from '../../app/portfolio/overview.js';
import { count, money, percent, signedPercent } from '../format.js';
import { Chart, type Curve } from '../ui/chart.js';
import { Choices, Empty, Panel, Stats, Table, type TableColumn } from '../ui/parts.js';
import { PERIODS, periodStart } from '../ui/periods.js';
import { SymbolLink } from '../ui/symbols.js';
import { Profit, Signed, Stop } from '../ui/trading.js';

/** Returns since the account opened, restated from the first of them. */
function rebased(returns: (number | null)[], isWhole: boolean): (number | null)[] {
  const first = isWhole ? 0 : (returns[0] ?? null);
  return returns.map((value) => (value === null || first === null ? null : (1 + value) / (1 + first) - 1));
}

export function Returns({ portfolio, equityCurve }: Overview): VNode {
  const [period, choose] = useState('All');
  const { asOf, totalReturn, benchmarkReturn, benchmark } = portfolio;
  // The last day is the portfolio's own, which has every fill that is known.
  const earlier = equityCurve.filter((day) => day.totalReturn !== null && day.date < (asOf ?? ''));
  const all = [...earlier, { date: asOf ?? '', totalReturn, benchmarkReturn }];
  const start = periodStart(
    all.map(({ date }) => date),
    period,
  );
  const days = all.slice(start);
  const curve = (name: string, key: 'totalReturn' | 'benchmarkReturn'): Curve => ({
    name,
    values: rebased(
      days.map((day) => day[key]),
      start === 0,
    ),
  });
  const series = [curve('Account', 'totalReturn'), ...(benchmark ? [curve(benchmark, 'benchmarkReturn')] : [])];
  const figures = series.map(({ name, values }) => [
    name,
    <Signed key={name} text={signedPercent(values.at(-1) ?? null)} />,
  ]);
  return (
    <Panel title="Return" aside={<Choices names={Object.keys(PERIODS)} chosen={period} onChoose={choose} />}>
      <Stats items={Object.fromEntries(figures)} />
      {days.length < 2 ? (
        <Empty title="No curve yet">It appears once runs have valued the account on two days.</Empty>
      ) : (
        <Chart label="Return" unit="percent" dates={days.map(({ date }) => date)} series={series} />
      )}
      <small>
        Since {start === 0 ? 'the account opened' : days[0]?.date}, with dividends. Deposits and withdrawals do not
        count.
      </small>
    </Panel>
  );
}

type Row = Partial<Overview['portfolio']['positions'][number]> & { symbol: string };

export function Holdings({ portfolio: { positions, market, notice, equity }, targets }: Overview): VNode {
  const wanted = Object.keys(targets ?? {}).filter((symbol) => !positions.some((held) => held.symbol === symbol));
  const rows: Row[] = [...positions, ...wanted.map((symbol) => ({ symbol }))];
  const target: TableColumn<Row> = ['Target', ({ symbol }) => percent(targets?.[symbol] ?? 0), 'number'];
  const named = ({ symbol, managed }: Row): VNode => (
    <>
      <SymbolLink symbol={symbol} /> {managed === false && <small>(not Bullpen's)</small>}
    </>
  );
  return (
    <Panel title="Holdings" aside={<small>{notice}</small>}>
      {rows.length === 0 ? (
        <Empty title="Nothing is held">The account is all in cash.</Empty>
      ) : (
        <Table
          rows={rows}
          most={rows.length}
          columns={[
            ['Symbol', named],
            ['Shares', ({ quantity = 0 }) => count(quantity), 'number'],
            ['Cost', ({ averageCost = null }) => money(averageCost, market), 'number'],
            ['Price', ({ price = null }) => money(price, market), 'number'],
            ['Value', ({ value = null }) => money(value, market), 'number'],
            ['Unrealised', ({ unrealisedPnl = null }) => <Profit amount={unrealisedPnl} market={market} />, 'number'],
            ['Weight', ({ value = 0 }) => percent(Number(value) / Number(equity) || 0), 'number'],
            ...(targets ? [target] : []),
            ['Stop', ({ stop }) => (stop ? <Stop stop={stop} market={market} /> : 'none'), 'number'],
          ]}
        />
      )}
    </Panel>
  );
}

export function Profits({ profits, portfolio: { market, positions } }: Overview): VNode {
  const named = ({ symbol }: { symbol: string }): VNode => (
    <>
      <SymbolLink symbol={symbol} /> {!positions.some((held) => held.symbol === symbol) && <small>(sold)</small>}
    </>
  );
  // The largest gains and losses both belong in the rows that are shown at first.
  const rows = profits.toSorted((a, b) => Math.abs(Number(b.total)) - Math.abs(Number(a.total)));
  return (
    <Panel title="Profit by symbol" aside={<small>After fees, the largest gains and losses first</small>}>
      <Table
        rows={rows}
        most={10}
        columns={[
          ['Symbol', named],
          ['Realised', ({ realised }) => money(realised, market), 'number'],
          ['Unrealised', ({ unrealised }) => money(unrealised, market), 'number'],
          ['Income', ({ income }) => money(income, market), 'number'],
          ['Total', ({ total }) => <Profit amount={total} market={market} />, 'number'],
        ]}
      />
    </Panel>
  );
}
