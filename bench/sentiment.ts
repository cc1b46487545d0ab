// Macro-F1 on public labelled headlines: the word list, the majority class and, if one is configured, a model.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { InputError } from '../src/domain/errors.js';
import { chainFor, modelName } from '../src/domain/team/config.js';
import { loadConfig } from '../src/platform/config/load.js';
import { loadDotEnv } from '../src/platform/config/optional-file.js';
import { askSentimentRole } from './sentiment-model.js';
import { byRules, type Label, macroF1, majorityOf, type Row, rowsOf, sampleOf } from './sentiment-scores.js';

const FOLDER = fileURLToPath(new URL('../../shared/data/sentiment', import.meta.url));
const SETS = [
  ['SEntFiN', 'sentfin.csv', 'text'],
  ['PhraseBank, English', 'phrasebank_en_ko.csv', 'text'],
  ['PhraseBank, Korean', 'phrasebank_en_ko.csv', 'text_ko'],
  ['Twitter', 'twitter_financial_news.csv', 'text'],
] as const;

const score = (rows: Row[], answers: (Label | null)[]): number => Number(macroF1(rows, answers).toFixed(3));

const withoutModel = (rows: Row[], majority: Label): object => ({
  rows: rows.length,
  majority: score(rows, Array(rows.length).fill(majority)),
  rules: score(rows, rows.map(byRules)),
});

export async function sentiment(
  { model, config, rows: count = '100' }: { model?: string; config?: string; rows?: string },
  { useModel = true, folder = FOLDER } = {},
): Promise<void> {
  if (!/^[1-9]\d*$/.test(count)) throw new InputError(`--rows is "${count}"; expected a whole number from 1.`);
  const cwd = process.env.INIT_CWD ?? process.cwd();
  loadDotEnv(cwd);
  const settings = loadConfig({ cwd, file: config, model });
  const missing = SETS.map(([, file]) => join(folder, file)).find((path) => !existsSync(path));
  if (missing !== undefined) return console.log(`Skipped: there is no ${missing}.`);

  const sets = SETS.map(([name, file, column]) => {
    const rows = rowsOf(readFileSync(join(folder, file), 'utf8'), column);
    return { name, rows, majority: majorityOf(rows) };
  });
  console.log('Macro-F1 on all rows');
  console.table(Object.fromEntries(sets.map(({ name, rows, majority }) => [name, withoutModel(rows, majority)])));

  const chain = chainFor(settings.config.models, 'sentiment').map(modelName);
  if (!useModel) return console.log('A model costs money, so it is scored only when "sentiment" is named.');
  if (chain.length === 0) return console.log('No model is set. Pass --model provider:name to score one.');
  // All sets in one run, so that a budget holds for the whole command.
  const samples = sets.map((set) => ({ ...set, rows: sampleOf(set.rows, Number(count)) }));
  const asked = samples.flatMap(({ rows }) => rows);
  console.log(`Macro-F1 on a seeded sample, asking ${chain.join(', then ')} about ${asked.length} headlines`);
  const { answers, failures, calls, inputTokens, outputTokens } = await askSentimentRole(settings, asked);
  const lines = samples.map(({ name, rows, majority }) => {
    const own = answers.splice(0, rows.length);
    const failed = own.filter((answer) => answer === null).length;
    return [name, { ...withoutModel(rows, majority), model: score(rows, own), failed }];
  });
  console.table(Object.fromEntries(lines));
  console.log(`${calls} calls, ${inputTokens} tokens in, ${outputTokens} out, ${failures.length} rows failed.`);
  for (const cause of [...new Set(failures)].slice(0, 3)) console.log(`  ${cause}`);
}
