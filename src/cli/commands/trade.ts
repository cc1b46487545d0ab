import { Argument, type Command, Option } from 'commander';
import { flushAlerts } from '../../app/alerts/alerts.js';
import type { AppContext } from '../../app/context.js';
import { attentionFor, guardFirst, guardPaperInstead, isSetupBroken } from '../../app/guard/before-run.js';
import {
  answerRun,
  cancelRun,
  continueRun,
  type Reply,
  refuseIfOverruled,
  signAnswer,
  signStart,
} from '../../app/runs/answer.js';
import { findRun, trialsBeside } from '../../app/runs/inspect.js';
import { previewRun, type Started, type StartRequest, startRun, termsOf } from '../../app/runs/start-command.js';
import { isSimulated } from '../../domain/config.js';
import { ConflictError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Side } from '../../domain/markets/types.js';
import { NODE_NAMES, type NodeName } from '../../domain/runs/nodes.js';
import type { RunView } from '../../domain/runs/view.js';
import { openNotifier } from '../../wiring/ports.js';
import { type Call, checkFlags, commaList, EXIT, loginName, wholeNumber, withApp } from '../context.js';
import { commandLine } from '../invocation.js';
import { renderRun } from '../render/run.js';
import { confirm, note, type Pen, print, printText, table } from '../terminal.js';
import { exitStatusOf, watchRun } from '../watching.js';

interface RunOptions {
  asOf?: string;
  id?: string;
  wait?: boolean;
  symbols?: string[];
  pauseBefore?: NodeName;
}

function nextSteps(pen: Pen, app: AppContext, { runId, asOf, decisions }: RunView): string {
  const tomorrow = marketOf(app.settings().config).calendar.next(asOf);
  const steps: [command: string, purpose: string][] = [
    ['portfolio', 'what the account holds now'],
    [`show ${runId}`, "each analyst's evidence"],
    [`run --as-of ${tomorrow}`, 'trade the next day'],
  ];
  if (decisions[0]) steps.push([`analyze ${decisions[0].symbol}`, 'an opinion, with no order']);
  if (!app.hasConfigFile()) steps.push(['init --source yahoo', 'a config file, for real prices']);
  const rows = steps.map(([command, purpose]) => [commandLine(command), `# ${purpose}`]);
  return `\nNext, try:\n${table(pen, ['', ''], rows)}`;
}

/** A run with no date that would skip days gets one only if a person agrees. Without it, the run is refused. */
async function dated(app: AppContext, request: StartRequest): Promise<StartRequest> {
  if (request.asOf !== undefined || request.kind === 'analyze' || !process.stdin.isTTY) return request;
  const { asOf, warning } = await previewRun(app, request);
  return warning !== null && (await confirm(`${warning} Go on?`)) ? { ...request, asOf } : request;
}

async function start(call: Call<RunOptions>, request: StartRequest): Promise<number> {
  const { app, options } = call;
  const seq = await app.ports.store.events.lastSeq();
  if (request.kind !== 'analyze') await guardFirst(app);
  const begin = (): Promise<Started> => checkFlags(call).then(async () => startRun(app, await dated(app, request)));
  const { runId, known, pinned } = await begin().catch(async (error: unknown) => {
    const isGuarded = request.kind === 'run' && (await isSetupBroken(app));
    const said = isGuarded && (await guardPaperInstead(app, request.asOf).catch(() => null));
    if (said) note(said, 'yellow');
    await flushAlerts(app, openNotifier(), seq);
    throw error;
  });
  if (known) note(`Run ${runId} exists already, so nothing is ordered twice.`, 'yellow');
  if (known && request.kind === 'order') note('To place the same order again, give it its own --id.', 'yellow');
  if (pinned) note('The pinned stable version runs, not the config file\'s. See "bullpen strategy list".', 'yellow');
  const noWait = options.wait === false;
  const waiting = noWait ? 'return' : 'ask';
  const view = await watchRun(app, runId, { json: options.json, waiting, noWait, full: request.kind === 'analyze' });
  const statuses = [exitStatusOf(view)];
  for (const trialId of await trialsBeside(app, runId)) {
    if (!options.json) printText(() => '');
    const trial = await watchRun(app, trialId, { json: options.json, waiting, noWait, aside: true });
    if (trial.role === 'canary') statuses.push(exitStatusOf(trial));
  }
  const isFirstLook = request.kind === 'run' && view.invented && options.asOf === undefined;
  if (isFirstLook && view.status === 'succeeded' && !options.json) printText((pen) => nextSteps(pen, app, view));
  const { account } = await app.ports.store.ledger.read({ accountId: view.account });
  const items = request.kind === 'analyze' || account === null ? [] : await attentionFor(app.ports, account);
  const unguarded = items.filter(({ code }) => code === 'exit-unfinished' || code === 'no-stop');
  for (const { message } of unguarded) note(message, 'yellow');
  const isReal = !isSimulated((await findRun(app, runId)).run.config);
  if (isReal && unguarded.some(({ code }) => code === 'exit-unfinished')) statuses.push(EXIT.failed);
  return statuses.find((status) => status !== EXIT.done) ?? EXIT.done;
}

/** The action of a command that starts a run. `read` gives what is particular to that command. */
function starting(read: (call: Call<RunOptions>) => StartRequest): ReturnType<typeof withApp> {
  const requestOf = (call: Call<RunOptions>): StartRequest => {
    const { asOf, id, pauseBefore } = call.options;
    return { ...read(call), asOf, id, pauseBefore };
  };
  return withApp<RunOptions>((call) => start(call, requestOf(call)), {
    makesHome: (call) => termsOf(call.app, requestOf(call)),
    anySettings: true,
  });
}

const run = starting(({ options }) => ({ kind: 'run', symbols: options.symbols }));
const analyze = starting(({ args }) => ({ kind: 'analyze', symbols: commaList(args.join(',')) }));
const order = starting(({ args: [side, symbol = '', quantity] }) => ({
  kind: 'order',
  order: { side: side as Side, symbol, quantity: Number(quantity) },
}));

async function answer(
  call: Call<{ by?: string; reason?: string; wait?: boolean }>,
  decision: Reply['decision'],
): Promise<number> {
  const { app, options } = call;
  const [runId = ''] = call.args;
  const fresh = await answerRun(app, runId, { decision, by: options.by ?? loginName(), reason: options.reason });
  if (!fresh) note(`Run ${runId} has that answer already; nothing more is sent.`, 'yellow');
  const view = await watchRun(app, runId, { json: options.json, waiting: 'answered', noWait: options.wait === false });
  refuseIfOverruled(runId, view.answer, decision);
  return exitStatusOf(view);
}

async function sign({
  app,
  args: [what, runId = ''],
  options,
}: Call<RunOptions & { by?: string; reason?: string }>): Promise<number> {
  const { asOf, symbols, by = loginName(), reason } = options;
  const signed =
    what === 'start'
      ? await signStart(app, runId, { asOf, symbols })
      : await signAnswer(app, runId, { decision: what as Reply['decision'], by, reason });
  if (signed === null) throw new ConflictError(`Run ${runId} has that answer already, so it needs no signal.`);
  process.stdout.write(`${JSON.stringify(signed)}\n`);
  return EXIT.done;
}

async function goOn({ app, args: [runId = ''], options }: Call<{ by?: string; wait?: boolean }>): Promise<number> {
  const fresh = await continueRun(app, runId, options.by ?? loginName());
  if (!fresh) note(`Run ${runId} is past its breakpoint already.`, 'yellow');
  const noWait = options.wait === false;
  return exitStatusOf(await watchRun(app, runId, { json: options.json, waiting: noWait ? 'return' : 'ask', noWait }));
}

async function cancel({ app, args: [runId = ''], options }: Call<{ by?: string }>): Promise<number> {
  const { view, changed } = await cancelRun(app, runId, options.by ?? loginName());
  if (!changed) note(`Run ${runId} had already ended and has no open order, so nothing changed.`, 'yellow');
  print(options.json, view, (pen) => renderRun(pen, view, false));
  return view.errors.some(({ code }) => code === 'cancel_failed') ? EXIT.failed : EXIT.done;
}

const AS_OF = ['--as-of <date>', "the completed trading day to decide on (default: the data's latest)"] as const;
const NO_WAIT = ['--no-wait', 'return as soon as the run waits for a person or for the market'] as const;

const PAUSE = new Option('--pause-before <node>', 'stop before this node until "continue"').choices(NODE_NAMES);

export function addTradeCommands(program: Command): void {
  program
    .command('run')
    .description('run the pipeline once, and trade what it decides')
    .option(...AS_OF)
    .option('--id <id>', 'the run id (default: project, market and date)')
    .option('--symbols <list>', 'add these to the watchlist, as A,B', commaList)
    .option(...NO_WAIT)
    .addOption(PAUSE)
    .action(run);

  program
    .command('analyze <symbol...>')
    .description('analyse just these symbols; no order, no change to the account')
    .option(...AS_OF)
    .addOption(PAUSE)
    .action(analyze);

  program
    .command('order')
    .description('place one order by hand, through the same risk rules and approval')
    .addArgument(new Argument('<side>').choices(['buy', 'sell']))
    .argument('<symbol>')
    .argument('<quantity>', 'whole shares', wholeNumber('The quantity'))
    .option(...AS_OF)
    .option('--id <id>', "the run id (default: the order's terms and date)")
    .option(...NO_WAIT)
    .action(order);

  for (const decision of ['approve', 'reject'] as const) {
    program
      .command(`${decision} <id>`)
      .description(`${decision} the plan of a waiting run`)
      .option('--by <name>', 'who answers (default: your login name)')
      .option('--reason <text>', 'why, for the record')
      .option(...NO_WAIT)
      .action(withApp((call) => answer(call, decision)));
  }

  program
    .command('sign')
    .description("print a start input or an approval signal, with its proof, for Temporal's own program")
    .addArgument(new Argument('<what>').choices(['start', 'approve', 'reject']))
    .argument('<id>', 'the workflow id')
    .option(...AS_OF)
    .option('--symbols <list>', 'add these to the watchlist, as A,B', commaList)
    .option('--by <name>', 'who answers (default: your login name)')
    .option('--reason <text>', 'why, for the record')
    .action(withApp(sign, { makesHome: true }));

  program
    .command('continue <id>')
    .description('let a paused run go on')
    .option('--by <name>', 'who lets it (default: your login name)')
    .option(...NO_WAIT)
    .action(withApp(goOn));

  program
    .command('cancel <id>')
    .description('end a run and cancel its open orders; protective exits stay')
    .option('--by <name>', 'who cancels (default: your login name)')
    .action(withApp(cancel, { anySettings: true }));
}
