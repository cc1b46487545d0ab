// What users build on, as one fact a line: a removal or a change loses a line, and an addition only adds some.
import { existsSync, readFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { AppContext } from '../../src/app/context.js';
import { createProgram } from '../../src/cli/program.js';
import * as contract from '../../src/domain/runs/workflow-contract.js';
import * as library from '../../src/index.js';
import { withOpenApi } from '../../src/server/openapi.js';
import { routesFor } from '../../src/server/routes.js';
import { jsonSchemas } from '../../src/server/schemas.js';
import * as workflows from '../../src/workflows/index.js';

const packageText = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

/** Each line of a declaration file, after the names of the declarations that it is in. */
function declared(path: string) {
  const within: string[] = [];
  const lines = packageText(path)
    .replace(/\/\*\*.*?\*\//gs, '')
    .split('\n');
  return lines.flatMap((line) => {
    const text = line.trim().replace(/^export (declare )?|;$/g, '');
    if (!/\w/.test(text) || text.startsWith('import ')) return [];
    const names = /^type \{(.*)\}/.exec(text)?.[1].match(/\w+/g);
    if (names) return names.map((name) => `export type ${name}`);
    within.length = line.search(/\S/) / 4;
    const fact = [...within, text].join(' > ');
    within.push(/(\w+)\??(:| =| \{)/.exec(text)?.[1] ?? text);
    return fact;
  });
}

function exported() {
  const { exports, bin } = JSON.parse(packageText('package.json'));
  return [
    ...Object.keys(exports).map((path) => `entry ${path}`),
    ...Object.keys(bin).map((name) => `program ${name}`),
    ...Object.keys(library).map((name) => `export ${name}`),
    ...declared('dist/index.d.ts'),
    ...declared('dist/domain/plugins/api.d.ts'),
  ];
}

function commandLines(command: Command, name = command.name()): string[] {
  const terms = (term: string, { argChoices, defaultValue }: { argChoices?: string[]; defaultValue?: unknown }) => [
    `${name} ${term}${defaultValue === undefined ? '' : ` default ${JSON.stringify(defaultValue)}`}`,
    ...(argChoices ?? []).map((choice) => `${name} ${term} = ${choice}`),
  ];
  return [
    name,
    ...command.aliases().map((alias) => `${name} alias ${alias}`),
    ...command.registeredArguments.flatMap((one, index) => {
      const word = `${one.name()}${one.variadic ? '...' : ''}`;
      return terms(`#${index + 1} ${one.required ? `<${word}>` : `[${word}]`}`, one);
    }),
    ...command.options.flatMap((one) => terms(`${one.flags}${one.mandatory ? ' required' : ''}`, one)),
    ...command.commands.flatMap((one) => commandLines(one, `${name} ${one.name()}`)),
  ];
}

// biome-ignore lint/suspicious/noExplicitAny: JSON Schema and OpenAPI, walked as they come.
type Json = any;

const PUBLISHED: [string, Json][] = Object.entries(jsonSchemas()).map(([file, { $schema: _, ...schema }]: Json) => [
  file.replace('.schema.json', ''),
  schema,
]);
const NAMES = new Map(PUBLISHED.map(([name, schema]) => [JSON.stringify(schema), name]));

/** A `?` marks a key that may be absent. A published schema within another is only named. */
function schemaLines(path: string, schema: Json, isRoot = false): string[] {
  const published = NAMES.get(JSON.stringify(schema));
  if (published && !isRoot) return [`${path} <${published}>`];
  const { properties = {}, required = [], items, additionalProperties, propertyNames, anyOf, oneOf, ...rest } = schema;
  const { enum: choices = [], description: _, ...facts } = rest;
  const said = Object.entries(facts)
    .filter(([, value]) => Math.abs(value as number) !== Number.MAX_SAFE_INTEGER)
    .map(([key, value]) => (key === 'type' ? value : `${key}=${JSON.stringify(value)}`));
  const inner = Object.entries({ '[]': items, '.*': additionalProperties, '.(key)': propertyNames });
  return [
    ...(said.length > 0 || !(anyOf ?? oneOf) ? [`${path} ${said.join(' ') || 'any'}`] : []),
    ...choices.map((choice: unknown) => `${path} = ${choice}`),
    ...(anyOf ?? oneOf ?? []).flatMap((branch: Json) => schemaLines(path, branch)),
    ...inner.flatMap(([step, one]) => (one ? schemaLines(path + step, one) : [])),
    ...Object.entries(properties).flatMap(([key, one]) =>
      schemaLines(`${path}.${key}${required.includes(key) ? '' : '?'}`, one),
    ),
  ];
}

const contentLines = (at: string, content: Json = {}) =>
  Object.entries<Json>(content).flatMap(([type, { schema }]) => (schema ? schemaLines(at, schema) : `${at} ${type}`));

async function openApi() {
  const app = { ports: { build: 'any' } } as AppContext;
  const reply = (await withOpenApi(routesFor(app))[0].handle({ app } as never)) as Response;
  const { openapi, paths, components }: Json = await reply.json();
  const operations = Object.entries<Json>(paths).flatMap(([path, methods]) =>
    Object.entries<Json>(methods).flatMap(([method, { operationId, security, parameters, requestBody, responses }]) => {
      const at = `${method.toUpperCase()} ${path}`;
      return [
        `${at} id=${operationId} role=${security[0]?.token ?? 'anyone'}`,
        ...parameters.flatMap((one: Json) =>
          schemaLines(`${at} ${one.in}.${one.name}${one.required ? '' : '?'}`, one.schema),
        ),
        ...contentLines(`${at} body${requestBody?.required ? '' : '?'}`, requestBody?.content),
        ...contentLines(`${at} reply`, responses[200].content),
      ];
    }),
  );
  return [`openapi ${openapi}`, ...operations, ...schemaLines('error', components.schemas.Error)];
}

const publishedLines = (isWanted: (name: string) => boolean) =>
  PUBLISHED.flatMap(([name, schema]) => (isWanted(name) ? schemaLines(name, schema, true) : []));

/** A checkpoint's `working` state is validated, but only the keys that the docs name are promised. */
const isPromised = (line: string) =>
  !line.startsWith('checkpoint.working.') || /^checkpoint\.working\.approval(\.digest)? /.test(line);

const SURFACES: Record<string, () => string[] | Promise<string[]>> = {
  library: exported,
  commands: () => commandLines(createProgram()),
  config: () => publishedLines((name) => name === 'config').map((line) => line.replace(/^config\.|\?(?=[.[ ])/g, '')),
  schemas: () => publishedLines((name) => name !== 'config').filter(isPromised),
  temporal: () => [
    ...Object.keys(workflows).map((name) => `workflow ${name}`),
    ...Object.entries(contract).flatMap(([name, value]) =>
      typeof value === 'function' ? [] : [value].flat().map((one) => `${name} ${one}`),
    ),
  ],
  openapi: openApi,
};

export const SURFACE_NAMES = Object.keys(SURFACES);

export async function compare(name: string) {
  const path = `test/fixtures/pins/${name}.txt`;
  const file = new URL(`../../${path}`, import.meta.url);
  const pinned = new Set(existsSync(file) ? packageText(path).split('\n').filter(Boolean) : []);
  const now = new Set(await SURFACES[name]());
  const lost = [...pinned].filter((line) => !now.has(line));
  const added = [...now].filter((line) => !pinned.has(line));
  const cure = `Users rely on these lines of ${path}. Put them back; or, for a break that the next version announces, delete them there.`;
  return { file, lines: [...now].sort(), lost, added, cure };
}
