import { userInfo } from 'node:os';
import type { Command } from 'commander';
import type { AppContext } from '../app/context.js';
import type { Finding } from '../app/operations/doctor.js';
import { isIsoDate } from '../domain/dates.js';
import { InputError } from '../domain/errors.js';
import { plural, quoted } from '../domain/text.js';
import type { OpenApp, Opening } from '../wiring/app.js';
import { type Cell, note, print, table } from './terminal.js';

export const EXIT = { done: 0, failed: 1, badInput: 2, waiting: 3, halted: 4, interrupted: 130 } as const;

export interface CommonOptions {
  config?: string;
  data?: string;
  source?: string;
  market?: string;
  model?: string;
  json?: boolean;
}

export interface Call<Options = object> {
  app: AppContext;
  options: Options & CommonOptions;
  args: string[];
}

interface Needs<Options> {
  /**
   * Whether the command makes the home if there is none; the others see an empty one and leave nothing behind.
   * A function checks the input first, so that bad input leaves nothing either; if it gives false, none is made.
   */
  makesHome?: boolean | ((call: Call<Options>) => Promise<unknown>);
  /** It runs whatever the settings are: it stops something, or looks at them itself. */
  anySettings?: boolean;
  withoutStore?: Opening['withoutStore'];
  /** It runs until Ctrl-C, which is then no interruption. */
  lasting?: boolean;
}

/** Resolves at the first Ctrl-C or request to end. A second one ends the process at once. */
export const interrupted = (): Promise<void> =>
  new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => resolve());
  });

export async function checkSettings({ app }: Call): Promise<void> {
  await app.ports.sourceFor(app.settings().config).catalog();
}

/** A wrong flag is refused also by a command that has no use for it. */
export async function checkFlags(call: Call): Promise<void> {
  const { config, data, source, market, model } = call.options;
  if (data !== undefined) await checkSettings(call);
  else if ((config ?? source ?? market ?? model) !== undefined) call.app.settings();
}

async function open<Options>(
  input: Omit<Call<Options>, 'app'>,
  { makesHome, withoutStore }: Needs<Options>,
): Promise<OpenApp> {
  const { openApp } = await import('../wiring/app.js');
  const { config: file, data, source, market, model } = input.options;
  const selection = { cwd: process.cwd(), file, data, source, market, model };
  const onProgress = (message: string): void => note(message, 'dim');
  const app = await openApp(selection, onProgress, { makeHome: makesHome === true, withoutStore });
  if (app.hasHome || typeof makesHome !== 'function') return app;
  const wanted = await makesHome({ ...input, app }).catch(async (error) => {
    await app.close();
    throw error;
  });
  if (wanted === false) return app;
  await app.close();
  return openApp(selection, onProgress, { makeHome: true });
}

async function leave(app: OpenApp): Promise<void> {
  const { runs, ledger } = app.ports.store;
  const unfinished = (await runs.list({ limit: 3, unfinished: true }).catch(() => [])).map(({ run }) => run.runId);
  const orders = (await ledger.orders({ unended: true }).catch(() => [])).filter(
    ({ watched, purpose }) => watched && purpose !== 'stop',
  );
  const { stopped } = await app.close();
  if (!app.services.hostsWorker) return;
  const unwatched = orders.length > 0 && !(await app.services.status())?.serving;
  if (!unwatched && !(stopped && unfinished.length > 0)) return;
  note(
    `Still open: ${[...unfinished, ...(orders.length > 0 ? [plural(orders.length, 'order')] : [])].join(', ')}.`,
    'yellow',
  );
  note('No worker is left running, so nothing moves until the next run or "bullpen up".', 'yellow');
}

/** Gives an action the open home, and lets go of the services however it ends. The action returns the exit status. */
export function withApp<Options = object>(
  action: (call: Call<Options>) => Promise<number>,
  needs: Needs<Options> = {},
): (this: Command) => Promise<void> {
  return async function (this: Command): Promise<void> {
    const input = { options: this.optsWithGlobals() as Options & CommonOptions, args: this.args };
    const app = await open(input, needs);
    const call = { ...input, app };
    const work = needs.anySettings ? action(call) : checkFlags(call).then(() => action(call));
    const stopped = needs.lasting ? [] : [interrupted().then(() => EXIT.interrupted)];
    try {
      process.exitCode = await Promise.race([work, ...stopped]);
    } finally {
      await leave(app);
    }
  };
}

const LARGEST_NUMBER = 1_000_000_000;

/** A parser for an argument or an option, which its error calls `name`. */
export const wholeNumber =
  (name: string, least = 1) =>
  (text: string): number => {
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= least && value <= LARGEST_NUMBER) return value;
    throw new InputError(`${name} is ${quoted(text)}. Write a whole number from ${least} to ${LARGEST_NUMBER}.`);
  };

export function dateIn(text: string, name: string): string {
  if (isIsoDate(text)) return text;
  throw new InputError(`${name} is ${quoted(text)}. Write a date as YYYY-MM-DD.`);
}

export const commaList = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').filter((part) => part.trim() !== ''),
];

/** Who is at the keyboard, for the record, when `--by` does not say. */
export function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    return process.env.USER || `uid ${process.getuid?.()}`;
  }
}

/** Call it after adding the subcommands, which would inherit it and accept stray words. */
export function needsSubcommand(group: Command, choices: string): void {
  group.allowExcessArguments().action(() => {
    const [word] = group.args;
    const cause =
      word === undefined ? `${group.name()} needs a command` : `${quoted(word)} is not a command of ${group.name()}`;
    throw new InputError(`${cause}. Write ${choices}.`);
  });
}

/** Prints a tick or a cross for each, and returns the exit status. */
export function printChecks(json: boolean | undefined, checks: Finding[]): number {
  const ok = checks.every((check) => check.ok);
  const rows = checks.map((check): Cell[] => [check.ok ? ['✓', 'green'] : ['✗', 'red'], check.name, check.detail]);
  print(json, { ok, checks }, (pen) => table(pen, ['', '', ''], rows));
  return ok ? EXIT.done : EXIT.failed;
}
