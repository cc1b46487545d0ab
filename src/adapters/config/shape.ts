import * as z from 'zod';
import { configSchema } from '../../domain/config.js';

/** What the schema allows at one place in the file. It is derived, so a new setting needs no change here. */
export type Shape = z.core.JSONSchema.JSONSchema;

export const CONFIG_SHAPE: Shape = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });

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
export function childOf(shape: Shape, key: PropertyKey): Shape {
  const under = (form: Shape): unknown =>
    typeof key === 'number' ? form.items : (form.properties?.[String(key)] ?? form.additionalProperties);
  return { anyOf: formsOf(shape).flatMap((form) => shapesIn(under(form))) };
}

export const shapeAt = (path: readonly PropertyKey[]): Shape => path.reduce<Shape>(childOf, CONFIG_SHAPE);

/** Every setting and section, as a path of keys. */
export const knownPaths = (shape: Shape = CONFIG_SHAPE): string[][] =>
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
export const describeShape = (shape: Shape): string => [...new Set(formsOf(shape).flatMap(describeForm))].join(' or ');
