import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { addToken } from '../../src/app/operations/tokens.js';
import { isRunEnded, loadRun } from '../../src/app/runs/journal.js';
import { ROLES, type Role, serverSchema } from '../../src/domain/access.js';
import type { ApprovalSignal, Engine } from '../../src/ports/engine.js';
import { createApp, listen } from '../../src/server/app.js';
import type { Route } from '../../src/server/route.js';
import { openApp } from '../../src/wiring/app.js';
import { hostPlainly } from './ports.js';
import { scratch } from './scratch.js';

/** Hosts each run in this process: the real pipeline and nodes, with no Temporal and no breakpoints. */
function plainEngine({ ports }: AppContext) {
  const hosted = new Map<string, { answer(signal: ApprovalSignal): void }>();
  const engine: Partial<Engine> = {
    async start({ runId }) {
      const { run, steps } = await loadRun(ports, runId);
      if (hosted.has(runId) || steps.at(-1)?.key === 'end') return;
      const answered = new Promise<ApprovalSignal>((answer) => hosted.set(runId, { answer }));
      hostPlainly(ports, { runId, kind: run.kind as 'run', person: () => answered }).catch(
        (error) => isRunEnded(error) || ports.log.warn({ error }, 'The run failed'),
      );
    },
    answer: async (runId, signal) => hosted.get(runId)?.answer(signal),
    wake: async (runId) => hosted.has(runId),
    closedAs: async (runId) => ((await ports.store.runs.load(runId))?.steps.at(-1)?.key === 'end' ? 'completed' : null),
  };
  return engine as Engine;
}

interface Setup {
  /** The user's folder, such as `{ 'bullpen.yml': '...' }`. With no config, runs use the sample market. */
  files?: Record<string, string>;
  data?: string;
  server?: object;
  /** By default, all of the server's. */
  routes?: (app: AppContext) => Route[];
}

interface Sending {
  /** Whose token is sent, or null for none. Each token is named after its role. */
  as?: Role | null;
  body?: unknown;
  headers?: Record<string, string>;
}

/** The whole server in this process, on a fresh home and a loopback port, with a token for each role. */
export async function testApi({ files = {}, data, server = {}, routes }: Setup = {}) {
  const cwd = scratch(files);
  vi.stubEnv('BULLPEN_HOME', join(cwd, '.bullpen'));
  // Left open, a symbol that the sample lacks would be looked up at a vendor.
  const source = data === undefined && !('bullpen.yml' in files) ? 'sample' : undefined;
  const app = await openApp({ cwd, data, source }, () => {});
  vi.unstubAllEnvs();
  const endpoints = { temporal: 'in process', temporalUi: null, redis: null };
  const session = { engine: plainEngine(app), endpoints, lost: new Promise<void>(() => {}) };
  app.session = async () => session;
  const tokens = {} as Record<Role, string>;
  for (const role of ROLES) tokens[role] = (await addToken(app, role, role)).token;

  const hono = createApp(app, serverSchema.parse(server), routes?.(app));
  const { port, close } = await listen(hono, '127.0.0.1', 0);
  onTestFinished(async () => {
    await close();
    await app.close();
  });
  const url = `http://127.0.0.1:${port}`;

  const send = (method: string, path: string, { as = 'approver', body, headers }: Sending = {}) =>
    fetch(url + path, {
      method: method.toUpperCase(),
      headers: { 'content-type': 'application/json', ...(as && { authorization: `Bearer ${tokens[as]}` }), ...headers },
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
    });
  /** The reply's JSON. `http` is its status. */
  async function json(method: string, path: string, sending?: Sending) {
    const response = await send(method, path, sending);
    return Object.defineProperty(JSON.parse(await response.text()), 'http', { value: response.status });
  }
  const get = (path: string, sending?: Sending) => json('get', path, sending);
  const post = (path: string, body?: unknown, sending?: Sending) => json('post', path, { ...sending, body });
  return { app, cwd, hono, url, tokens, send, json, get, post };
}
