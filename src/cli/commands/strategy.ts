import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { diffStrategies, listStrategies, type Strategies } from '../../app/strategies/list.js';
import { type CanaryRequest, promote, rollback, startCanary, startShadow } from '../../app/strategies/release.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { formatMoney, formatPercent } from '../../domain/money.js';
import { plural, quoted } from '../../domain/text.js';
import { bps } from '../../report/document.js';
import { type Call, commaList, EXIT, loginName, withApp } from '../context.js';
import { renderChanges } from '../render/history.js';
import { STARTER_STRATEGY } from '../starter-config.js';
import { type Cell, type Pen, paragraphs, print, prose, table } from '../terminal.js';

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

const TURNS_SHOWN = 5;

function renderStrategies(pen: Pen, { account, pinned, configured, versions, trials, history }: Strategies): string {
  if (account === null) return `Nothing has traded yet. The config is version ${configured}.`;
  const rows = versions.map(({ version, role, firstSeenAt, build, profit, positions }): Cell[] => [
    [version, role === null ? undefined : 'bold'],
    role ?? '',
    firstSeenAt.slice(0, 10),
    build,
    formatMoney(profit),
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
    history.length > 0 &&
      table(
        pen,
        ['When', 'Version', 'What', 'By', 'Why'],
        history
          .slice(0, TURNS_SHOWN)
          .map(({ at, version, what, by, reason }) => [at.slice(0, 10), version, what, by, reason ?? '']),
      ),
    isIdle && prose(pen, [`The config is version ${configured}. ${differs}`], 'yellow'),
  );
}

type Options = Omit<CanaryRequest, 'name' | 'budget'> & { by?: string; reason?: string; capital?: number };

/** Each change shows where it leaves the account. */
const showing = (work: (call: Call<Options>, by: string) => Promise<Strategies>): ReturnType<typeof withApp> =>
  withApp<Options>(async (call) => {
    const view = await work(call, call.options.by ?? loginName());
    print(call.options.json, view, (pen) => renderStrategies(pen, view));
    return EXIT.done;
  });

async function showDiff({ app, args, options }: Call): Promise<number> {
  const result = await diffStrategies(app, args);
  print(options.json, result, (pen) =>
    paragraphs(`From ${result.from} to ${result.to}`, renderChanges(pen, result.changes)),
  );
  return EXIT.done;
}

function share(text: string): number {
  const [, number, percent] = /^(\d*\.?\d+)(%?)$/.exec(text.trim()) ?? [];
  if (number === undefined) throw new InputError(`--capital is ${quoted(text)}. Write a share such as 3% or 0.03.`);
  return Number(number) / (percent ? 100 : 1);
}

const BY = ['--by <name>', 'who decides (default: your login name)'] as const;

async function writeStrategy({ args: [file = ''], options }: Call): Promise<number> {
  if (!/\.m?js$/.test(file)) throw new InputError('A strategy file must end in .js or .mjs.');
  const path = resolve(file);
  try {
    writeFileSync(path, STARTER_STRATEGY, { flag: 'wx' });
  } catch (error) {
    throw new InputError(`${path} was not written (${messageOf(error)}). Name a new file.`);
  }
  const use = `Use it with "bullpen init --strategy ${file}", or set strategy.use in your config.`;
  print(options.json, { path }, (pen) => prose(pen, [`Wrote ${path}.`, use]));
  return EXIT.done;
}

export function addStrategyCommands(program: Command): void {
  const strategy = program
    .command('strategy')
    .description('write a strategy, or try a new version in a shadow or as a canary');
  strategy
    .command('list', { isDefault: true })
    .description('the versions, and how those on trial compare with the stable one')
    .action(showing(({ app }) => listStrategies(app)));
  strategy
    .command('new <file>')
    .description('write a strategy file to edit')
    .action(withApp(writeStrategy, { anySettings: true }));
  strategy
    .command('diff [from] [to]')
    .description('what differs between two versions or config files (default: stable, and the config file)')
    .action(withApp(showDiff));
  strategy
    .command('shadow [version]')
    .description('trade a version, or a config file, on a simulated account beside the stable one')
    .option(...BY)
    .action(showing(({ app, args }, by) => startShadow(app, args[0], by)));
  strategy
    .command('canary [version]')
    .description('give a version a little of the real account (default: the shadow, else the config file)')
    .option('--capital <share>', 'the most that it may hold (default: 5%)', share)
    .option('--symbols <list>', 'the symbols that it trades, as A,B', commaList)
    .option('--sectors <list>', 'the sectors that it trades, as A,B', commaList)
    .option(...BY)
    .action(
      showing(({ app, args: [name], options: { capital, symbols, sectors } }, by) =>
        startCanary(app, { name, budget: capital, symbols, sectors: sectors?.map((sector) => sector.trim()) }, by),
      ),
    );
  strategy
    .command('promote [version]')
    .description('make a version the stable one (default: the canary, else the shadow, else the config file)')
    .option(...BY)
    .action(showing(({ app, args }, by) => promote(app, args[0], by)));
  strategy
    .command('rollback')
    .description('end the canary, else the shadow, else return to the version before')
    .option(...BY)
    .option('--reason <text>', 'why, for the record')
    .action(showing(({ app, options }, by) => rollback(app, by, options.reason)));
}
