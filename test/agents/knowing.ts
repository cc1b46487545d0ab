import { join } from 'node:path';
import type { ToolCall } from '../../src/domain/team/call.js';
import { marketFiles, type Path } from '../support/market.js';
import { type PlainRun, runPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

/** A home whose stand-in model is keen on everything, and which shows every prompt that a run sent. */
export async function listeningHome(paths: Record<string, Path>, files: Record<string, string> = {}) {
  const ports = await testPorts();
  const folder = join(scratch({ ...marketFiles(paths), ...files }), 'market');
  const config = {
    data: { source: 'files', path: folder },
    models: { default: { provider: 'ollama', model: 'stand-in' } },
  };
  const model = { verdict: 'pass', tool: null as ToolCall | null, onCall: async (_role: string) => {} };
  let prompts: string[] = [];
  ports.models = {
    async complete(_spec, { prompt, tools }) {
      prompts.push(prompt);
      await model.onCall(/^Role: (\w+)/m.exec(prompt)?.[1] ?? '');
      const { tool, verdict } = model;
      const calls = tool && tools.some(({ name }) => name === tool.name) && !prompt.includes('[X1]') ? [tool] : [];
      const symbol = /^Symbol: (\w+)/m.exec(prompt)?.[1];
      const claims = [{ text: 'It is rising.', evidence: ['P1'] }];
      const answer = { symbol, claims, summary: 'Keen.', rating: 'buy', strength: 0.8, confidence: 0.8, verdict };
      return {
        reply: { text: JSON.stringify(answer), toolCalls: calls, finish: 'stop', inputTokens: 1, outputTokens: 1 },
      };
    },
  };
  let runs = 0;
  async function run(asOf: string, request: Partial<PlainRun> = {}) {
    prompts = [];
    const view = await runPlainly(ports, {
      asOf,
      runId: `r${++runs}`,
      kind: 'analyze',
      symbols: ['AAA'],
      ...request,
      config: { ...config, ...request.config },
    });
    return { ...view, shown: prompts.join('\n') };
  }
  return { ports, model, run };
}
