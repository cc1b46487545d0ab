import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer, type IncomingHttpHeaders } from 'node:http2';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkedEnvironment } from '../../src/platform/services/index.js';
import { temporalSettings } from '../../src/platform/temporal/settings.js';
import { DAY, MARKET } from '../durability/rig.js';
import { testRig } from '../durability/test-rig.js';
import { workspace } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const KEY = 'key-that-stays-secret';

/** An authority, and one certificate of its making that serves both ends. */
function certificates() {
  const cwd = scratch({ ext: 'subjectAltName=DNS:temporal.test\nextendedKeyUsage=serverAuth,clientAuth\n' });
  const openssl = (line: string) => execFileSync('openssl', line.split(' '), { cwd, stdio: 'ignore' });
  openssl('req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=ca');
  openssl('req -newkey rsa:2048 -nodes -keyout end.key -out end.csr -subj /CN=temporal.test');
  openssl('x509 -req -in end.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile ext -out end.pem');
  return { ca: join(cwd, 'ca.pem'), cert: join(cwd, 'end.pem'), key: join(cwd, 'end.key') };
}

/** The dev server has no TLS, so this stands before it. It lets in only those with a certificate, and notes each call. */
async function gateway(address: string, files: ReturnType<typeof certificates>) {
  const calls: IncomingHttpHeaders[] = [];
  const upstream = connect(`http://${address}`).on('error', () => {});
  const pems = Object.fromEntries(Object.entries(files).map(([name, file]) => [name, readFileSync(file)]));
  const server = createSecureServer({ ...pems, requestCert: true }).on('stream', (stream, headers) => {
    calls.push(headers);
    const onward = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    stream.on('error', () => {}).on('close', () => onward.close(8));
    stream.on('wantTrailers', () => stream.sendTrailers(trailers)).pipe(onward);
    onward.on('trailers', (given) => {
      trailers = given;
    });
    onward.on('response', (reply) => {
      if (stream.closed) return;
      stream.respond(reply, 'grpc-status' in reply ? { endStream: true } : { waitForTrailers: true });
      if (!('grpc-status' in reply)) onward.pipe(stream);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    upstream.destroy();
  });
  return { calls, address: `127.0.0.1:${server.address().port}` };
}

test('a run goes through mutual TLS with an API key and a namespace, from a profile and variables', async () => {
  const [rig, files] = [await testRig(), certificates()];
  const namespace = 'desk.a1b2c';
  await rig.client.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  const { calls, address } = await gateway(rig.temporal.address, files);
  const profile = `[profile.cloud]\naddress = "${address}"\nnamespace = "${namespace}"\ntls.server_name = "temporal.test"`;
  const { json, home } = workspace(
    { ...MARKET, 'temporal.toml': profile },
    {
      TEMPORAL_CONFIG_FILE: 'temporal.toml',
      TEMPORAL_PROFILE: 'cloud',
      TEMPORAL_API_KEY: KEY,
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.ca,
      TEMPORAL_TLS_CLIENT_CERT_PATH: files.cert,
      TEMPORAL_TLS_CLIENT_KEY_PATH: files.key,
    },
  );
  expect(await json('run', '--data', 'market', '--as-of', DAY, '--id', 'far')).toMatchObject({ outcome: 'executed' });

  const methods = calls.map((headers) => headers[':path']?.split('/').at(-1));
  expect(methods).toEqual(expect.arrayContaining(['StartWorkflowExecution', 'RespondActivityTaskCompleted']));
  expect(new Set(calls.map(({ authorization }) => authorization))).toEqual(new Set([`Bearer ${KEY}`]));
  const described = rig.client.workflowService.describeWorkflowExecution({
    namespace,
    execution: { workflowId: 'far' },
  });
  await expect(described).resolves.toBeDefined();
  expect(readFileSync(join(home, 'logs/worker.log'), 'utf8')).not.toContain(KEY);
});

test('a default profile that nothing asks for, and an empty variable, are left alone', () => {
  const folder = scratch({ 'temporalio/temporal.toml': '[profile.default]\naddress = "elsewhere.invalid:7233"' });
  const env = { XDG_CONFIG_HOME: folder, TEMPORAL_API_KEY: '' };
  expect(temporalSettings(env)).toEqual({ connectionOptions: {} });
});

test.each([
  [{ TEMPORAL_API_KEY: KEY }, /no address\. Set TEMPORAL_ADDRESS/],
  [{ TEMPORAL_PROFILE: 'absent' }, /'absent' not found.*Check TEMPORAL_PROFILE/],
  [{ TEMPORAL_CONFIG_FILE: 'absent.toml' }, /absent\.toml, which does not exist/],
  [{ TEMPORAL_ADDRESS: '127.0.0.1:2', TEMPORAL_API_KEY: KEY, TEMPORAL_TLS: 'True' }, /expected true or false/],
  [{ TEMPORAL_TLS_CLIENT_CERT_PATH: 'absent.pem' }, /absent\.pem.*TEMPORAL_TLS_/],
  [{ BULLPEN_WORKER: 'none' }, /expected local or remote/],
  [{ BULLPEN_WORKER: 'remote', REDIS_URL: 'redis://127.0.0.1:2' }, /Set TEMPORAL_ADDRESS and DATABASE_URL/],
])('%j is refused with its cure', (env, message) => expect(checkedEnvironment(env)).rejects.toThrow(message));

test('a broken file of profiles is refused without being quoted', () => {
  const file = join(scratch({ 'temporal.toml': `[profile.default]\napi_key = ${KEY}` }), 'temporal.toml');
  const read = () => temporalSettings({ TEMPORAL_CONFIG_FILE: file });
  expect(read).toThrow(/cannot be read/);
  expect(read).not.toThrow(KEY);
});
