// What `npm pack` would ship. `npm run check-package` installs it and runs it.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/platform/services/layout.js';

const root = packageFile('.');
const listing = execFileSync('npm', ['pack', '--dry-run', '--json', '--ignore-scripts', '--offline'], { cwd: root });
const files: string[] = JSON.parse(listing.toString())[0].files.map(({ path }: { path: string }) => path);
const textOf = (path: string) => readFileSync(packageFile(path), 'utf8');

test('the package holds the built program, its types, its schemas and its docs, and nothing else', () => {
  const needed = [
    ...['package.json', 'README.md', 'LICENSE', 'temporal-dev.yml', 'bin/bullpen.js'],
    ...['.build.json', 'index.d.ts', 'domain/plugins/api.d.ts', 'program/LICENSES.txt'].map((name) => `dist/${name}`),
    ...['program/main.js', 'worker.js', 'server/main.js', 'workflow-bundle.js'].map((name) => `dist/${name}`),
    ...['index.html', 'style.css', 'icon.svg', 'main.js'].map((name) => `dist/console/${name}`),
  ];
  expect(files).toEqual(expect.arrayContaining(needed));
  const others = files.filter((path) => !needed.includes(path));
  expect(
    others.filter((path) => !/^(dist\/(?!cli\/).*\.js|docs\/.*\.(md|png)|schemas\/.*\.schema\.json)$/.test(path)),
  ).toEqual([]);
  expect(files.filter((path) => /\b(tests?|fakes?|fixtures?)\b/.test(path))).toEqual([]);
});

test('all that it imports is shipped or is a dependency', () => {
  const { dependencies } = JSON.parse(textOf('package.json'));
  const modules = files.filter((path) => /^(bin|dist)\/(?!console\/|workflow-bundle).*\.(js|ts)$/.test(path));
  const imports = modules.flatMap((path) =>
    [
      ...textOf(path).matchAll(
        /(?:^(?:import|export|\}) [^'"\n]*?(?<=from |import )|await import\()['"]([^'"]+)['"]/gm,
      ),
    ].map(([, name]) => ({ path, name })),
  );
  const isThere = ({ path, name }: (typeof imports)[number]) =>
    name.startsWith('.')
      ? files.includes(join(dirname(path), name))
      : isBuiltin(name) || (/^(@[^/]+\/)?[^/]+/.exec(name)?.[0] ?? '') in dependencies;
  expect(imports).toContainEqual({ path: 'dist/worker.js', name: '@temporalio/worker' });
  expect(imports.filter((one) => !isThere(one))).toEqual([]);
});

test('no file names the folder where it was built, nor does the source map of the workflows', () => {
  const map = Buffer.from(textOf('dist/workflow-bundle.js').split('base64,').at(-1) ?? '', 'base64').toString();
  expect(JSON.parse(map).sources).toContain('dist/workflows/pipeline.js');
  const built = new RegExp(`${root}/(dist|src|node_modules)/`);
  expect([map, ...files.map(textOf)].flatMap((text) => built.exec(text) ?? [])).toEqual([]);
});
