// Compiles src to dist and bundles the workflows, the command line and the console, skipping each step whose inputs
// are unchanged. --force skips none.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const WORKFLOWS = 'dist/workflows/index.js';
const BUNDLE = 'dist/workflow-bundle.js';
const WEB = join('src', 'web');
const CONSOLE = 'dist/console';
const PROGRAM = 'dist/program';
const STAMPS = 'dist/.build.json';
const SETTINGS = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'scripts/build.js',
  'scripts/bundle-program.js',
];

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());

function digest(files) {
  const hash = createHash('sha256');
  for (const file of [...SETTINGS, ...files].sort()) hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

/** Written whole or not at all, since a worker may be starting from it. */
function replaceFile(file, text) {
  const draft = `${file}.${process.pid}.draft`;
  writeFileSync(draft, text);
  renameSync(draft, file);
}

/** The module and all of ours that it imports. The lock file stands for the packages. */
function importedBy(file, found = new Set()) {
  if (found.has(file) || !existsSync(file)) return found;
  found.add(file);
  for (const [, path] of readFileSync(file, 'utf8').matchAll(/\b(?:from|import)\s*\(?['"](\.[^'"]+)['"]/g)) {
    importedBy(join(dirname(file), path), found);
  }
  return found;
}

function compile() {
  const { status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
  // Emptying dist first would pull it from under services that are running.
  for (const file of existsSync('dist') ? filesIn('dist') : []) {
    const source = file.replace(/^dist/, 'src').replace(/\.(js|d\.ts)$/, '.ts');
    const isOurs = [BUNDLE, CONSOLE, PROGRAM, STAMPS].some((own) => resolve(file).startsWith(resolve(own)));
    if (!isOurs && !existsSync(source)) rmSync(file, { force: true });
  }
  return status === 0;
}

/** The bundler names each module by its whole path, in the code and in the source map at its end. */
function withRelativePaths(code) {
  const relative = (text) => text.replaceAll(process.cwd() + sep, '');
  const at = code.lastIndexOf('base64,') + 'base64,'.length;
  const map = relative(Buffer.from(code.slice(at), 'base64').toString());
  return relative(code.slice(0, at)) + Buffer.from(map).toString('base64');
}

async function bundle() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  // The bundler reports its progress and its errors alike, so its output is shown only when it fails.
  const lines = [];
  const logger = new DefaultLogger('INFO', ({ message }) => lines.push(message));
  try {
    const { code } = await bundleWorkflowCode({ workflowsPath: resolve(WORKFLOWS), logger });
    replaceFile(BUNDLE, withRelativePaths(code));
  } catch (error) {
    console.error([...lines, error.message].join('\n'));
    process.exit(1);
  }
}

async function bundleConsole() {
  const { build } = await import('esbuild');
  await build({
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((name) => join(WEB, name)),
    outdir: CONSOLE,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
  }).catch(() => process.exit(1)); // esbuild has printed the errors.
}

const stamps = existsSync(STAMPS) && !process.argv.includes('--force') ? JSON.parse(readFileSync(STAMPS, 'utf8')) : {};
const sources = filesIn('src').filter((file) => !file.startsWith(WEB));
const sourceDigest = digest(sources);
const outputs = sources.filter((file) => /(?<!\.d)\.ts$/.test(file)).map((file) => `dist${file.slice(3, -2)}js`);

let compiled = stamps.sources === sourceDigest && [...outputs, `${PROGRAM}/main.js`].every(existsSync);
if (!compiled) {
  console.error('Building.');
  compiled = compile();
  const { bundleProgram } = await import('./bundle-program.js');
  await bundleProgram(PROGRAM).catch(() => process.exit(1)); // esbuild has printed the errors.
}

// tsc writes its output despite a type error, so the bundle follows it either way and the two always agree.
const workflowDigest = existsSync(WORKFLOWS) ? digest(importedBy(WORKFLOWS)) : null;
if (workflowDigest === null) rmSync(BUNDLE, { force: true });
else if (stamps.workflows !== workflowDigest || !existsSync(BUNDLE)) await bundle();

const webDigest = existsSync(WEB) ? digest(filesIn('src')) : null;
if (webDigest !== null && (stamps.web !== webDigest || !existsSync(CONSOLE))) await bundleConsole();

if (existsSync('dist')) {
  const built = { sources: compiled ? sourceDigest : null, workflows: workflowDigest, web: webDigest };
  replaceFile(STAMPS, JSON.stringify(built));
}
if (!compiled) process.exit(1);
