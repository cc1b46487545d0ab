// One of a sweep's further processes: it runs each trial that it is sent.
import type { Selection } from '../app/context.js';
import { InputError, messageOf } from '../domain/errors.js';
import { type BacktestRequest, backtestTerms } from '../research/backtest/backtest.js';
import { readingOnce } from '../research/backtest/market.js';
import { runTrial } from '../research/sweep/trial.js';
import { openApp } from '../wiring/app.js';
import type { HelperReply } from '../wiring/sweep-helpers.js';

const { selection, first }: { selection: Selection; first: BacktestRequest } = JSON.parse(process.argv[2] ?? '');

process.once('disconnect', () => process.exit());
// Ctrl-C reaches every process of the terminal, and the sweep's own ends this one.
process.on('SIGINT', () => undefined);

const opened = openApp(selection, () => undefined, { makeHome: false }).then(readingOnce);
// This reads the data ahead of the first trial. What is wrong with it, that trial will say.
const warmed = opened.then((app) => backtestTerms(app, first)).catch(() => undefined);

process.on('message', async (request: BacktestRequest) => {
  const reply: HelperReply = await warmed
    .then(async () => ({ result: await runTrial(await opened, request) }))
    .catch((error: unknown) => ({ error: messageOf(error), isInput: error instanceof InputError }));
  process.send?.(reply);
});
