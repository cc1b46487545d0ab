import { isScalar, isSeq, parseDocument } from 'yaml';
import { InputError } from '../../domain/errors.js';
import { dec } from '../../domain/money.js';
import { quoted } from '../../domain/text.js';
import { splitSetting } from '../backtest/backtest.js';

export const MOST_TRIALS = 1000;

const tooMany = (count: number): InputError =>
  new InputError(
    `That is ${count.toLocaleString('en-US')} trials, and a sweep takes up to ${MOST_TRIALS.toLocaleString('en-US')}. Vary fewer settings, or fewer values of each.`,
  );

const RANGE = /^(-?\d+(?:\.\d+)?)\.\.(-?\d+(?:\.\d+)?)(?:\.\.(\d+(?:\.\d+)?))?$/;

/** `3..26` counts by one, and `0.05..0.2..0.05` by its third number. */
function expanded(text: string): string[] {
  const [, first, last, step] = RANGE.exec(text) ?? [];
  if (first === undefined || last === undefined) return [text];
  const by = dec(step ?? 1);
  if (by.eq(0) || dec(last).lt(first) || (step === undefined && `${first}${last}`.includes('.')))
    throw new InputError(`${quoted(text)} is not a range. Write 3..26, or with a step 0.05..0.2..0.05.`);
  const count = dec(last).minus(first).div(by).round(0, 0).toNumber() + 1;
  if (count > MOST_TRIALS) throw tooMany(count);
  return Array.from({ length: count }, (_, at) => by.times(at).plus(first).toString());
}

/** A value as typed, and as it is shown. */
type Choice = { key: string; text: string; value: unknown };

/** The values are a YAML list without its brackets, so one of them may itself be a list or a section. */
function choicesOf(setting: string): Choice[] {
  const [key, values] = splitSetting(setting);
  const list = `[${values}]`;
  const { contents, errors } = parseDocument(list);
  if (errors.length > 0 || !isSeq(contents) || contents.items.length === 0)
    throw new InputError(`${quoted(setting)} gives no list of values. Write KEY=A,B,C or KEY=3..26.`);
  const texts = contents.items.flatMap((item) => expanded(list.slice(item.range[0], item.range[1]).trim()));
  return [...new Set(texts)].map((text) => {
    const { contents: node } = parseDocument(text);
    // A Korean code keeps its leading zeros.
    return { key, text, value: isScalar(node) && /^0\d/.test(text) ? text : (node?.toJSON() ?? null) };
  });
}

export interface Combination {
  /** Each as `KEY=VALUE`. */
  set: string[];
  settings: Record<string, unknown>;
}

/** Every combination, with the last key changing fastest. */
export function gridOf(vary: string[]): Combination[] {
  if (vary.length === 0)
    throw new InputError('A sweep needs a setting to vary, as in --vary strategy.params.top=3..12.');
  const axes = vary.map(choicesOf);
  const keys = axes.map((axis) => axis[0]?.key ?? '');
  const twice = keys.find((key, at) => keys.indexOf(key) !== at);
  if (twice) throw new InputError(`${quoted(twice)} is varied twice. Give all its values at once, as KEY=A,B,C.`);
  const yardstick = keys.find((key) => /^(benchmark|market|project|data(\.(source|path|seed))?)$/.test(key));
  if (yardstick)
    throw new InputError(`Trials are compared on one market, so ${yardstick} cannot vary. Run a sweep for each value.`);
  const count = axes.reduce((product, axis) => product * axis.length, 1);
  if (count > MOST_TRIALS) throw tooMany(count);
  return axes
    .reduce<Choice[][]>((rows, axis) => rows.flatMap((row) => axis.map((choice) => [...row, choice])), [[]])
    .map((row) => ({
      set: row.map(({ key, text }) => `${key}=${text}`),
      settings: Object.fromEntries(row.map(({ key, value }) => [key, value])),
    }));
}
