import type { Strategies } from '../../desk/strategies/list.js';
import { formatMoney, formatPercent } from '../../domain/money.js';
import { plural } from '../../domain/text.js';
import { bps } from '../../report/figures.js';
import { type Cell, table } from '../table.js';
import { type Pen, paragraphs, prose } from '../terminal.js';

function renderTrial(
  pen: Pen,
  { role, version, since, scope, days, drift, pairs, ...sides }: Strategies['trials'][number],
): string {
  const reach =
    scope &&
    `It may hold ${formatPercent(scope.budget)} of capital, in ${[...scope.symbols, ...scope.sectors].join(', ')}.`;
  const rows = Object.entries({ stable: sides.stable, [role]: sides.trial }).map(([name, side]): Cell[] => [
    name,
    formatPercent(side.return),
    formatPercent(side.drawdown),
    bps(side.slippageBps),
    String(side.fills),
  ]);
  return [
    ...prose(pen, [`The ${role} ${version}, since ${since}: ${plural(days, 'day')} on record.`, reach]),
    days === 0
      ? pen('It trades beside each "bullpen run" from now on.')
      : table(pen, ['', 'Return>', 'Drawdown>', 'Slippage>', 'Fills>'], rows),
    ...(drift === null ? [] : [`Signal drift ${drift.toFixed(2)} over ${plural(pairs, 'score')} in common.`]),
  ].join('\n');
}

export function renderStrategies(pen: Pen, { account, pinned, configured, versions, trials }: Strategies): string {
  if (account === null) return `Nothing has traded yet. The config is version ${configured}.`;
  const rows = versions.map(({ version, role, firstSeenAt, build, profit, positions }): Cell[] => [
    [version, role === null ? undefined : 'bold'],
    role ?? '',
    firstSeenAt.slice(0, 10),
    build,
    role === 'shadow' ? '' : formatMoney(profit),
    positions.join(' '),
  ]);
  const stable = versions.find(({ role }) => role === 'stable')?.version;
  const differs = pinned
    ? 'It trades only once promoted.'
    : 'It trades from the next run, unless you first make it a shadow or a canary.';
  const isIdle = configured !== stable && !trials.some(({ version }) => version === configured);
  return paragraphs(
    pen(account, 'bold'),
    table(pen, ['Version', 'Role', 'First seen', 'Build', 'P&L>', 'Holds'], rows),
    ...trials.map((trial) => renderTrial(pen, trial)),
    isIdle && prose(pen, [`The config is version ${configured}. ${differs}`], 'yellow'),
  );
}
