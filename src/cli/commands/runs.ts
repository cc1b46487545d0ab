import { writeFile } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { runExchanges, runFacts, runOpinions } from '../../agents/run-report.js';
import { checkpointAt, diffSteps, eventsOf, isInventedRun, listRuns, showRun } from '../../app/runs/inspect.js';
import { streamRun } from '../../app/streams/stream.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { parseModes } from '../../domain/runs/stream.js';
import { quoted } from '../../domain/text.js';
import { type ForkRequest, forkRun } from '../../research/time-travel/fork.js';
import { replayRun } from '../../research/time-travel/replay.js';
import { type Call, type CommonOptions, commaList, EXIT, wholeNumber, withApp } from '../context.js';
import { PIPELINE_GRAPH, renderChanges, renderEvents, renderRuns } from '../render/history.js';
import { renderExchanges } from '../render/models.js';
import { INVENTED } from '../render/orders.js';
import { renderRun } from '../render/run.js';
import { streamWriter } from '../render/stream.js';
import { renderFork, renderReplay } from '../render/time-travel.js';
import { note, penFor, print, printJson, printText } from '../terminal.js';
import { exitStatusOf } from '../watching.js';

type Format = 'html' | 'md';

interface Options {
  format?: Format;
  out?: string;
}

const ENDINGS: Record<string, Format> = { '.html': 'html', '.htm': 'html', '.md': 'md', '.markdown': 'md' };

function formatOf({ format, out, json }: Options & CommonOptions): Format {
  if (out === '-' && json)
    throw new InputError('--json and "--out -" both need standard output. Name a file with --out, or drop --json.');
  if (out === undefined || out === '-') return format ?? 'html';
  const named = ENDINGS[extname(out).toLowerCase()];
  if (format !== undefined && named !== undefined && format !== named)
    throw new InputError(`--format ${format} does not match the ending of ${quoted(out)}. Change one of them.`);
  const chosen = format ?? named;
  if (chosen !== undefined) return chosen;
  throw new InputError(`The name ${quoted(out)} gives no format. End it in .html or .md, or add --format.`);
}

async function report({ app, options, args: [runId = ''] }: Call<Options>): Promise<number> {
  const format = formatOf(options);
  const facts = await runFacts(app, runId);
  // Loaded here, so that no other command waits for the chart's libraries.
  const { composeReport } = await import('../../report/compose.js');
  const write =
    format === 'html'
      ? (await import('../../report/html.js')).toHtml
      : (await import('../../report/markdown.js')).toMarkdown;
  const text = write(composeReport(facts));
  if (options.out === '-') {
    process.stdout.write(text);
    return EXIT.done;
  }
  const path = resolve(options.out ?? `${runId}.${format}`);
  await writeFile(path, text).catch((error) => {
    throw new InputError(`The report cannot be written (${messageOf(error)}). Choose another file with --out.`);
  });
  print(options.json, { runId, format, path }, (pen) => pen(`Wrote ${path}`));
  return EXIT.done;
}

function addReportCommand(program: Command): void {
  program
    .command('report <id>')
    .description("write a run's charts, reasoning and orders as one page")
    .addOption(new Option('--format <format>', "default: by the file's ending, or html").choices(['html', 'md']))
    .option('--out <file>', 'default: ID.html or ID.md; - for standard output')
    .action(withApp(report));
}

async function fork({ app, args: [runId = ''], options }: Call<ForkRequest>): Promise<number> {
  const { from, set = [], model } = options;
  const result = await forkRun(app, runId, {
    from,
    set: model === undefined ? set : [`models.default=${model}`, ...set],
  });
  print(options.json, result, (pen) => renderFork(pen, result));
  return exitStatusOf(result);
}

async function replay({ app, args: [runId = ''], options }: Call<{ history: boolean }>): Promise<number> {
  const result = await replayRun(app, runId, options);
  print(options.json, result, (pen) => renderReplay(pen, result));
  return result.ok ? EXIT.done : EXIT.failed;
}

function addTimeTravelCommands(program: Command): void {
  program
    .command('fork <id>')
    .description('ask "what if?" of a run; never orders')
    .option('--from <node>', 'the first node to run again (default: the first that reads a change)')
    .option('--set <key=value...>', 'a setting, or a signal such as signals.quant_analyst.AAPL=-0.8')
    .action(withApp(fork));

  program
    .command('replay <id>')
    .description("recompute a run's decisions and check its history; sends nothing")
    .option('--no-history', "leave out Temporal's history, and so start no server")
    .action(withApp(replay));
}

async function watch({ app, options: { mode = [], json }, args }: Call<{ mode?: string[] }>): Promise<number> {
  const [runId = ''] = args;
  const modes = parseModes(mode);
  if (await isInventedRun(app, runId)) note(INVENTED, 'yellow');
  const textOf = streamWriter(penFor(process.stdout), modes);
  const view = await streamRun(app, runId, modes, (item) =>
    json ? printJson(item, 0) : process.stdout.write(textOf(item)),
  );
  if (!json) process.stdout.write(textOf(null));
  note(`Run ${runId} has ended: ${(view.outcome ?? view.status).replace('_', ' ')}.`);
  return exitStatusOf(view);
}

function addWatchCommand(program: Command): void {
  program
    .command('watch <id>')
    .description('follow a run from its start to its end')
    .option('--mode <modes>', 'updates (default), values, messages, custom, checkpoints, tasks or debug', commaList)
    .action(withApp(watch));
}

/** Events and checkpoints have no field for the label, so it goes beside them. */
async function labelIfInvented({ app, args: [runId = ''] }: Call): Promise<void> {
  if (await isInventedRun(app, runId)) note(INVENTED, 'yellow');
}

async function runs({ app, options }: Call<{ limit: number }>): Promise<number> {
  const lines = await listRuns(app, options.limit);
  print(options.json, lines, (pen) => renderRuns(pen, lines));
  return EXIT.done;
}

async function show(call: Call<{ step?: number; prompts?: boolean }>): Promise<number> {
  const { app, options } = call;
  const [runId = ''] = call.args;
  if (options.prompts) {
    const exchanges = await runExchanges(app, runId);
    await labelIfInvented(call);
    print(options.json, exchanges, (pen) => renderExchanges(pen, exchanges));
  } else if (options.step === undefined) {
    const view = await showRun(app, runId);
    const opinions = await runOpinions(app, runId);
    print(options.json, view, (pen) => renderRun(pen, view, true, opinions));
  } else {
    printJson(await checkpointAt(app, runId, options.step));
    await labelIfInvented(call);
  }
  return EXIT.done;
}

async function events(call: Call): Promise<number> {
  const found = await eventsOf(call.app, call.args[0] ?? '');
  await labelIfInvented(call);
  if (call.options.json) for (const event of found) printJson(event, 0);
  else printText((pen) => renderEvents(pen, found));
  return EXIT.done;
}

async function diff(call: Call): Promise<number> {
  const [runId = '', from, to] = call.args;
  const changes = await diffSteps(call.app, runId, Number(from), Number(to));
  await labelIfInvented(call);
  print(call.options.json, changes, (pen) => renderChanges(pen, changes));
  return EXIT.done;
}

export function addRunCommands(program: Command): void {
  const stepNumber = wholeNumber('The step', 0);

  program
    .command('runs')
    .description('list runs, the newest first')
    .option('--limit <n>', 'how many', wholeNumber('--limit'), 50)
    .action(withApp(runs));

  program
    .command('show <id>')
    .description('show what a run decided, and why')
    .option('--step <n>', 'print that checkpoint instead', stepNumber)
    .addOption(new Option('--prompts', "print each model call's prompt and reply instead").conflicts('step'))
    .action(withApp(show));

  addWatchCommand(program);
  addReportCommand(program);

  program
    .command('events <id>')
    .description("list a run's events; with --json, one envelope a line")
    .action(withApp(events));

  program
    .command('diff')
    .description('show what changed between two checkpoints of a run')
    .argument('<id>', 'the run')
    .argument('<from>', 'a step number', stepNumber)
    .argument('<to>', 'a step number', stepNumber)
    .action(withApp(diff));

  addTimeTravelCommands(program);

  program
    .command('graph')
    .description('print the pipeline as a Mermaid flowchart')
    .action(() => print(program.opts<CommonOptions>().json, { mermaid: PIPELINE_GRAPH }, () => PIPELINE_GRAPH));
}
