// Makes a clone ready to run. Standard output is left to the command that follows, which may be printing JSON.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const LOCK = 'package-lock.json';
const INSTALLED = 'node_modules/.package-lock.json';
const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

function fail(message) {
  console.error(message);
  process.exit(1);
}

function checkNode() {
  const needed = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(needed, 'en', { numeric: true }) < 0) {
    fail(`Bullpen needs Node.js ${needed} or later, and this is ${process.versions.node}. See https://nodejs.org.`);
  }
}

function needsInstall() {
  if (!existsSync(INSTALLED) || !existsSync('node_modules/typescript')) return true;
  if (statSync(INSTALLED).mtimeMs >= statSync(LOCK).mtimeMs) return false;
  // A checkout touches the lock file without always changing it.
  const installed = readJson(INSTALLED).packages;
  return Object.entries(readJson(LOCK).packages).some(([path, { version, optional }]) =>
    installed[path] ? installed[path].version !== version : path !== '' && !optional,
  );
}

checkNode();
if (needsInstall()) {
  console.error('Installing dependencies.');
  // Under `npm pack --dry-run` or `npm install --global`, this npm would inherit those flags.
  const { status } = spawnSync('npm ci --include=dev --no-dry-run --no-global --no-audit --no-fund --loglevel=error', {
    shell: true,
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) fail('"npm ci" failed. Fix what it reports above, then try again.');
}
await import('./build.js');
