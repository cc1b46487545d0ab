import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.js';
import { configSchema } from '../../src/domain/config.js';

const page = (name: string) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');
const MAPS = ['news.delayHours', 'news.credibility', 'models.roles', 'agents.prompts'];

const leaves = (value: unknown, path = ''): [string, unknown][] =>
  value !== null && typeof value === 'object' && !Array.isArray(value) && !MAPS.includes(path)
    ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, path ? `${path}.${key}` : key))
    : [[path, value]];

test('the docs list every config key with its default, and no other', () => {
  const text = ['configuration', 'agents'].map(page).join('\n');
  const rows = [...text.matchAll(/^\| ((?:`[\w.]+`,? +)+)\| `(null|true|false|[-\d"[{].*?)` /gm)];
  const listed = rows.flatMap(([, keys, value]) => keys.match(/[\w.]+/g).map((key) => [key, JSON.parse(value)]));
  expect(Object.fromEntries(listed)).toEqual(Object.fromEntries(leaves(configSchema.parse({}))));
});

test('the commands page names every command and option', () => {
  const program = createProgram();
  const names = [program, ...program.commands].flatMap((command) => [
    `\`${command.name()}`,
    ...command.options.map(({ long }) => String(long)),
  ]);
  expect(names.filter((name) => !page('commands').includes(name))).toEqual([]);
});

const ROOT = new URL('../../', import.meta.url);
const PAGES = ['README.md', ...readdirSync(new URL('docs', ROOT)).map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith('.md'),
);

function tokensOf(file: URL, types: string[]) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(file, 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** As GitHub spells them. */
const anchorsOf = (file: URL) =>
  tokensOf(file, ['heading']).map(
    ({ text }) =>
      `#${text
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-')}`,
  );

test.each(PAGES)('every relative link and anchor in %s leads somewhere', (path) => {
  const file = new URL(path, ROOT);
  const broken = tokensOf(file, ['link', 'image']).filter(({ href }) => {
    const target = new URL(href, file);
    if (target.protocol !== 'file:') return false;
    return !existsSync(target) || (target.hash !== '' && !anchorsOf(target).includes(target.hash));
  });
  expect(broken.map(({ href }) => href)).toEqual([]);
});

test('the README links to every page', () => {
  const linked = tokensOf(new URL('README.md', ROOT), ['link']).map(({ href }) => href);
  expect(PAGES.filter((path) => !linked.includes(path))).toEqual(['README.md']);
});

test('no page has a command that would fetch a package named bullpen from the registry', () => {
  const fetching = /npx bullpen|npm (i|install|exec)( -\S+)* bullpen/;
  expect(PAGES.filter((path) => fetching.test(readFileSync(new URL(path, ROOT), 'utf8')))).toEqual([]);
});
