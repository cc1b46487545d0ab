import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { addToken, listTokens, revokeToken, signIn } from '../../src/app/operations/tokens.js';
import { ROLES, type Role } from '../../src/domain/access.js';
import { withOpenApi } from '../../src/server/openapi.js';
import { route } from '../../src/server/route.js';
import { routesFor } from '../../src/server/routes.js';
import { testApi } from '../support/api.js';

const bearing = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });
const probe = { method: 'get', path: '/probe', role: 'viewer', summary: 'A probe', reply: 'text/plain' } as const;

test('every route refuses a missing token, a wrong one and a role too low, and changes nothing', async () => {
  const { app, json } = await testApi();
  const guarded = withOpenApi(routesFor(app)).filter(({ role }) => role !== 'anyone');
  expect(guarded.map(({ path }) => path)).toEqual(expect.arrayContaining(['/metrics', '/mcp', '/api/openapi.json']));
  for (const { method, path, role } of guarded) {
    const at = path.replace(/:\w+/g, '1');
    const lower = ROLES.slice(0, ROLES.indexOf(role as Role));
    const sendings = [{ as: null }, bearing('bp_wrong'), ...lower.map((as) => ({ as }))];
    const replies = await Promise.all(sendings.map((sending) => json(method, at, sending)));
    expect(
      replies.map(({ http, error }) => `${http} ${error?.code}`),
      `${method} ${path}`,
    ).toEqual(['401 unauthorized', '401 unauthorized', ...lower.map(() => '403 forbidden')]);
  }
  expect(await app.ports.store.events.lastSeq()).toBe(0);
});

test('only files and probes are open, a viewer changes nothing, and only an approver lets money move', async () => {
  const routes = routesFor((await testApi()).app);
  const pathsOf = (role: string) => routes.filter((one) => one.role === role).map(({ path }) => path);
  expect(pathsOf('anyone').filter((path) => !/^\/(console\/.+)?$/.test(path))).toEqual(['/healthz', '/readyz']);
  // Each MCP tool has a role of its own.
  expect(routes.filter(({ role, method }) => role === 'viewer' && method !== 'get')).toMatchObject([{ path: '/mcp' }]);
  expect(pathsOf('approver')).toEqual([
    '/api/approvals/:id/approve',
    '/api/approvals/:id/reject',
    '/api/resume',
    '/api/strategies/canary',
    '/api/strategies/promote',
    '/api/strategies/rollback',
  ]);
});

test('a token is stored only as a hash, and stops working when it is revoked', async () => {
  const { app, get } = await testApi();
  const { token } = await addToken(app, '<b>Dana</b>', 'operator');
  expect(await get('/api/me', bearing(token))).toEqual({ name: '<b>Dana</b>', role: 'operator' });
  await expect(addToken(app, '<b>Dana</b>', 'approver')).rejects.toThrow('Revoke it first');
  const stored = readdirSync(app.home).map((name) => readFileSync(join(app.home, name), 'latin1'));
  expect(stored.join()).toContain('<b>Dana</b>');
  expect(stored.join() + JSON.stringify(await listTokens(app))).not.toContain(token);
  await revokeToken(app, '<b>Dana</b>');
  expect((await get('/api/me', bearing(token))).http).toBe(401);
});

test('a sign-in token replaces the one before it, and no other of that name', async () => {
  const { app, get } = await testApi();
  const tokens = [await signIn(app, 'viewer'), await signIn(app, 'viewer')];
  expect(await Promise.all(tokens.map(async (token) => (await get('/api/me', bearing(token))).http))).toEqual([
    401, 200,
  ]);
  expect((await get('/api/me', { as: 'viewer' })).role).toBe('viewer');
});

test('an open stream ends once its token is revoked', async () => {
  const { readable, writable } = new TextEncoderStream();
  const handle = () => new Response(readable, { headers: { 'content-type': 'text/event-stream' } });
  const { app, send } = await testApi({ routes: () => [route({ ...probe, handle })] });
  const writer = writable.getWriter();
  void writer.write('before\n');
  const response = await send('get', '/probe', { as: 'viewer' });
  await revokeToken(app, 'viewer');
  app.ports.nowMs = () => Date.now() + 1000;
  writer.write('after\n').catch(() => {});
  expect(await response.text()).toBe('before\n');
});

test("another host's name and another site's page are refused, even with a token", async () => {
  const { hono, tokens } = await testApi({ server: { allowedHosts: ['desk.test'] } });
  const code = async (site: string, origin?: string) => {
    const headers = { ...bearing(tokens.approver).headers, ...(origin && { origin }) };
    // Handed straight to the app: no name is looked up.
    return JSON.parse(await (await hono.request(`${site}/api/me`, { headers })).text()).error?.code ?? 'ok';
  };
  for (const site of ['http://localhost:1', 'http://[::1]:1', 'http://desk.test'])
    expect(await code(site, site)).toBe('ok');
  expect(await code('http://desk.test', 'https://desk.test')).toBe('ok');
  expect(await code('http://other.test')).toBe('bad_host');
  for (const origin of ['http://other.test', 'http://localhost:2', 'null'])
    expect(await code('http://localhost:1', origin)).toBe('bad_origin');
});

test('a token over its rate waits, but can still trip the kill switch, and holds up no other', async () => {
  const { app, send, get, post } = await testApi({ server: { requestsPerMinute: 2 } });
  let nowMs = Date.now();
  app.ports.nowMs = () => nowMs;
  const as = 'operator';
  for (const _ of [1, 2]) expect((await get('/api/me', { as })).http).toBe(200);
  const over = await send('get', '/api/me', { as });
  expect([over.status, over.headers.get('retry-after')]).toEqual([429, '60']);
  expect(await post('/api/kill', undefined, { as })).toMatchObject({ killed: true, by: 'operator' });
  expect((await get('/api/me', { as: 'viewer' })).http).toBe(200);
  nowMs += 60_000;
  expect((await get('/api/me', { as })).http).toBe(200);
});

test('a body that is too large is refused, whether or not it states its length', async () => {
  const { url, post, tokens } = await testApi();
  const note = (length: number) => JSON.stringify({ text: 'x'.repeat(length) });
  const streamed = (length: number) => {
    const body = new Blob([note(length)]).stream();
    return fetch(`${url}/api/memory`, { method: 'POST', body, duplex: 'half', ...bearing(tokens.operator) });
  };
  expect((await streamed(10)).status).toBe(200);
  expect((await streamed(70_000)).status).toBe(413);
  expect((await post('/api/memory', note(70_000))).http).toBe(413);
});

test('a failure tells no secret and no stack, and every reply has the security headers', async () => {
  const handle = () => Promise.reject(new Error('key sk-123'));
  const { send } = await testApi({ routes: () => [route({ ...probe, handle })] });
  const replies = [await send('get', '/probe'), await send('get', '/none'), await send('get', '/probe', { as: null })];
  expect(replies.map(({ status }) => status)).toEqual([500, 404, 401]);
  for (const reply of replies) {
    expect(reply.headers.get('content-security-policy')).toContain("default-src 'none'");
    expect(reply.headers.get('x-content-type-options')).toBe('nosniff');
    expect(await reply.json()).toEqual({
      error: { code: expect.any(String), message: expect.not.stringMatching(/sk-123|\n/) },
    });
  }
});

test('the OpenAPI document has every guarded route, with its role, its path parameters and valid schemas', async () => {
  const { app, get } = await testApi();
  const { openapi, paths } = await get('/api/openapi.json');
  expect(openapi).toBe('3.1.0');
  // A schema's own references would point into the document instead.
  expect(JSON.stringify(paths)).not.toContain('$defs');
  const ajv = new Ajv2020();
  for (const { method, path, role } of routesFor(app).filter((one) => one.role !== 'anyone')) {
    const { security, parameters, responses, requestBody } = paths[path.replace(/:(\w+)/g, '{$1}')][method];
    expect(security).toEqual([{ token: [role] }]);
    const named = parameters.flatMap((one: { in: string; name: string }) => (one.in === 'path' ? `:${one.name}` : []));
    expect(named, path).toEqual(path.match(/:\w+/g) ?? []);
    for (const part of [responses[200], requestBody])
      expect(ajv.validateSchema(part?.content['application/json']?.schema ?? {}), path).toBe(true);
  }
});
