import type { Command } from 'commander';
import { flushAlerts } from '../../app/alerts/alerts.js';
import { type KillResult, type ResumeResult, resumeTrading, tripKillSwitch } from '../../app/kill-switch/kill.js';
import { isEnded } from '../../domain/orders/states.js';
import { plural } from '../../domain/text.js';
import { openNotifier } from '../../wiring/ports.js';
import { type Call, EXIT, loginName, withApp } from '../context.js';
import { ordersTable } from '../render/orders.js';
import { confirm, type Pen, paragraphs, print, prose } from '../terminal.js';
import { warnOfIdleKill } from '../wrong-folder.js';

function renderFlattened(pen: Pen, { orders, stillHeld }: NonNullable<KillResult['flattened']>): string {
  const held = stillHeld.map(({ account, symbol, quantity }) => `STILL HELD: ${quantity} of ${symbol} in ${account}.`);
  const cure = orders.some(({ status }) => !isEnded(status))
    ? 'A worker ("bullpen up") carries the open sales on, and so does this command when run again.'
    : 'Run this again, or sell at the broker.';
  return paragraphs(
    orders.length > 0 && ordersTable(pen, orders),
    held.length === 0
      ? 'Bullpen holds no shares. Any that it did not buy are left alone.'
      : prose(pen, [...held, cure], 'red'),
  );
}

function renderKill(pen: Pen, result: KillResult): string {
  const { alreadyOn, by, haltedRuns, ended, stillOpen, flattened, unguarded, errors } = result;
  const orders = [...ended, ...stillOpen];
  return paragraphs(
    [
      pen(alreadyOn ? `The kill switch was already on, tripped by ${by}.` : 'The kill switch is on.', 'bold'),
      pen(haltedRuns.length > 0 ? `Halted: ${haltedRuns.join(', ')}.` : 'No run was under way.'),
      stillOpen.length > 0
        ? pen(`${plural(stillOpen.length, 'order')} STILL OPEN. Run this again, or cancel at the broker.`, 'red')
        : `No ${flattened ? 'earlier ' : ''}order is open${result.keepStops ? ', but the resting stops' : ''}.`,
    ],
    orders.length > 0 && ordersTable(pen, orders),
    flattened && renderFlattened(pen, flattened),
    unguarded.length > 0 &&
      !flattened &&
      prose(pen, [`NO STOP GUARDS ${unguarded.map(({ symbol }) => symbol).join(', ')} until you resume.`], 'red'),
    errors.flatMap(({ message }) => prose(pen, [message], 'red')),
    pen(`Nothing ${flattened ? 'else' : 'more'} is sent until "bullpen resume".`),
  );
}

function renderResume(
  pen: Pen,
  { by, killCleared, account, haltCleared, rebased, stillHalted, wouldSell }: ResumeResult,
): string[] {
  const again = haltCleared?.rule === 'drawdown' && !rebased;
  return prose(pen, [
    killCleared ? `The kill switch was cleared by ${by}.` : 'The kill switch was not on.',
    haltCleared && `The halt of ${account} (${haltCleared.message}) was cleared by ${by}.`,
    rebased && `The drawdown of ${account} is measured from today's value on.`,
    again && 'The next run halts again if the drawdown is still at its limit; --rebase resets its peak.',
    haltCleared?.rule === 'daily-loss' && 'The limit still holds for the day of the loss.',
    ...wouldSell.map(
      ({ symbol }) =>
        `An exit would sell ${symbol} at once, so it has no stop until "bullpen reconcile --agree ${symbol}".`,
    ),
    stillHalted.length > 0 && `Still halted: ${stillHalted.join(', ')}. Choose each with --config, --data or --market.`,
  ]);
}

async function kill({
  app,
  options,
}: Call<{ by?: string; reason?: string; flatten?: boolean; keepStops?: boolean }>): Promise<number> {
  const seq = await app.ports.store.events.lastSeq().catch(() => 0);
  const result = await tripKillSwitch(
    app,
    options.by || loginName(),
    options.reason,
    options.flatten,
    options.keepStops,
  );
  print(options.json, result, (pen) => renderKill(pen, result));
  await warnOfIdleKill(app);
  await flushAlerts(app, openNotifier(), seq); // No worker may be up to tell of it.
  return result.stillOpen.length > 0 || result.flattened?.stillHeld.length ? EXIT.failed : EXIT.done;
}

async function resume({ app, options }: Call<{ by?: string; rebase?: boolean; yes?: boolean }>): Promise<number> {
  const agree = async (due: ResumeResult['wouldSell']): Promise<boolean> =>
    options.yes ?? confirm(`An exit would sell ${due.map(({ symbol }) => symbol).join(', ')} at once. Let it?`);
  const result = await resumeTrading(app, options.by ?? loginName(), options.rebase ?? false, agree);
  print(options.json, result, (pen) => renderResume(pen, result));
  return EXIT.done;
}

export function addSafetyCommands(program: Command): void {
  program
    .command('kill')
    .description('stop every run and cancel every open order, until someone resumes')
    .option('--reason <text>', 'why, for the record')
    .option('--flatten', 'also sell all that Bullpen holds, in every account of this home')
    .option('--keep-stops', 'leave the resting stops standing')
    .option('--by <name>', 'who trips it (default: your login name)')
    .action(withApp(kill, { makesHome: true, anySettings: true, withoutStore: 'if-broken' }));

  program
    .command('resume')
    .description("clear the kill switch and the account's halt")
    .option('--by <name>', 'who clears it (default: your login name)')
    .option('--rebase', "also reset the drawdown's peak to today's value")
    .option('--yes', 'let the stops that have been reached sell at once')
    .action(withApp(resume));
}
