import type { NodeContext, RunContext } from '../../app/runs/context.js';
import { digestOf } from '../../domain/digest.js';
import { causeOf, oneLine } from '../../domain/plugins/plugin.js';
import type { RunError } from '../../domain/runs/state.js';
import type { ToolServerSpec } from '../../domain/team/outside-config.js';
import { compareText, plainLine, shorten } from '../../domain/text.js';
import type { ToolServer, ToolSpec } from '../../ports/models.js';
import type { OutsideTools } from '../analysts.js';
import { pinned } from '../calls/pinned.js';
import { untilStopped } from '../calls/run-roles.js';
import type { Item } from '../evidence.js';
import type { Tool } from '../tools.js';

/** Another trading day has closed since the run's, so whoever is asked now may know how it went. */
export const isLate = ({ ports, run, market: { calendar } }: RunContext): boolean =>
  ports.nowMs() >= calendar.closeMs(calendar.next(run.asOf));

export const hindsight = ({ run }: RunContext, name: string): RunError => ({
  code: 'not_point_in_time',
  message: `${name} was asked about a past day, ${run.asOf}, and may know what came after it.`,
});

const MOST_RESULT_CHARS = 2000;
const MOST_SCHEMA_CHARS = 4000;

type Reply<T> = { value: T; late: boolean } | { fault: string };

/** One node's use of the servers. */
interface Visit {
  context: NodeContext;
  signal: AbortSignal;
  open: Map<string, Promise<ToolServer>>;
  /** By message. */
  errors: Map<string, RunError>;
}

const report = ({ errors }: Visit, error: RunError): unknown => errors.set(error.message, error);
const reportFault = (visit: Visit, message: string): unknown => report(visit, { code: 'tool_failed', message });

/** Asks a server once. Its answer or its failure is kept with the run, so a server is not even started for a repeat. */
function askOnce<T>(
  { context, signal, open }: Visit,
  spec: ToolServerSpec,
  request: unknown,
  ask: (server: ToolServer, signal: AbortSignal) => Promise<T>,
): Promise<Reply<T>> {
  return pinned(context, `tool/${digestOf([spec, request])}`, async () => {
    const server = open.get(spec.name) ?? context.ports.outside.toolServer(spec, context.run.configPath);
    open.set(spec.name, server);
    const timeout = AbortSignal.timeout(Math.ceil(spec.timeoutSeconds * 1000));
    try {
      return { value: await ask(await server, AbortSignal.any([signal, timeout])), late: isLate(context) };
    } catch (error) {
      signal.throwIfAborted();
      return { fault: timeout.aborted ? `no answer within ${spec.timeoutSeconds} s` : causeOf(error) };
    }
  });
}

function toolOf(visit: Visit, spec: ToolServerSpec, listed: ToolSpec): Tool {
  // Providers take only such names.
  const name = `${spec.name}__${listed.name.replace(/[^\w-]/g, '_')}`.slice(0, 64);
  const run = async (input: unknown): Promise<Item[]> => {
    if (typeof input !== 'object' || input === null || Array.isArray(input)) return [`${name} was called wrongly.`];
    const reply = await askOnce(visit, spec, [listed.name, input], async (server, signal) =>
      shorten(plainLine(await server.call(listed.name, { ...input }, signal)), MOST_RESULT_CHARS),
    );
    if ('fault' in reply) {
      reportFault(visit, `The tool ${name} failed: ${reply.fault}.`);
      return [{ fact: `The outside tool ${name} failed:`, quote: reply.fault }];
    }
    if (reply.late) report(visit, hindsight(visit.context, spec.name));
    return [{ fact: `The outside tool ${name} answered:`, quote: reply.value }];
  };
  return { ...listed, name, run };
}

async function toolsOf(visit: Visit, spec: ToolServerSpec): Promise<Tool[]> {
  const reply = await askOnce(visit, spec, 'list', async (server, signal) =>
    (await server.list(signal))
      .filter(({ name, input }) => spec.allow.includes(name) && JSON.stringify(input).length <= MOST_SCHEMA_CHARS)
      .map((tool) => ({ ...tool, description: oneLine(tool.description) })),
  );
  if ('fault' in reply) {
    reportFault(visit, `The analysts went on without the tools of ${spec.name}: ${reply.fault}.`);
    return [];
  }
  return spec.allow.flatMap((allowed) => {
    const listed = reply.value.find(({ name }) => name === allowed);
    if (listed !== undefined) return [toolOf(visit, spec, listed)];
    reportFault(visit, `${spec.name} has no tool ${allowed}, or its schema is too large. Check outside.tools.`);
    return [];
  });
}

/** Lends `work` the allow-listed tools of the configured MCP servers, and adds what went wrong to its errors. */
export async function withOutsideTools<T extends { errors: RunError[] }>(
  context: NodeContext,
  work: (tools: OutsideTools) => Promise<T>,
): Promise<T> {
  const specs = context.run.config.outside?.tools ?? [];
  if (specs.length === 0 || context.state.scan.length === 0) return work(() => []);
  return untilStopped(context, context.signal, async (signal) => {
    const visit: Visit = { context, signal, open: new Map(), errors: new Map() };
    try {
      const offers = await Promise.all(specs.map(async (spec) => ({ ...spec, tools: await toolsOf(visit, spec) })));
      const result = await work((role) => offers.flatMap(({ roles, tools }) => (roles.includes(role) ? tools : [])));
      const errors = [...visit.errors.values()].sort((a, b) => compareText(a.message, b.message));
      return { ...result, errors: [...result.errors, ...errors] };
    } finally {
      await Promise.allSettled([...visit.open.values()].map(async (server) => (await server).close()));
    }
  });
}

/** For a run with no model, whose rules call no tool. */
export const unusedTools = ({ run }: NodeContext): { errors?: RunError[] } =>
  run.config.outside?.tools.length
    ? {
        errors: [{ code: 'tool_failed', message: 'outside.tools was not used: it needs a model. Set models.default.' }],
      }
    : {};
