import { type Message, type SendMessageRequest, Task } from '@a2a-js/sdk';
import {
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from '@a2a-js/sdk/server';
import type { AppContext } from '../app/context.js';
import { cancelRun } from '../app/runs/answer.js';
import { followRun } from '../app/runs/follow.js';
import { type Analysis, analysisOf, dispatchRun, startAnalysis } from '../app/runs/start-command.js';
import type { Caller } from '../domain/access.js';
import { digestOf } from '../domain/digest.js';
import { InputError } from '../domain/errors.js';
import { isFinal } from '../domain/runs/checkpoint.js';
import { signed } from '../domain/strategies/analysis/signal.js';
import { type Question, questionSchema } from '../domain/team/outside-task.js';

const HOW =
  'Send a data part such as {"symbols": ["AAPL"], "asOf": "2025-05-15"}, or text with the symbols in capitals.';
const DATE = /\b\d{4}-\d\d-\d\d\b/;
/** A word in capitals, or a Korean code. `I` and `A` are words unless they have a `$`. */
const SYMBOL = /^(\$[A-Za-z][A-Za-z.-]{0,9}|(?![IA]$)[A-Z][A-Z.-]{0,9}|\d[\dA-Z]{5}(\.K[SQ])?)$/;

function questionInText(text: string): Question {
  const words = text.split(/[\s,;:!?()"']+/).map((word) => word.replace(/\.+$/, ''));
  const symbols = words.filter((word) => SYMBOL.test(word)).map((word) => word.replace('$', ''));
  return { symbols, asOf: DATE.exec(text)?.[0] };
}

function questionIn({ parts }: Message): Question {
  const data = parts.find(({ content }) => content?.$case === 'data')?.content?.value;
  const text = parts.map(({ content }) => (content?.$case === 'text' ? content.value : '')).join(' ');
  const question = questionSchema.safeParse(data ?? questionInText(text));
  if (question.success) return question.data;
  throw new InputError(`The message must name from 1 to 200 symbols. ${HOW}`);
}

function summaryOf({ asOf, invented, views }: Analysis): string {
  const lines = views.map(({ symbol, signal, confidence, abstained, reason }) =>
    abstained ? `${symbol}: no view. ${reason}` : `${symbol}: ${signed(signal)}, confidence ${confidence.toFixed(2)}.`,
  );
  return [`As of ${asOf}${invented ? ', on the invented sample market' : ''}:`, ...lines].join('\n');
}

const ENDINGS: Partial<Record<Analysis['status'], string>> = {
  succeeded: 'TASK_STATE_COMPLETED',
  failed: 'TASK_STATE_FAILED',
  cancelled: 'TASK_STATE_CANCELED',
};

async function taskOf(app: AppContext, id: string): Promise<Task> {
  const analysis = await analysisOf(app, id);
  const { status, outcome, asOf, market, invented, views } = analysis;
  const parts = [
    { data: { asOf, market, invented, views }, mediaType: 'application/json' },
    { text: summaryOf(analysis) },
  ];
  const why = { messageId: `${id}-end`, role: 'ROLE_AGENT', parts: [{ text: `Run ${id}: ${outcome ?? status}.` }] };
  return Task.fromJSON({
    id,
    contextId: id,
    status: { state: ENDINGS[status] ?? 'TASK_STATE_WORKING', message: isFinal(status) ? why : undefined },
    artifacts: status === 'succeeded' ? [{ artifactId: 'analysis', name: 'analysis', parts }] : [],
  });
}

/** A task's id begins with this, so that a caller can reach no run but those that it asked for. */
const prefixOf = ({ name }: Caller): string => `a2a-${digestOf(name, 8)}-`;

async function ownRunId(app: AppContext, caller: Caller, id: string): Promise<string> {
  const stored = id.startsWith(prefixOf(caller)) ? await app.ports.store.runs.load(id) : null;
  if (stored?.run.kind === 'analyze') return id;
  throw new TaskNotFoundError('This token has no task of that id.');
}

async function send(app: AppContext, caller: Caller, { message, configuration }: SendMessageRequest): Promise<Task> {
  if (!message?.messageId) throw new RequestMalformedError('The message has no messageId.');
  if (message.taskId) throw new UnsupportedOperationError('A task takes no more messages. Send one with no taskId.');
  const id = prefixOf(caller) + digestOf(message.messageId);
  try {
    await startAnalysis(app, questionIn(message), id);
  } catch (error) {
    throw error instanceof InputError ? new RequestMalformedError(error.message) : error;
  }
  await (configuration?.returnImmediately ? dispatchRun(app, id) : followRun(app, id, {}));
  return taskOf(app, id);
}

function unsupported(): never {
  throw new UnsupportedOperationError('Only SendMessage, GetTask and CancelTask are served.');
}

function noPush(): never {
  throw new PushNotificationNotSupportedError();
}

/** The store of runs is the store of tasks, so a task outlives the server. */
const handlerFor = (app: AppContext, caller: Caller): A2ARequestHandler => ({
  sendMessage: (request) => send(app, caller, request),
  getTask: async ({ id }) => taskOf(app, await ownRunId(app, caller, id)),
  async cancelTask({ id }): Promise<Task> {
    const { view } = await cancelRun(app, await ownRunId(app, caller, id), caller.name);
    if (view.status !== 'cancelled') throw new TaskNotCancelableError('The task has ended already.');
    return taskOf(app, id);
  },
  getAgentCard: unsupported,
  getAuthenticatedExtendedAgentCard: unsupported,
  sendMessageStream: unsupported,
  resubscribe: unsupported,
  listTasks: unsupported,
  createTaskPushNotificationConfig: noPush,
  getTaskPushNotificationConfig: noPush,
  listTaskPushNotificationConfigs: noPush,
  deleteTaskPushNotificationConfig: noPush,
});

/** The SDK's handler throws on a body of `null`, where it answers any other fault. */
export const answerRpc = (app: AppContext, caller: Caller, body: string): Promise<object> =>
  new JsonRpcTransportHandler(handlerFor(app, caller)).handle(
    body.trim() === 'null' ? {} : body,
    new ServerCallContext(),
  );
