import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratch } from './support/scratch.js';

const inRepo = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** What each layer may import, besides itself. */
const ALLOWED: Record<string, string[]> = {
  domain: [],
  ports: ['domain'],
  report: ['domain'],
  workflows: ['domain'],
  app: ['domain', 'ports', 'report'],
  agents: ['domain', 'ports', 'app', 'report'],
  activities: ['domain', 'ports', 'app', 'agents'],
  research: ['domain', 'ports', 'app', 'agents', 'activities', 'workflows', 'report'],
  integrations: ['domain', 'ports', 'platform'],
  platform: ['domain', 'ports', 'integrations'],
  cli: ['domain', 'ports', 'app', 'agents', 'research', 'report', 'wiring', 'server'],
  server: ['domain', 'ports', 'app', 'agents', 'research', 'report', 'wiring'],
  web: ['domain', 'app', 'agents', 'research', 'report', 'server'],
};
const LAYERS = [...Object.keys(ALLOWED), 'wiring'];

test('the lint refuses every outward import, and no inward one', () => {
  const imports = Object.entries(ALLOWED).flatMap(([from, allowed]) =>
    LAYERS.filter((to) => to !== from).map((to) => ({
      file: `src/${from}/uses-${to}.ts`,
      path: `../${to}/thing.js`,
      refused: !allowed.includes(to),
    })),
  );
  for (const from of ['domain', 'report', 'workflows', 'web'])
    imports.push({ file: `src/${from}/io.ts`, path: 'node:fs', refused: true });

  const cwd = scratch({
    'biome.json': readFileSync(inRepo('biome.json')),
    '.gitignore': 'dist\n',
    ...Object.fromEntries(
      imports.map(({ file, path }) => [file, `import { a } from '${path}';\nexport const b = a;\n`]),
    ),
  });
  const args = ['lint', '--reporter=github', '--max-diagnostics=none', 'src'];
  const { stdout, status } = spawnSync(inRepo('node_modules/.bin/biome'), args, { cwd, encoding: 'utf8' });

  const refused = [...stdout.matchAll(/^::error title=\S*noRestrictedImports,file=\S*?(src\/[^,]+)/gm)];
  const expected = imports.filter((one) => one.refused).map(({ file }) => file);
  expect(refused.map(([, file]) => file).sort()).toEqual(expected.sort());
  expect(status).toBe(1);
});
