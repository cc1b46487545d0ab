// A review is an analysis of every holding: the account's, or those in a file, which then stand in for it.
import { placeOfData } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import { accountFor } from '../../domain/portfolio/account.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import type { Positions } from '../../ports/data.js';
import type { AppContext } from '../context.js';
import { type StartRequest, startRun } from '../runs/start-command.js';

export type Skipped = Positions['skipped'];

async function ofAccount(app: AppContext, asOf: string | undefined): Promise<StartRequest> {
  const stored = accountFor(app.settings().config, await app.ports.store.ledger.accounts());
  const account = stored && settle(stored, Number.POSITIVE_INFINITY);
  const symbols = Object.keys({ ...account?.positions, ...account?.foreign });
  if (account === undefined || symbols.length === 0)
    throw new InputError('The account holds nothing. To review shares that you hold elsewhere, give a file of them.');
  if (asOf !== undefined && asOf < account.asOf)
    throw new InputError(
      `The account has traded ${account.asOf}, so it cannot be reviewed as of ${asOf}. Leave the date out.`,
    );
  // Its latest fills may be at an open after the data's latest day.
  const traded = [account.asOf, ...(stored?.pending.map(({ date }) => date) ?? [])].sort().at(-1);
  const { latest } = await app.ports.sourceFor(app.settings({ symbols }).config).catalog();
  return { kind: 'analyze', symbols, asOf: asOf ?? (traded && traded > latest ? traded : undefined) };
}

/** Checks the holdings against the data, and writes nothing. One that has no prices is skipped, not refused. */
export async function reviewRequest(
  app: AppContext,
  positions: Positions | undefined,
  asOf?: string,
): Promise<{ request: StartRequest; skipped: Skipped }> {
  if (positions === undefined) return { request: await ofAccount(app, asOf), skipped: [] };
  const { config } = app.settings({ symbols: positions.holdings.map(({ symbol }) => symbol) });
  if (config.market !== positions.market)
    throw new InputError(
      `These holdings are on the ${positions.market} market, and the settings are for ${config.market}. Change the market.`,
    );
  const source = app.ports.sourceFor(config);
  const range = asOf === undefined ? undefined : { from: asOf, to: asOf };
  const isKnown = await Promise.all(positions.holdings.map(({ symbol }) => source.has(symbol, range)));
  const holdings = positions.holdings.filter((_, at) => isKnown[at]);
  const reason = `it has no prices in ${placeOfData(config)}`;
  const unknown = positions.holdings
    .filter((_, at) => !isKnown[at])
    .map(({ symbol }) => ({ line: null, symbol, reason }));
  if (holdings.length === 0)
    throw new InputError(`None of the holdings has prices in ${placeOfData(config)}. Choose data that has them.`);
  const symbols = holdings.map(({ symbol }) => symbol);
  return { request: { kind: 'analyze', symbols, holdings, asOf }, skipped: [...positions.skipped, ...unknown] };
}

/** Enters the review as a run, and gives its id. */
export async function startReview(app: AppContext, positions: Positions | undefined, asOf?: string): Promise<string> {
  const { request, skipped } = await reviewRequest(app, positions, asOf);
  const { runId } = await startRun(app, request);
  await app.ports.store.documents.transact(({ set }) => set(`review:${runId}`, { skipped }));
  return runId;
}

/** Null for a run that is no review. */
export const skippedIn = async ({ ports }: AppContext, runId: string): Promise<Skipped | null> =>
  (await ports.store.documents.get<{ skipped: Skipped }>(`review:${runId}`))?.skipped ?? null;
