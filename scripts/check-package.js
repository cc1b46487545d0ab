// Installs the last commit as a user would, outside the checkout, and uses it. It needs the registry and some minutes.
//   npm run check-package [-- tarball git global compose]
// It checks the Node and the npm that come first on PATH.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'bullpen-package-'));
const clone = join(scratch, 'clone');
// Neither the developer's own servers nor the `npm run` around this script may reach what is installed.
const isInherited = ([name]) =>
  !/^(TEMPORAL_.*|REDIS_URL|DATABASE_URL|BULLPEN_(HOME|WORKER)|npm_config_.*prefix)$/.test(name);
const env = Object.fromEntries(Object.entries(process.env).filter(isInherited));

const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe', timeout: 900_000, maxBuffer: 1e8 });
const install = (cwd, ...args) => run(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...args);

function project(name) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  return folder;
}

/** From a clone with nothing installed or built. */
function tarball() {
  const packed = () => readdirSync(clone).find((name) => name.endsWith('.tgz'));
  if (!packed()) run(clone, 'npm', 'pack', '--prefer-offline');
  return join(clone, packed());
}

async function useProgram(cwd, program) {
  const bullpen = (...args) => JSON.parse(run(cwd, program, ...args, '--source', 'sample', '--json'));
  try {
    const [address, token] = bullpen('up', '--detach').console.split('#token=');
    const get = async (path) => {
      const reply = await fetch(new URL(path, address), { headers: { authorization: `Bearer ${token}` } });
      assert.equal(reply.status, 200, path);
      return reply.text();
    };
    const { runId, outcome } = bullpen('run', '--no-wait');
    assert.equal(outcome, 'executed');
    assert.equal(JSON.parse(await get(`/api/runs/${runId}`)).outcome, outcome);
    await get(/<script[^>]* src="([^"]+)"/.exec(await get('/'))[1]);
    bullpen('backtest', '--from', '2025-06-02', '--out', 'backtest.html');
    assert.match(readFileSync(join(cwd, 'backtest.html'), 'utf8'), /<svg/);
  } finally {
    bullpen('down');
  }
}

function useLibrary(cwd) {
  const source = [
    "import { type Analyst, defineAnalyst } from 'bullpen';",
    "const analyst: Analyst = defineAnalyst({ name: 'mine', analyze: ({ symbol }) => ({ signal: 0, confidence: 0, reason: symbol }) });",
    '// @ts-expect-error',
    'defineAnalyst({ name: 1 });',
    'console.log(analyst.name);',
  ];
  writeFileSync(join(cwd, 'mine.ts'), source.join('\n'));
  run(cwd, 'node', join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict', '--module', 'nodenext', 'mine.ts');
  assert.equal(run(cwd, 'node', 'mine.js'), 'mine\n');
}

async function inProject(name, spec) {
  const cwd = project(name);
  install(cwd, spec);
  useLibrary(cwd);
  await useProgram(cwd, join(cwd, 'node_modules/.bin/bullpen'));
}

const CHECKS = {
  tarball: () => inProject('tarball', tarball()),
  git: () => inProject('git', `git+${pathToFileURL(clone)}`),
  global() {
    const prefix = join(scratch, 'prefix');
    install(scratch, '--global', '--prefix', prefix, tarball());
    return useProgram(project('global'), join(prefix, 'bin/bullpen'));
  },
  compose() {
    const [program, ...words] = spawnSync('docker-compose', ['version']).error
      ? ['docker', 'compose']
      : ['docker-compose'];
    run(clone, program, ...words, '--file', 'temporal-dev.yml', 'config', '--quiet');
  },
};

try {
  run(scratch, 'git', 'clone', '--quiet', ROOT, clone);
  console.log(`Node ${run(scratch, 'node', '-v').trim()}, npm ${run(scratch, 'npm', '-v').trim()}`);
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CHECKS)) {
    try {
      assert.ok(Object.hasOwn(CHECKS, name), `No such check. Name one of ${Object.keys(CHECKS).join(', ')}.`);
      await CHECKS[name]();
      console.log(`ok ${name}`);
    } catch (error) {
      console.log(`FAILED ${name}: ${error.message}\n${error.stdout ?? ''}`);
      process.exitCode = 1;
    }
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
