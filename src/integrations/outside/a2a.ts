import { type Message, type Part, SendMessageRequest, type Task, TaskState } from '@a2a-js/sdk';
import { type Client, ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import type { RemoteAgent } from '../../domain/team/outside-config.js';
import type { Question } from '../../domain/team/outside-task.js';
import type { AgentLink, RemoteTask } from '../../ports/models.js';
import { discreetly, fetchFrom } from './access.js';

const valuesIn = (parts: Part[], kind: 'text' | 'data'): unknown[] =>
  parts.flatMap(({ content }) => (content?.$case === kind ? [content.value] : []));

function taskOf(reply: Message | Task): RemoteTask {
  if ('messageId' in reply) return { id: null, state: 'completed', note: '', data: valuesIn(reply.parts, 'data') };
  const { state = TaskState.TASK_STATE_UNSPECIFIED, message } = reply.status ?? {};
  const working = state === TaskState.TASK_STATE_SUBMITTED || state === TaskState.TASK_STATE_WORKING;
  return {
    id: reply.id,
    state: working ? 'working' : state === TaskState.TASK_STATE_COMPLETED ? 'completed' : 'failed',
    note: [TaskState[state], ...valuesIn(message?.parts ?? [], 'text')].join(': '),
    data: reply.artifacts.flatMap(({ parts }) => valuesIn(parts, 'data')),
  };
}

/** The text is for an agent that reads words, and the data for one that does not. */
function requestOf(messageId: string, question: Question): SendMessageRequest {
  const text =
    `Analyse ${question.symbols.join(', ')} as of ${question.asOf}. Answer with a data part ` +
    '{"views": [{"symbol", "signal" from -1 to 1, "confidence" from 0 to 1, "reason"}]}.';
  return SendMessageRequest.fromJSON({
    message: { messageId, role: 'ROLE_USER', parts: [{ text }, { data: question }] },
    configuration: { returnImmediately: true },
  });
}

export function agentLink({ url, tokenEnv }: RemoteAgent): AgentLink {
  let client: Client | undefined;
  const ask = <T>(signal: AbortSignal, work: (agent: Client) => Promise<T>): Promise<T> =>
    discreetly([tokenEnv], async () => {
      client ??= await new ClientFactory({
        transports: [new JsonRpcTransportFactory({ fetchImpl: fetchFrom(url, tokenEnv) })],
        cardResolver: new DefaultAgentCardResolver({ fetchImpl: fetchFrom(url, tokenEnv, signal) }),
      }).createFromUrl(url.replace(/\/*$/, '/'), '.well-known/agent-card.json');
      return work(client);
    });
  return {
    send: (messageId, question, signal) =>
      ask(signal, async (agent) => taskOf(await agent.sendMessage(requestOf(messageId, question), { signal }))),
    get: (id, signal) => ask(signal, async (agent) => taskOf(await agent.getTask({ tenant: '', id }, { signal }))),
    async cancel(id, signal): Promise<void> {
      await ask(signal, (agent) => agent.cancelTask({ tenant: '', id, metadata: undefined }, { signal }));
    },
  };
}
