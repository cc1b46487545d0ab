import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Strategies } from '../../app/strategies/list.js';
import type { Editable } from '../../research/backtest/editable.js';
import { withQuery } from '../address.js';
import { change, useResource } from '../api.js';
import { titled, typed } from '../format.js';
import { Field, Form, listIn, type Values } from '../ui/form.js';
import { Loaded, Panel } from '../ui/parts.js';

type Options = [value: string, label: string][];

const optionsOf = (...values: string[]): Options => values.map((value) => [value, value]);

const GROUPS: Record<string, string> = {
  scanner: 'Scanner',
  vote: 'Vote',
  exits: 'Exits',
  risk: 'Risk limits',
  broker: 'Cash and costs',
};
const CHOICES: Partial<Record<string, Options>> = {
  'strategy.rebalance': optionsOf('daily', 'weekly', 'monthly', 'quarterly', 'yearly'),
  'strategy.params.weigh': optionsOf('equal', 'inverse-volatility'),
  'exits.trigger': optionsOf('intraday', 'close'),
};
const HINTS: Partial<Record<string, string>> = {
  'strategy.params.weights': 'Such as SPY: 60%, AGG: 40%',
  'strategy.params.top': 'How many to hold',
  'strategy.params.lookback': 'In trading days',
  'strategy.params.skip': 'The latest days to leave out',
  'strategy.params.average': 'In trading days',
  'strategy.band': 'How far a weight may drift',
  'strategy.rest': 'A fund for what is left; empty: cash',
};
const MODELS: Options = [
  ['', 'Do not start'],
  ['yes', 'Call them for every day'],
];

const labelOf = (key: string): string => titled(key.split('.').at(-1) ?? key).replace(/ bps$/, ', bps');

/** What was typed for a setting, as the config file would have it. `was` shows whether it is a list or a table. */
function written(text: string | undefined, was: unknown): string {
  if (Array.isArray(was)) return JSON.stringify(listIn(text) ?? []);
  if (text === undefined) return 'null';
  const plain = (figure: string): string =>
    /^[\d.]+ ?%$/.test(figure)
      ? String(Number(`${Number.parseFloat(figure)}e-2`))
      : figure.replace(/^\d{1,3}(,\d{3})+$/, (whole) => whole.replaceAll(',', ''));
  if (typeof was !== 'object' || was === null) return plain(text);
  const pairs = text.split(/\s*,\s*/).map((pair) => pair.split(/\s*[:= ]\s*/));
  return `{${pairs.map(([key, value = '']) => `${JSON.stringify(key)}: ${plain(value)}`).join(', ')}}`;
}

const AXES = ['first', 'second', 'third'];

function start({ set, values: was }: Editable, version: string | undefined, values: Values): Promise<unknown> {
  const { choice, name, from, to, symbols, deposit, models } = values;
  const isSweep = choice === 'Run the sweep';
  const vary = AXES.flatMap((axis) => (values[axis] ? [`${values[axis]}=${values[`${axis}Values`] ?? ''}`] : []));
  if (isSweep && (vary.length === 0 || vary.some((one) => one.endsWith('='))))
    return Promise.reject(new Error('Under “Sweep”, choose a setting and give the values to try.'));
  const changed = Object.entries(was).filter(([key, value]) => (values[key] ?? '') !== typed(value));
  return change('/backtests', {
    ...{ name, from, to, deposit, version, symbols: listIn(symbols), callModels: models === 'yes' },
    set: [...set, ...changed.map(([key, value]) => `${key}=${written(values[key], value)}`)],
    vary: isSweep ? vary : undefined,
  });
}

function Settings({ values, group }: { values: Editable['values']; group: string }): VNode {
  const own = Object.entries(values).filter(([key]) => key.startsWith(`${group}.`));
  return (
    <div class="fields">
      {own.map(([key, value]) => (
        <Field
          key={key}
          label={labelOf(key)}
          name={key}
          initial={typed(value)}
          hint={HINTS[key]}
          options={typeof value === 'boolean' ? optionsOf('true', 'false') : CHOICES[key]}
        />
      ))}
    </div>
  );
}

function Sweep({ values }: Editable): VNode {
  const keys = Object.keys(values).map((key): Options[number] => {
    return [key, `${GROUPS[key.split('.')[0] ?? ''] ?? 'Strategy'}: ${labelOf(key)}`];
  });
  return (
    <details>
      <summary>Sweep</summary>
      {AXES.map((axis) => (
        <div key={axis} class="fields">
          <Field label={`${titled(axis)} setting`} name={axis} options={[['', 'None'], ...keys]} />
          <Field label={`Values of the ${axis}`} name={`${axis}Values`} hint="Such as 5, 8, 12 or 3..12" />
        </div>
      ))}
    </details>
  );
}

function SettingsForm({ editable, version }: { editable: Editable; version?: string }): VNode {
  const { values, usesModels } = editable;
  const groups = Object.keys(GROUPS).filter((group) => Object.keys(values).some((key) => key.startsWith(`${group}.`)));
  return (
    <Form
      least="operator"
      buttons={{ 'Run the backtest': 'primary', 'Run the sweep': '' }}
      onSubmit={(entered) => start(editable, version, entered)}
    >
      <div class="fields">
        <Field label="Name" name="name" hint="Optional, to find it by" />
        <Field label="From" name="from" type="date" hint="Empty: a year before the end" />
        <Field label="To" name="to" type="date" hint="Empty: the latest close" />
        <Field label="Symbols" name="symbols" hint="Empty: the strategy's own" />
        <Field label="Monthly deposit" name="deposit" hint="Optional" />
        {usesModels && (
          <Field label="Models" name="models" options={MODELS} hint="Each call costs what it does in a run" />
        )}
      </div>
      <Settings values={values} group="strategy" />
      <small>A share is a fraction or a percentage: 0.08 or 8%. An empty field turns its setting off.</small>
      <div>
        {groups.map((group) => (
          <details key={group}>
            <summary>{GROUPS[group]}</summary>
            <Settings values={values} group={group} />
          </details>
        ))}
        <Sweep {...editable} />
      </div>
    </Form>
  );
}

/** Once a version is pinned, it is the one that trades, and so the one to test unless the reader says otherwise. */
export function NewBacktest({ versions, pinned }: Strategies): VNode {
  const stable = versions.find(({ role }) => role === 'stable')?.version;
  const [chosen, choose] = useState(pinned ? `version=${stable}` : '');
  const query = Object.fromEntries(new URLSearchParams(chosen));
  const options: Options = [
    ['', 'The config file'],
    ...versions.toReversed().map(({ version, role, strategy }): Options[number] => {
      return [`version=${version}`, `Version ${version}: ${strategy}${role ? `, ${role}` : ''}`];
    }),
    ...['team', 'allocation', 'momentum', 'trend'].map((use): Options[number] => [`use=${use}`, `Built in: ${use}`]),
  ];
  return (
    <Panel title="New backtest">
      <div class="fields">
        <Field label="Strategy" name="strategy" options={options} initial={chosen} onChange={choose} />
      </div>
      <Loaded from={useResource<Editable>(withQuery('/settings', query), { once: true })}>
        {(editable) => <SettingsForm key={chosen} editable={editable} version={query.version} />}
      </Loaded>
    </Panel>
  );
}
