import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { localServices } from '../../../src/platform/services/index.js';
import { resolveRedis, resolveTemporal } from '../../../src/platform/services/programs.js';
import { scratch } from '../../support/scratch.js';

/** Notes its arguments and installs an empty program; while a file named `broken` exists, it then fails. */
const MICROMAMBA = `#!/bin/sh
PATH=/usr/bin:/bin
here=$(dirname "$0")
echo "$@" >> "$here/calls"
while [ "$1" != -p ]; do shift; done
mkdir -p "$2/bin" && touch "$2/bin/temporal" && chmod +x "$2/bin/temporal"
if [ -e "$here/broken" ]; then echo 'connection lost' >&2; exit 1; fi
`;

function machine(programs: Record<string, string> = {}) {
  const bin = scratch(programs);
  for (const name of Object.keys(programs)) chmodSync(join(bin, name), 0o755);
  const env = { PATH: bin, BULLPEN_CACHE: scratch(), BULLPEN_SDK_DOWNLOAD: 'off' };
  return { bin, env, calls: () => readFileSync(join(bin, 'calls'), 'utf8').trim().split('\n') };
}

test('a program on PATH is used as it is, and Valkey serves as Redis', async () => {
  const { bin, env } = machine({ temporal: '', 'valkey-server': '', micromamba: MICROMAMBA });
  expect(await resolveTemporal(env)).toBe(join(bin, 'temporal'));
  expect(await resolveRedis(env)).toBe(join(bin, 'valkey-server'));
  expect(existsSync(join(bin, 'calls'))).toBe(false);
});

test('commands that start together install once, from conda-forge alone, and say so', async () => {
  const { env, calls } = machine({ micromamba: MICROMAMBA });
  const heard: string[] = [];
  const paths = await Promise.all([1, 2, 3].map(() => resolveTemporal(env, (message) => heard.push(message))));
  expect(new Set(paths)).toEqual(new Set([join(env.BULLPEN_CACHE, 'temporal/bin/temporal')]));
  expect(calls()).toEqual([expect.stringMatching(/--override-channels -c conda-forge -p \S+ temporalio-cli$/)]);
  expect(heard).toContainEqual(expect.stringContaining('Installing Temporal from conda-forge'));
  expect(await resolveTemporal({ ...env, PATH: '' })).toBe(paths[0]);
});

test('an install that is cut short is reported, never used, and done again', async () => {
  const { bin, env, calls } = machine({ micromamba: MICROMAMBA, broken: '' });
  await expect(resolveTemporal(env)).rejects.toThrow('from conda-forge failed (connection lost)');
  rmSync(join(bin, 'broken'));
  expect(existsSync(await resolveTemporal(env))).toBe(true);
  expect(calls()).toHaveLength(2);
});

test('a missing Temporal is an error that gives the install command', async () => {
  const services = localServices(scratch(), machine().env);
  await expect(services.acquire({ role: 'client', workerOptions: {} })).rejects.toThrow(
    /^Temporal is not on PATH\. Install it with ".+", or set TEMPORAL_ADDRESS/,
  );
  expect(await services.locate()).toMatchObject([
    { name: 'temporal', ok: false },
    { name: 'redis', ok: false, detail: expect.stringContaining('install redis') },
  ]);
});

test('locate, status and stop install and create nothing', async () => {
  const { env } = machine({ micromamba: MICROMAMBA });
  const services = localServices(join(env.BULLPEN_CACHE, 'home'), env);
  expect(await services.locate()).toMatchObject([
    { ok: true, detail: expect.stringContaining('conda-forge') },
    { ok: true },
  ]);
  expect(await services.status()).toBeNull();
  expect(await services.stop()).toBe(false);
  expect(readdirSync(env.BULLPEN_CACHE)).toEqual([]);
});
