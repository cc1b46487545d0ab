import type { Command } from 'commander';
import { testAlerts } from '../../app/alerts/alerts.js';
import {
  addSchedule,
  draftSchedule,
  listSchedules,
  pauseSchedule,
  removeSchedule,
  type ScheduleRequest,
  type ScheduleView,
} from '../../app/schedules/manage.js';
import { DEFAULT_MOMENT } from '../../domain/schedule.js';
import { openNotifier } from '../../wiring/ports.js';
import { type Call, EXIT, loginName, needsSubcommand, printChecks, withApp } from '../context.js';
import { type Pen, paragraphs, print, prose, table } from '../terminal.js';

function render(
  pen: Pen,
  { name, at, project, market, timeZone, paused, next, last, warnings }: ScheduleView,
): string[] {
  const times = next.map((time) => time.slice(0, 16).replace('T', ' '));
  const rows = [
    ['Runs', `${project} on the ${market} market, at ${at} on trading days`],
    [
      'Next',
      paused ? `paused until "bullpen schedule resume ${name}"` : `${times.join(', ') || 'never'} (${timeZone})`,
    ],
    ['Last', last === null ? 'none yet' : `${last.date} ${last.result}: ${last.runId ?? last.why}`],
  ];
  return [pen(name, 'bold'), table(pen, ['', ''], rows), ...prose(pen, warnings, 'yellow')];
}

function show({ options }: Call, view: ScheduleView): number {
  print(options.json, view, (pen) => render(pen, view));
  return EXIT.done;
}

async function list({ app, options }: Call): Promise<number> {
  const views = await listSchedules(app);
  print(
    options.json,
    views,
    (pen) =>
      paragraphs(...views.map((view) => render(pen, view))) ||
      pen('There is no schedule. Add one with "bullpen schedule add".'),
  );
  return EXIT.done;
}

const requestIn = ({ args: [name], options: { at } }: Call<ScheduleRequest>): ScheduleRequest => ({ name, at });

const add = async (call: Call<ScheduleRequest>): Promise<number> =>
  show(call, await addSchedule(call.app, requestIn(call), loginName()));

const pausing = (paused: boolean): ReturnType<typeof withApp> =>
  withApp(async (call) => show(call, await pauseSchedule(call.app, call.args[0], paused, loginName())), {
    anySettings: true,
  });

async function remove({ app, options, args: [name] }: Call): Promise<number> {
  const result = await removeSchedule(app, name, loginName());
  print(options.json, result, (pen) => pen(`Removed ${result.removed}. Runs that it has started go on.`));
  return EXIT.done;
}

export function addScheduleCommands(program: Command): void {
  const schedule = program
    .command('schedule')
    .usage('<command>')
    .description('run on every trading day: add, list, pause, resume, remove');
  schedule
    .command('add [name]')
    .description('run with this config on every trading day')
    .option('--at <time>', `relative to the open or the close, such as close+45m (default: ${DEFAULT_MOMENT})`)
    .action(withApp(add, { makesHome: (call) => draftSchedule(call.app, requestIn(call)) }));
  schedule.command('list').description('show the next firings and the last result').action(withApp(list));
  schedule.command('pause [name]').description('start no run until "resume"').action(pausing(true));
  schedule.command('resume [name]').description('go on from the next firing').action(pausing(false));
  schedule
    .command('remove [name]')
    .description('delete a schedule')
    .action(withApp(remove, { anySettings: true }));
  needsSubcommand(schedule, 'add, list, pause, resume or remove');
}

async function test({ app, options }: Call): Promise<number> {
  return printChecks(options.json, await testAlerts(app, openNotifier()));
}

export function addAlertCommands(program: Command): void {
  const alerts = program.command('alerts').usage('test').description('send a test message to each alert channel');
  alerts.command('test').description('send one message to each channel, and ping the heartbeat').action(withApp(test));
  needsSubcommand(alerts, 'test');
}
