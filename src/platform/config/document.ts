import { distance } from 'fastest-levenshtein';
import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, parseDocument, type YAMLError } from 'yaml';
import * as z from 'zod';
import { configSchema } from '../../domain/config.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { plainLine, quoted } from '../../domain/text.js';

/** What the schema allows at one place in the file. It is derived, so a new setting needs no change here. */
export type Shape = z.core.JSONSchema.JSONSchema;

const CONFIG_SHAPE: Shape = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });

const shapesIn = (value: unknown): Shape[] =>
  [value].flat().filter((each): each is Shape => typeof each === 'object' && each !== null);

/** A shape with each of its alternatives. */
const formsOf = (shape: Shape): Shape[] => [shape, ...shapesIn(shape.anyOf ?? shape.oneOf).flatMap(formsOf)];

export const allows = (shape: Shape, ...types: string[]): boolean =>
  formsOf(shape).some((form) => [form.type].flat().some((each) => types.includes(String(each))));

export const keysOf = (shape: Shape): string[] => [
  ...new Set(
    formsOf(shape).flatMap((form) => [
      ...Object.keys(form.properties ?? {}),
      ...shapesIn(form.propertyNames).flatMap((names) => names.enum?.map(String) ?? []),
    ]),
  ),
];

/** The shape under a key or a list index. It allows nothing where the schema has no such place. */
function childOf(shape: Shape, key: PropertyKey): Shape {
  const under = (form: Shape): unknown =>
    typeof key === 'number' ? form.items : (form.properties?.[String(key)] ?? form.additionalProperties);
  return { anyOf: formsOf(shape).flatMap((form) => shapesIn(under(form))) };
}

const shapeAt = (path: readonly PropertyKey[]): Shape => path.reduce<Shape>(childOf, CONFIG_SHAPE);

/** Every setting and section, as a path of keys. */
const knownPaths = (shape: Shape = CONFIG_SHAPE): string[][] =>
  keysOf(shape).flatMap((key) => [[key], ...knownPaths(childOf(shape, key)).map((path) => [key, ...path])]);

function describeNumber(form: Shape): string {
  const bounds = Object.entries({
    above: form.exclusiveMinimum,
    'at least': form.minimum,
    below: form.exclusiveMaximum,
    'at most': form.maximum,
  }).filter(([, bound]) => typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER);
  const kind = form.type === 'integer' ? 'a whole number' : 'a number';
  const range = bounds.map((bound) => bound.join(' ')).join(' and ');
  const hint = form.exclusiveMinimum === 0 && Number(form.maximum) <= 1 ? ' (5% is 0.05)' : '';
  return range === '' ? kind : `${kind} that is ${range}${hint}`;
}

function describeForm(form: Shape): string[] {
  if (form.enum !== undefined) return form.enum.map(String);
  if (form.const !== undefined) return [String(form.const)];
  if (form.type === 'number' || form.type === 'integer') return [describeNumber(form)];
  if (form.type === 'array') return ['a list such as [A, B]'];
  if (form.type === 'object') return ['a section of "key: value" lines'];
  if (form.type === 'boolean') return ['true or false'];
  return form.type === 'string' ? ['text'] : [];
}

/** In words, for an error message. */
const describeShape = (shape: Shape): string => [...new Set(formsOf(shape).flatMap(describeForm))].join(' or ');

/** Not `100.000`, which may be meant as thousands. */
const PLAIN_NUMBER = /^(?![1-9]\d{0,2}\.\d{3}$)-?\d+(\.\d+)?$/;

/** Text copied from a page or a chat brings its code fence and its no-break spaces. Line numbers are kept. */
const asTyped = (text: string): string =>
  text
    .replace(/^```\w*[ \t]*$/gm, '')
    .replace(/^(?:[-\p{Zs}]*[\w.]+\p{Zs}*:|\p{Zs}*-)\p{Zs}*/gmu, (lead) => lead.replace(/\p{Zs}/gu, ' '));

/** YAML reads `005930` as 5930 and `0015E0` as 15. Where the schema wants text, it gets what was typed. */
function fitToShape(document: Document, found: unknown, shape: Shape, inList: boolean): void {
  const node = isAlias(found) ? found.resolve(document) : found;
  if (isScalar(node)) {
    const isBlank = node.value === null && (!inList || node.source === '');
    if (!isBlank && allows(shape, 'string') && !allows(shape, 'number')) node.value = node.source ?? node.value;
    const isQuotedNumber = typeof node.value === 'string' && PLAIN_NUMBER.test(node.value);
    if (isQuotedNumber && allows(shape, 'number', 'integer') && !allows(shape, 'string'))
      node.value = Number(node.value);
  } else if (isSeq(node) && allows(shape, 'array')) {
    for (const item of node.items) fitToShape(document, item, childOf(shape, 0), true);
  } else if (isMap(node) && allows(shape, 'object')) {
    // A section or list with nothing under it is as good as absent. A blank setting is left to be refused.
    node.items = node.items.filter(({ key, value }) => {
      const child = childOf(shape, String(key));
      fitToShape(document, value, child, false);
      const isBlank = value === null || (isScalar(value) && value.value === null);
      return !(isBlank && !allows(child, 'null') && (allows(child, 'object') || allows(child, 'array')));
    });
  }
}

/** The line itself is never quoted: it may hold a secret. */
function syntaxProblem(error: YAMLError, text: string): string {
  if (error.code === 'TAB_AS_INDENT') return 'the line is indented with a tab. Indent with spaces.';
  if (error.code === 'MULTIPLE_DOCS') return 'a second YAML document starts here. Keep one.';
  if (error.code === 'DUPLICATE_KEY') {
    return `the key ${quoted(text.slice(error.pos[0]).split(/[:\n]/, 1).join(''))} is set twice. Keep one.`;
  }
  return `this is not valid YAML (${plainLine(error.message)}). Check the indentation, colons and quotation marks.`;
}

/** A config file's settings as plain values, not yet validated. */
export function parseSettings(written: string, file: string): unknown {
  const text = asTyped(written);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, stringKeys: true });
  const [error] = [...document.errors, ...document.warnings];
  if (error)
    throw new InputError(`${file} line ${lineCounter.linePos(error.pos[0]).line}: ${syntaxProblem(error, text)}`);
  fitToShape(document, document.contents, CONFIG_SHAPE, false);
  try {
    return document.toJS() ?? {};
  } catch (cause) {
    throw new InputError(
      `${file}: ${plainLine(messageOf(cause))}. Put quotation marks around text that starts with *.`,
    );
  }
}

const SECRET = /secret|passw(or)?d|credential|(api|app|access|private)key|(token|key|keyid)$/;
/** Settings into which a key is easily pasted, so a wrong value is not repeated. */
const MAY_HOLD_SECRET = /(Env|Url)$/;

const bare = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');

const nameOf = (path: readonly PropertyKey[]): string =>
  path.map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index === 0 ? '' : '.'}${String(key)}`)).join('');

/** The setting with the most alike name at any level; one in the same section wins a tie. */
function nearestPath(section: string, key: string): string[] | undefined {
  const typed = bare(key.split('.').at(-1) ?? key);
  const ranked = knownPaths()
    .map((path) => {
      const edits = distance(typed, bare(path.at(-1) ?? ''));
      return { path, edits, rank: edits + (nameOf(path.slice(0, -1)) === section ? 0 : 0.5) };
    })
    .filter(({ edits }) => edits <= Math.max(typed.length > 3 ? 2 : 1, typed.length / 3))
    .sort((a, b) => a.rank - b.rank);
  return ranked[0]?.path;
}

/** The value is not shown: under an unknown key it may be a secret. */
function explainUnknown(path: readonly PropertyKey[], key: string): string {
  const name = quoted(nameOf([...path, key]));
  if (SECRET.test(bare(key))) {
    return `${name} looks like a secret, and secrets never go in this file. Set it in the environment or in .env.`;
  }
  const near = nearestPath(nameOf(path), key);
  if (near === undefined) return `unknown key ${name}. Expected one of ${keysOf(shapeAt(path)).join(', ')}.`;
  const section = nameOf(near.slice(0, -1));
  if (section === nameOf(path)) return `unknown key ${name}. Did you mean ${nameOf(near)}?`;
  const place = section === '' ? 'at the top level, not indented' : `indented under "${section}:"`;
  return `unknown key ${name}. Did you mean ${nameOf(near)}? Write ${near.at(-1)} ${place}.`;
}

function describeValue(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a section';
  return typeof value === 'string' ? `the text ${quoted(value)}` : String(value);
}

/** One line for the first thing to mend. The issues must carry their input (`reportInput`). */
export function explain(issues: z.core.$ZodIssue[]): string {
  const unknown = issues.find((issue) => issue.code === 'unrecognized_keys');
  if (unknown !== undefined) return explainUnknown(unknown.path, unknown.keys[0] ?? '');
  const [issue] = issues;
  if (issue === undefined) return 'the settings are not valid.';
  const expected = /^expected (.*)/.exec(issue.message)?.[1] ?? describeShape(shapeAt(issue.path));
  const name = nameOf(issue.path).replace(/\s+/g, ' ') || 'the whole file';
  const value = MAY_HOLD_SECRET.test(name) ? 'not valid' : describeValue(issue.input);
  return `${name} is ${value}; expected ${expected || issue.message}.`;
}
