// "npm run test:models" takes one analysis through the whole team on real Ollama and llama.cpp servers, on loopback.
// It installs them from conda-forge and downloads the model, once. "-- --data DIR --as-of DATE SYMBOL" chooses the bars.
import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { createWriteStream, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { runOpinions } from '../../src/agents/run-report.js';
import { claimPorts } from '../../src/platform/services/ports.js';
import { openPorts } from '../../src/wiring/ports.js';

const MODEL = process.env.BULLPEN_TEST_MODEL ?? 'HuggingFaceTB/SmolLM2-135M-Instruct';
const FILES = [
  'config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
  'model.safetensors',
];
const cache = join(process.env.BULLPEN_CACHE ?? join(homedir(), '.cache/bullpen'), 'test-models');
const weights = join(cache, MODEL);
const asked = process.argv.length > 2 ? process.argv.slice(2) : ['DEMO01', '--source', 'sample'];

/** Each has a folder of its own, since Ollama crashes on llama.cpp's libraries. */
function installed(name: string, program: string) {
  const file = join(cache, name, 'bin', program);
  const args = ['create', '-y', '-q', '--override-channels', '-c', 'conda-forge', '-p', join(cache, name), name];
  if (!existsSync(file)) execFileSync('micromamba', args, { stdio: 'inherit' });
  return file;
}

async function download(name: string) {
  const file = join(weights, name);
  if (existsSync(file)) return;
  const response = await fetch(`https://huggingface.co/${MODEL}/resolve/main/${name}`);
  if (!response.ok) throw new Error(`${MODEL}/${name} cannot be had: HTTP ${response.status}.`);
  await pipeline(response.body, createWriteStream(`${file}.part`));
  renameSync(`${file}.part`, file);
}

async function serving(program: string, args: string[], env: object, url: string, work: () => Promise<void>) {
  const child: ChildProcess = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: 'ignore',
  });
  try {
    while (!(await fetch(url).catch(() => null))?.ok) {
      if (child.exitCode !== null) throw new Error(`${program} ended with ${child.exitCode}.`);
      await sleep(200);
    }
    await work();
  } finally {
    child.kill();
  }
}

/** Fails unless every call got a reply. Whether a reply is any good is the model's affair. */
async function analyse(server: string, models: object, env: object) {
  const home = mkdtempSync(join(tmpdir(), 'bullpen-models-'));
  const config = join(home, 'bullpen.yml');
  writeFileSync(config, JSON.stringify({ models }));
  const startedMs = Date.now();
  const { stdout } = spawnSync(
    process.execPath,
    ['bin/bullpen.js', 'analyze', ...asked, '--config', config, '--json'],
    {
      env: { ...process.env, ...env, BULLPEN_HOME: home, BULLPEN_YAHOO_URL: 'http://127.0.0.1:2' },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  const { runId, outcome } = JSON.parse(stdout.toString());
  const ports = await openPorts(home, { info() {}, warn() {} });
  const { store } = ports;
  const calls = await store.modelCalls.ofRun(runId);
  const opinions = await runOpinions({ ports }, runId);
  await store.close();
  rmSync(home, { recursive: true });
  const failures = calls.flatMap(({ ending }) => ending?.failure?.message ?? []);
  const causes = opinions.flatMap(({ role, abstained, summary }) => (abstained ? [`${role}: ${summary}`] : []));
  console.log(
    `${server}: ${outcome} in ${Math.round((Date.now() - startedMs) / 1000)} s. Of ${calls.length} calls, ` +
      `${calls.length - failures.length} answered and ${failures.length} refused or failed. ` +
      `Of ${opinions.length} turns, ${causes.length} abstained.`,
  );
  for (const line of [...failures, ...causes]) console.log(`  ${line}`);
  if (outcome !== 'analysed' || calls.length === 0 || failures.length > 0) process.exitCode = 1;
}

mkdirSync(weights, { recursive: true });
await Promise.all(FILES.map(download));
writeFileSync(join(weights, 'Modelfile'), 'FROM .\n');

const { server: claim, ports } = await claimPorts(undefined);
const [ollamaHost, llamaUrl] = [`127.0.0.1:${ports.server}`, `http://127.0.0.1:${ports.redis}`];
const ollamaEnv = { HOME: cache, OLLAMA_HOST: ollamaHost, OLLAMA_NO_CLOUD: '1' };
const ollama = (...args: string[]) =>
  execFileSync(installed('ollama', 'ollama'), args, {
    cwd: weights,
    env: { ...process.env, ...ollamaEnv },
    stdio: 'pipe',
  });

let converted = '';
await serving(installed('ollama', 'ollama'), ['serve'], ollamaEnv, `http://${ollamaHost}`, async () => {
  ollama('create', 'small');
  // Ollama has made the file that llama.cpp needs.
  converted = /^FROM (.+)$/m.exec(ollama('show', 'small', '--modelfile').toString())[1];
  await analyse('Ollama', { default: { provider: 'ollama', model: 'small' } }, { OLLAMA_HOST: ollamaHost });
});
// On two cores conda-forge's build writes a few tokens a second, and so small a model often never ends its reply.
const quantised = join(weights, 'q8.gguf');
execFileSync(installed('llama.cpp', 'llama-quantize'), [converted, quantised, 'Q8_0'], { stdio: 'pipe' });
const llamaArgs = ['--model', quantised, '--host', '127.0.0.1', '--port', String(ports.redis)];
const slow = { default: { provider: 'openai-compatible', model: 'small', maxOutputTokens: 500 }, concurrency: 1 };
await serving(installed('llama.cpp', 'llama-server'), llamaArgs, {}, `${llamaUrl}/health`, () =>
  analyse('llama.cpp', slow, { OPENAI_BASE_URL: `${llamaUrl}/v1` }),
);
claim.close();
