import { distance } from 'fastest-levenshtein';
import type * as z from 'zod';
import { quoted } from '../../domain/text.js';
import { describeShape, keysOf, knownPaths, shapeAt } from './shape.js';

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
