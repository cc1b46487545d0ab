import { basename, resolve } from 'node:path';
import type { Command } from 'commander';
import { runFacts } from '../../agents/run-report.js';
import { reviewRequest, startReview } from '../../app/portfolio/review.js';
import { followRun } from '../../app/runs/follow.js';
import { formatPercent } from '../../domain/money.js';
import { signedPercent } from '../../domain/strategies/analysis/signal.js';
import { plural } from '../../domain/text.js';
import type { Positions } from '../../ports/data.js';
import { errorLines } from '../../report/failures.js';
import type { Score } from '../../research/scorecard.js';
import { type Call, EXIT, withApp } from '../context.js';
import { asPage, fileWriter } from '../out-files.js';
import { renderDocument } from '../render/document.js';
import { INVENTED } from '../render/orders.js';
import { note, paragraphs, print, prose, table } from '../terminal.js';
import { exitStatusOf } from '../watching.js';

type ReviewCall = Call<{ asOf?: string; out?: string }>;

async function positionsOf({ args: [file] }: ReviewCall): Promise<Positions | undefined> {
  const { readBytes, readPositions } = await import('../../wiring/data-files.js');
  // A broker puts the account's number in the file's name, so only messages hold that.
  return file === undefined ? undefined : readPositions(readBytes(resolve(file)), basename(file));
}

async function review(call: ReviewCall): Promise<number> {
  const { app, options } = call;
  const [{ composeReport }, { reviewOf, reviewSections }] = await Promise.all([
    import('../../report/compose.js'),
    import('../../report/review.js'),
  ]);
  const write =
    options.out === undefined
      ? undefined
      : fileWriter<object>(options.out, [[/\.html?$/i, () => asPage(composeReport(facts))]]);
  const runId = await startReview(app, await positionsOf(call), options.asOf);
  await followRun(app, runId, {});
  const facts = await runFacts(app, runId);
  const [result, { view }] = [reviewOf(facts), facts];
  const notices = [...(view.invented ? [INVENTED] : []), ...errorLines(view.errors)];
  print(options.json, result, (pen) =>
    paragraphs(
      renderDocument(pen, { ...composeReport(facts), notices, sections: reviewSections(facts) }),
      prose(pen, [`A memo on each holding: "bullpen report ${runId}".`], 'dim'),
    ),
  );
  if (options.json) for (const notice of notices) note(notice, 'yellow');
  if (write) note(`Wrote ${await write(result)}`);
  return exitStatusOf(view);
}

function scoreRow({ role, model, views, hitRate, excessReturn, interval, calibration, verdict }: Score): string[] {
  const bands = calibration.map((band) => (band.hitRate === null ? '-' : formatPercent(band.hitRate)));
  return [
    role,
    model,
    String(views),
    hitRate === null ? '' : formatPercent(hitRate),
    excessReturn === null ? '' : signedPercent(excessReturn),
    interval?.map(signedPercent).join(' to ') ?? '',
    hitRate === null ? '' : bands.join(' / '),
    verdict,
  ];
}

async function showScorecard({ app, options }: Call): Promise<number> {
  const { scorecard, ENOUGH } = await import('../../research/scorecard.js');
  const card = await scorecard(app);
  const { scores, benchmark, pending, backdated } = card;
  const headings = [
    'Role',
    'Model',
    'Views>',
    'Right>',
    'Excess>',
    '95% interval',
    'Right when unsure / fairly sure / sure',
    'Verdict',
  ];
  print(options.json, card, (pen) =>
    paragraphs(
      scores.length > 0
        ? table(pen, headings, scores.map(scoreRow))
        : prose(pen, ['Too few to tell: no view that was given in real time has reached its horizon.']),
      prose(
        pen,
        [
          `A view is right if the stock then did as it said against ${benchmark ?? 'the benchmark, which the data lacks'}. A verdict needs ${ENOUGH.views} views in ${ENOUGH.periods} separate periods.`,
          pending > 0 && `${plural(pending, 'view')} cannot be scored yet.`,
          backdated > 0 && `Left out, for being given on a past date: ${plural(backdated, 'view')}.`,
        ],
        'dim',
      ),
    ),
  );
  return EXIT.done;
}

export function addAdviceCommands(program: Command): void {
  program
    .command('review [file]')
    .description("advise on the account's holdings, or on a list or broker's export; no order")
    .option('--as-of <date>', "the completed trading day to review on (default: the data's latest)")
    .option('--out <file>', 'also write .json, or .html with a memo on each holding')
    .action(
      withApp(review, {
        makesHome: async (call) => reviewRequest(call.app, await positionsOf(call), call.options.asOf),
      }),
    );
  program
    .command('scorecard')
    .description("how each role's and model's views have turned out")
    .action(withApp(showScorecard));
}
