import { createInterface } from 'node:readline/promises';
import { runOpinions } from '../agents/run-report.js';
import type { AppContext } from '../app/context.js';
import { answerRun } from '../app/runs/answer.js';
import { followRun } from '../app/runs/follow.js';
import type { RunView } from '../domain/runs/view.js';
import { plural, shorten } from '../domain/text.js';
import { EXIT, loginName } from './context.js';
import { orderLine } from './render/orders.js';
import { renderEnding, renderRun } from './render/run.js';
import { progressLine } from './render/stream.js';
import { note, penFor, print } from './terminal.js';

export function exitStatusOf({ status, errors }: RunView): number {
  if (status === 'failed') return errors.at(-1)?.code === 'bad_input' ? EXIT.badInput : EXIT.failed;
  if (status === 'cancelled') return EXIT.halted;
  return status === 'succeeded' ? EXIT.done : EXIT.waiting;
}

/** Only a whole "yes" or "no" answers. Enter alone, or the end of input, leaves the run waiting. */
async function askInPlace(over: AbortSignal): Promise<'approve' | 'reject' | 'later'> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  // While it reads a line the terminal sends Ctrl-C as a key, not as a signal.
  lines.on('SIGINT', () => {
    process.stderr.write('\n');
    process.kill(process.pid, 'SIGINT');
  });
  const closed = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  try {
    for (;;) {
      const question = lines.question('Send these orders? [y]es, [n]o, or Enter to decide later: ', { signal: over });
      const typed = (await Promise.race([question.catch(() => ''), closed])).trim().toLowerCase();
      if (typed === '') return 'later';
      if (/^(y|yes)$/.test(typed)) return 'approve';
      if (/^(n|no)$/.test(typed)) return 'reject';
    }
  } finally {
    lines.close();
  }
}

function sayHowToAnswer(runId: string): void {
  note(`Answer with "bullpen approve ${runId}"`);
  note(`or with "bullpen reject ${runId}".`);
}

function sayHowToGoOn({ runId, kind, nodes }: RunView): void {
  const sensed = nodes.some(({ name }) => name === 'position_sensor');
  if (!sensed && kind === 'run') note('No holding has had its stops checked yet.', 'yellow');
  note(`Look with "bullpen show ${runId}"${sensed ? ` or "bullpen fork ${runId} --set KEY=VALUE"` : ''}.`);
  note(`Go on with "bullpen continue ${runId}", or end it with "bullpen cancel ${runId}".`);
}

export interface Watch {
  json?: boolean;
  /** What to do when the run waits for a person: ask here or wait, return at once, or go on since we have answered. */
  waiting: 'ask' | 'return' | 'answered';
  /** Return as soon as the run waits for the market. */
  noWait?: boolean;
  full?: boolean;
  /** A second run of one command: no nodes tick off, and the JSON stays the first's. */
  aside?: boolean;
}

/** Shows a run's nodes ticking off, asks for an approval in place where it can, and prints the result. */
export async function watchRun(
  app: AppContext,
  runId: string,
  { json, waiting, noWait, aside, full = false }: Watch,
): Promise<RunView> {
  const pen = penFor(process.stderr);
  let planShown = false;
  let ticked = false;
  let lastCalls = '';
  const said = new Map<string, string>();
  const view = await followRun(app, runId, {
    onStep(step) {
      const line = waiting === 'answered' || aside ? null : progressLine(pen, step);
      if (line !== null) process.stderr.write(`${line}\n`);
      ticked ||= line !== null;
    },
    onCalls(calls) {
      const ended = calls.filter(({ ending }) => ending !== null).length;
      const out = calls.filter(({ ending }) => ending === null).map(({ role, symbol }) => `${role} on ${symbol}`);
      const line = `  ${plural(ended, 'model call')} done; waiting for ${shorten(out.join(', '), 60)}`;
      if (out.length > 0 && line !== lastCalls) note(line, 'dim');
      lastCalls = line;
    },
    onOrders(orders) {
      if (noWait) return false;
      if (said.size === 0) note('Waiting for the orders to end. Ctrl-C leaves them in place.');
      for (const order of orders) {
        const line = orderLine(order);
        if (said.get(order.key) !== line) note(line, 'dim');
        said.set(order.key, line);
      }
      return true;
    },
    async onWaiting(asked, over) {
      if (waiting !== 'ask') return waiting === 'answered';
      process.stderr.write(`\n${renderRun(pen, asked, false)}\n\n`);
      planShown = Boolean(process.stdout.isTTY);
      if (!process.stdin.isTTY || !process.stderr.isTTY) {
        note('Waiting for a person.');
        sayHowToAnswer(runId);
        return true;
      }
      const decision = await askInPlace(over);
      if (over.aborted) return true;
      if (decision !== 'later') await answerRun(app, runId, { decision, by: loginName() });
      return decision !== 'later';
    },
  });
  if (ticked || said.size > 0) process.stderr.write('\n');
  const opinions = full && !json ? await runOpinions(app, runId) : [];
  if (!(json && aside))
    print(json, view, (out) => (planShown ? renderEnding(out, view) : renderRun(out, view, full, opinions)));
  if (view.pausedBefore !== null) sayHowToGoOn(view);
  else if (view.status === 'awaiting_human') sayHowToAnswer(runId);
  return view;
}
