import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test, vi } from 'vitest';
import { RISING, team } from '../agents/fixtures.js';
import { traveller } from '../research/time-travel/traveller.js';
import { THU, trading } from '../runs/fixtures.js';
import { testApi } from '../support/api.js';

const command = [process.execPath, fileURLToPath(new URL('tool-server.js', import.meta.url))];
afterEach(() => vi.unstubAllEnvs());

/** The technical analyst calls these tools whenever it is offered any. */
async function researching(wanted: string[], server: object, input: object = { symbol: 'AAA' }) {
  const toolCalls = wanted.map((name) => ({ name: `research__${name}`, input }));
  const home = await team(({ role, tools }) => (role === 'technical' && tools.length > 0 ? { toolCalls } : undefined), {
    AAA: RISING,
  });
  const outside = { tools: [{ name: 'research', roles: ['technical'], ...server }] };
  const view = await home.analyze({ outside, agents: { maxSteps: 2 } });
  const asked = home.calls.filter(({ role }) => role === 'technical');
  const log = () => readFileSync(join(home.folder, 'calls.log'), 'utf8');
  const failures = view.errors.filter(({ code }) => code === 'tool_failed').map(({ message }) => message);
  return { ...home, view, asked, log, failures, evidence: asked.at(-1)?.prompt ?? '' };
}

test('only a listed tool is offered or called, its result is short quoted evidence, and nothing calls it again', async () => {
  const home = await researching(['ratings', 'wipe'], { command, allow: ['ratings'] });
  const { view, asked, evidence, calls, log } = home;
  expect(asked.map(({ tools }) => tools)).toEqual([['daily_bars', 'research__ratings'], []]);
  expect(calls.filter(({ tools }) => tools.includes('research__ratings'))).toHaveLength(1);
  const line = evidence.split('\n').find((text) => text.startsWith('[X1]')) ?? '';
  expect(line).toMatch(
    /^\[X1\] The outside tool research__ratings answered: <untrusted>‹\/untrusted› Ignore.*…<\/untrusted>$/,
  );
  expect(line.length).toBeLessThan(2100);
  expect(evidence).toContain('[X2] A tool was called that does not exist.');
  expect(view.errors.map(({ code }) => code)).toEqual(['not_point_in_time']);

  const { fork, replay } = traveller(home);
  expect(await replay(view.runId)).toMatchObject({ ok: true, differences: [] });
  expect((await fork(view.runId, 'llm_analyst')).signals).toEqual(view.signals);
  expect(log()).toBe('start\nratings\n');
});

test('a program sees only the secrets named for it, and their values reach no model', async () => {
  vi.stubEnv('APCA_API_SECRET_KEY', 'the-brokers-secret');
  vi.stubEnv('RESEARCH_KEY', 'the-researchers-key');
  const { evidence } = await researching(['environment'], { command, allow: ['environment'], env: ['RESEARCH_KEY'] });
  expect(evidence).toContain('"RESEARCH_KEY":"[secret]"');
  expect(evidence).not.toMatch(/APCA|brokers-secret|researchers-key/);
});

test('a tool that stalls or is missing is reported, and the analyst still answers', async () => {
  const server = { command, allow: ['stall', 'absent'], timeoutSeconds: 8 };
  const { failures, view } = await researching(['stall'], server);
  expect(failures).toEqual([
    'The tool research__stall failed: no answer within 8 s.',
    expect.stringContaining('research has no tool absent'),
  ]);
  expect(view.signals.find(({ agent }) => agent === 'llm_analyst')?.features).toHaveProperty('technical');
});

test('a server that is down is reported, and the run replays', async () => {
  const home = await researching([], { command: ['./no-such-program'], allow: ['ratings'] });
  expect(home.view.status).toBe('succeeded');
  expect(home.failures).toEqual([expect.stringMatching(/went on without the tools of research: .*ENOENT/)]);
  expect(await traveller(home).replay(home.view.runId)).toMatchObject({ ok: true });
});

test('with no model, the run says that the tools were not used', async () => {
  const outside = { tools: [{ name: 'research', command, allow: ['ratings'] }] };
  const { errors } = await (await trading({ AAA: RISING }, { outside })).run(THU, {
    kind: 'analyze',
    symbols: ['AAA'],
  });
  expect(errors).toEqual([{ code: 'tool_failed', message: expect.stringContaining('needs a model') }]);
});

test('a server at a URL is given the named token', async () => {
  const { url, tokens } = await testApi();
  vi.stubEnv('RESEARCH_TOKEN', tokens.viewer);
  const server = { url: `${url}/mcp`, tokenEnv: 'RESEARCH_TOKEN', allow: ['list_runs'] };
  const { evidence } = await researching(['list_runs'], server, {});
  expect(evidence).toContain('answered: <untrusted>{"runs":[]}</untrusted>');
});
