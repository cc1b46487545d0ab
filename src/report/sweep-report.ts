import { mean, signed, signedPercent } from '../domain/strategies/analysis/signal.js';
import { type Sweep, settingsText, type Trial, valueText } from '../domain/sweep.js';
import { plural } from '../domain/text.js';
import { csv, figures, metricsTable, ratio, whatWasTested } from './backtest-blocks.js';
import { SIMULATION_FOOTER } from './backtest-report.js';
import { type Block, columnsOf, filled, type HeatMap, listOf, type ReportDocument, said, tableOf } from './document.js';

const shortKey = (key: string): string => key.replace(/^strategy\.(params\.)?/, '');
const briefly = (settings: Trial['settings']): string =>
  settingsText(settings).replace(/(^| )strategy\.(params\.)?/g, '$1');
const valueIn = ({ settings }: Trial, key: string): string => valueText(settings[key]);
const valuesOf = ({ trials }: Sweep, key: string): string[] => [...new Set(trials.map((trial) => valueIn(trial, key)))];

/** A row of one setting's values is broken after this many, so that it fits a page. */
const COLUMNS_MAX = 12;

/** Over the two keys with the most values. Any other key stays at the best trial's value. */
function heatMaps(sweep: Sweep): HeatMap[] {
  const { trials, best } = sweep;
  const keys = Object.keys(best.settings).sort((a, b) => valuesOf(sweep, b).length - valuesOf(sweep, a).length);
  const [first = '', second, ...fixed] = keys;
  const shown = trials.filter((trial) => fixed.every((key) => valueIn(trial, key) === valueIn(best, key)));
  // Small differences must not look like large ones.
  const strongest = Math.max(1, ...shown.map(({ excessSharpe }) => Math.abs(excessSharpe)));
  const cellOf = (trial: Trial | undefined): HeatMap['rows'][number]['cells'][number] =>
    trial
      ? {
          text: signed(trial.excessSharpe),
          level: trial.excessSharpe / strongest,
          marked: settingsText(trial.settings) === settingsText(best.settings),
        }
      : null;
  const label = `Excess Sharpe ratio by ${keys.slice(0, 2).map(shortKey).join(' and ')}`;
  if (second === undefined) {
    return Array.from({ length: Math.ceil(shown.length / COLUMNS_MAX) }, (_, part) => {
      const some = shown.slice(part * COLUMNS_MAX, (part + 1) * COLUMNS_MAX);
      const columns = [shortKey(first), ...some.map((trial) => valueIn(trial, first))];
      return {
        kind: 'heat',
        label: `${label}, from ${columns[1]}`,
        columns,
        rows: [{ name: 'Ratio', cells: some.map(cellOf) }],
      };
    });
  }
  const columns = valuesOf(sweep, second);
  const rows = valuesOf(sweep, first).map((name) => ({
    name,
    cells: columns.map((column) =>
      cellOf(shown.find((one) => valueIn(one, first) === name && valueIn(one, second) === column)),
    ),
  }));
  return [{ kind: 'heat', label, columns: [`${shortKey(first)} ↓ ${shortKey(second)} →`, ...columns], rows }];
}

/** Neighbours that keep this share of the best trial's ratio make a plateau. */
const PLATEAU = 0.75;

/** Compares the best trial with those that are one step away in one setting. */
export function plateauOrSpike(sweep: Sweep): string[] {
  const { trials, best } = sweep;
  const axes = Object.keys(best.settings).map((key) => ({ key, values: valuesOf(sweep, key) }));
  const stepsTo = (trial: Trial): number =>
    axes.reduce(
      (steps, { key, values }) =>
        steps + Math.abs(values.indexOf(valueIn(trial, key)) - values.indexOf(valueIn(best, key))),
      0,
    );
  const near = trials.filter((trial) => stepsTo(trial) === 1).map(({ excessSharpe }) => excessSharpe);
  if (near.length === 0 || best.excessSharpe <= 0) return [];
  const shape = mean(near) >= PLATEAU * best.excessSharpe ? 'A plateau' : 'A spike, which is a sign of luck';
  return [
    `${shape}: the best trial has ${signed(best.excessSharpe)}, and its ${plural(near.length, 'neighbour')} ${signed(mean(near))} on average.`,
  ];
}

function walkForwardBlocks({ walkForward: walk, benchmarkSymbol }: Sweep): Block[] {
  if (walk === null) return [];
  const against = benchmarkSymbol ?? 'Average stock';
  const spells: typeof walk.periods = [];
  for (const period of walk.periods) {
    const last = spells.at(-1);
    if (last === undefined || settingsText(last.settings) !== settingsText(period.settings)) spells.push({ ...period });
    else Object.assign(last, { to: period.to, totalReturn: (1 + last.totalReturn) * (1 + period.totalReturn) - 1 });
  }
  const lines = [
    ['Walk-forward', 'strategy'],
    [against, 'benchmark'],
    ['Best with hindsight', 'best'],
  ] as const;
  const series = lines.map(([name, key]) => ({ name, values: walk.curve.map((day) => day[key] - 1) }));
  return [
    { kind: 'lines', label: 'Total return', unit: 'percent', dates: walk.curve.map(({ date }) => date), series },
    ...figures(
      metricsTable('Traded', [
        ['Walk-forward', walk.strategy],
        [against, walk.benchmark],
      ]),
    ),
    ...tableOf(
      columnsOf('From', 'To', 'Return>', 'Settings…'),
      spells.map(({ from, to, totalReturn, settings }) => [from, to, signedPercent(totalReturn), briefly(settings)]),
    ),
  ];
}

const trialsTable = ({ trials }: Sweep): Block[] =>
  tableOf(
    columnsOf('Settings', 'Excess Sharpe>', 'Beta>', 'Yearly>', 'Sharpe>', 'Drawdown>'),
    trials
      .toSorted((a, b) => b.excessSharpe - a.excessSharpe)
      .map(({ settings, excessSharpe, beta, strategy }) => [
        briefly(settings),
        signed(excessSharpe),
        ratio(beta),
        signedPercent(strategy.annualReturn),
        ratio(strategy.sharpe),
        signedPercent(strategy.maxDrawdown),
      ]),
  );

export function sweepReport(sweep: Sweep): ReportDocument {
  const { name, from, to, best, trials, verdict, benchmarkSymbol, warnings, invented } = sweep;
  const against = benchmarkSymbol ?? 'the average stock';
  return {
    language: 'en',
    title: `${name ?? 'Sweep'}, ${from} to ${to}`,
    byline: [whatWasTested(sweep), plural(trials.length, 'trial'), ...(invented ? ['invented market'] : [])],
    notices: [],
    sections: filled([
      {
        title: 'Verdict',
        blocks: [...said(verdict.slice(0, 1), sweep.skill ? 'good' : 'warn'), ...listOf(verdict.slice(1))],
      },
      {
        title: 'The best trial',
        blocks: [
          ...said([settingsText(best.settings)]),
          ...figures(
            metricsTable('Traded', [
              ['Best trial', best.strategy],
              [against, sweep.benchmark],
            ]),
          ),
        ],
      },
      {
        title: 'Plateau or spike',
        blocks: [
          ...said(plateauOrSpike(sweep)),
          ...heatMaps(sweep),
          ...said(
            [
              `The excess Sharpe ratio is that of the return left after a trial's exposure to ${against}, its beta, is taken out.`,
            ],
            'quiet',
          ),
        ],
      },
      { title: 'Walk-forward', blocks: walkForwardBlocks(sweep) },
      { title: 'Before you believe it', blocks: listOf(warnings) },
      { title: `Trials (${trials.length})`, folded: trials.length > 25, blocks: trialsTable(sweep) },
    ]),
    footer: `${SIMULATION_FOOTER} Result ${sweep.id}, data ${sweep.dataHash}.`,
  };
}

export const trialsCsv = ({ trials, best }: Sweep): string =>
  csv([
    [
      ...Object.keys(best.settings),
      'excess_sharpe',
      'beta',
      'total_return',
      'annual_return',
      'volatility',
      'sharpe',
      'max_drawdown',
    ],
    ...trials.map(({ settings, excessSharpe, beta, strategy: own }) => [
      ...Object.values(settings).map(valueText),
      ...[excessSharpe, beta, own.totalReturn, own.annualReturn, own.volatility, own.sharpe, own.maxDrawdown],
    ]),
  ]);
