import type { Config } from '../domain/config.js';
import type { ModelReply, ToolCall } from '../domain/team/call.js';
import type { Role } from '../domain/team/config.js';
import type { Evidence, Opinion } from '../domain/team/opinion.js';
import { type PromptOverrides, rolePrompt, systemPrompt } from '../domain/team/prompts.js';
import type { ModelRequest } from '../ports/models.js';
import { type AnswerForm, FORMS, type Reading, readAnswer } from './answers.js';
import { numbered, observation, type Subject } from './evidence.js';
import { type Grounded, ground } from './grounding.js';
import { runTools, type Tool } from './tools.js';

export interface Question<T> {
  role: Role;
  symbol: string;
  /** Tells apart the calls of one role on one symbol in one node. With them, it makes the call's key. */
  turn: string;
  request: ModelRequest;
  /** A fault passes the question on to the next model. */
  read(reply: ModelReply): Reading<T>;
}

/** What the roles need of their host. */
export interface Team {
  node: string;
  agents: Config['agents'];
  prompts: PromptOverrides;
  /** Resolves to an answer, or to why no model gave one. It rejects only when the run must stop. */
  ask<T>(question: Question<T>): Promise<{ value: T; model: string } | { cause: string }>;
  /** Shows the run as `awaiting_tool` while `work` goes on. */
  usingTool<T>(pending: { name: string; callId: string }, work: () => Promise<T>): Promise<T>;
}

export interface Task {
  role: Role;
  form: keyof typeof FORMS;
  subject: Subject;
  evidence: Evidence[];
  round?: number;
  tools?: Tool[];
}

export function requestFor<T>(team: Team, task: Omit<Task, 'form'>, form: AnswerForm<T>): ModelRequest {
  const { role, subject, evidence, tools = [] } = task;
  const toolHint = tools.length > 0 ? ['Call a tool only if it could change your answer.'] : [];
  return {
    system: systemPrompt(team.agents.language),
    prompt: [
      observation(subject, evidence),
      '',
      `Role: ${role}`,
      rolePrompt(role, team.prompts),
      ...toolHint,
      `Answer: ${form.inWords}`,
    ].join('\n'),
    answer: { name: form.name, schema: form.json },
    tools: tools.map(({ name, description, input }) => ({ name, description, input })),
  };
}

export const abstention = (
  team: Team,
  { role, subject, round = 0 }: Task,
  cause: string,
  failed: boolean,
): Opinion => ({
  role,
  symbol: subject.symbol,
  node: team.node,
  round,
  model: null,
  abstained: true,
  failed,
  summary: cause,
  view: null,
  verdict: null,
  claims: [],
  droppedClaims: 0,
  evidence: [],
});

/** Asks one role about one symbol. What a tool finds joins the evidence, and the last step offers no tools. */
export async function consult(team: Team, task: Task): Promise<Opinion> {
  const { role, subject, round = 0 } = task;
  const form = FORMS[task.form];
  let { evidence } = task;
  for (let step = 1; ; step++) {
    const tools = step < team.agents.maxSteps ? (task.tools ?? []) : [];
    const read = (reply: ModelReply): Reading<Grounded | ToolCall[]> => {
      if (reply.toolCalls.length > 0 && tools.length > 0) return { value: reply.toolCalls };
      const answer = readAnswer(reply, form.schema);
      if ('value' in answer) return ground(answer.value, subject, evidence);
      return reply.toolCalls.length > 0
        ? { fault: `it still asked for a tool at step ${step}, with none on offer` }
        : answer;
    };
    const request = requestFor(team, { ...task, evidence, tools }, form);
    const asked = await team.ask({ role, symbol: subject.symbol, turn: `${round}.${step}`, request, read });
    if ('cause' in asked) return abstention(team, task, asked.cause, true);
    const { value, model } = asked;
    if (!Array.isArray(value)) return { ...abstention(team, task, '', false), ...value, model, abstained: false };

    const name = tools.find((tool) => tool.name === value[0]?.name)?.name ?? 'unknown';
    const found = await team.usingTool({ name, callId: `${role}:${subject.symbol}:${step}` }, () =>
      runTools(tools, value),
    );
    evidence = [...evidence, ...numbered('X', found, evidence.length - task.evidence.length + 1)];
  }
}
