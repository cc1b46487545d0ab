import { InputError } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { ZERO } from '../../domain/money.js';
import { type Account, equityOf, profitOf } from '../../domain/portfolio/account.js';
import { draftEvent, type EventScope } from '../../domain/runs/event.js';
import { handOver, profitBy } from '../../domain/strategies/comparison.js';
import { drawSymbols, type Release, type Trial, type TrialRole } from '../../domain/strategies/release.js';
import { quoted } from '../../domain/text.js';
import type { AppContext } from '../context.js';
import { randomId } from '../random-id.js';
import { signatureOf } from '../signature.js';
import { lastRunOf, listStrategies, type Strategies, stableOf, tradedAccount, versionNamed } from './list.js';
import { rollBack } from './trials.js';

const scopeOf = ({ project, market }: Account): EventScope => ({
  runId: `strategy-${randomId()}`,
  projectId: project,
  market,
});

/** Changes which versions trade the account, in a person's name. From then on the stable one is pinned. */
async function changeRelease(
  app: AppContext,
  chosen: Account,
  event: { type: string; by: string; reason?: string },
  change: (release: Release & { stable: string }, account: Account) => Partial<Release>,
): Promise<Strategies> {
  const signature = signatureOf(event.by, event.reason);
  const unpinned = await stableOf(app, chosen);
  await app.ports.store.ledger.transact({ accountId: chosen.id }, (state) => {
    const account = state.account ?? chosen;
    const before = { ...account.release, stable: account.release.stable ?? unpinned };
    const release = { ...before, ...change(before, account) };
    const managed =
      release.stable === before.stable ? account : handOver(account, before.stable, release.stable ?? unpinned);
    const payload = { ...signature, account: account.id, before, release };
    const events = [draftEvent(scopeOf(account), 'strategy', event.type, payload)];
    return { account: { ...managed, release }, events, result: undefined };
  });
  return listStrategies(app);
}

function trialOf(role: TrialRole, version: string, { stable, canary }: Release, account: Account): Trial {
  // A shadow's account is new. A canary's version may have traded this one before.
  const trial = role === 'canary' ? profitBy(account, version) : ZERO;
  const others = profitOf(account).minus(canary ? profitBy(account, canary.version) : trial);
  const startProfit = { stable: others.toString(), trial: trial.toString() };
  if (version !== stable) return { id: randomId(), version, since: account.asOf, startProfit };
  throw new InputError(
    `Version ${version} is the stable one. Change the config first, or name another file or version.`,
  );
}

export async function startShadow(app: AppContext, name: string | undefined, by: string): Promise<Strategies> {
  const chosen = await tradedAccount(app);
  const version = await versionNamed(app, chosen, name);
  return changeRelease(app, chosen, { type: 'SHADOW_STARTED', by }, (release, account) =>
    release.shadow?.version === version
      ? {}
      : { shadow: { ...trialOf('shadow', version, release, account), cash: equityOf(account).toFixed(2) } },
  );
}

export interface CanaryRequest {
  name?: string;
  budget?: number;
  symbols?: string[];
  sectors?: string[];
}

const BUDGET = { least: 0.01, most: 0.05, mostWithScope: 0.25 };

export async function startCanary(app: AppContext, request: CanaryRequest, by: string): Promise<Strategies> {
  const { budget = BUDGET.most, sectors = [] } = request;
  const chosen = await tradedAccount(app);
  const named = (request.symbols ?? []).map((text) => parseSymbol(text, chosen.market));
  const scoped = named.length + sectors.length > 0;
  if (!(budget >= BUDGET.least && budget <= (scoped ? BUDGET.mostWithScope : BUDGET.most))) {
    throw new InputError(
      'A canary trades 1% to 5% of capital, or up to 25% of it in named symbols or sectors. Change --capital.',
    );
  }
  const { universe } = await app.ports.sourceFor((await lastRunOf(app, chosen)).config).catalog();
  const unknown =
    named.find((symbol) => !universe.some((stock) => stock.symbol === symbol)) ??
    sectors.find((sector) => !universe.some((stock) => stock.sector === sector));
  if (unknown !== undefined)
    throw new InputError(
      `${quoted(unknown)} is not in the universe, so the canary could never trade it. Check its spelling.`,
    );

  const version =
    request.name === undefined && chosen.release.shadow
      ? chosen.release.shadow.version
      : await versionNamed(app, chosen, request.name);
  const symbols = scoped ? named : drawSymbols(version, universe);
  const thresholds = app.settings().config.canary;
  return changeRelease(app, chosen, { type: 'CANARY_STARTED', by }, (release, account) => {
    if (release.canary !== null)
      throw new InputError(`The canary ${release.canary.version} is running. Promote it or roll it back first.`);
    const shadow = release.shadow?.version === version ? null : release.shadow;
    return {
      shadow,
      canary: { ...trialOf('canary', version, release, account), budget, symbols, sectors, thresholds },
    };
  });
}

/** Makes a version the stable one: the one named, else the canary, else the shadow, else the config file's. */
export async function promote(app: AppContext, name: string | undefined, by: string): Promise<Strategies> {
  const chosen = await tradedAccount(app);
  const onTrial = name === undefined ? (chosen.release.canary ?? chosen.release.shadow)?.version : undefined;
  const version = onTrial ?? (await versionNamed(app, chosen, name));
  return changeRelease(app, chosen, { type: 'STRATEGY_PROMOTED', by }, ({ stable, previous, canary, shadow }) => {
    if (onTrial !== undefined && ![canary?.version, shadow?.version, stable].includes(version)) {
      throw new InputError(`Version ${version} has just been rolled back. Name it to promote it all the same.`);
    }
    const unless = <T extends Trial>(trial: T | null): T | null => (trial?.version === version ? null : trial);
    return {
      stable: version,
      previous: version === stable ? previous : stable,
      canary: unless(canary),
      shadow: unless(shadow),
    };
  });
}

/** Takes one step back: ends the canary, else the shadow, else returns to the version before the stable one. */
export async function rollback(app: AppContext, by: string, reason?: string): Promise<Strategies> {
  const chosen = await tradedAccount(app);
  const { canary } = chosen.release;
  if (canary !== null) {
    await app.joinRedis();
    await rollBack(app.ports, scopeOf(chosen), chosen.id, canary.id, signatureOf(by, reason));
    return listStrategies(app);
  }
  return changeRelease(app, chosen, { type: 'STRATEGY_ROLLED_BACK', by, reason }, ({ shadow, previous }) => {
    if (shadow !== null) return { shadow: null };
    if (previous !== null) return { stable: previous, previous: null };
    throw new InputError(
      'There is no canary, shadow or earlier version to go back from. "bullpen strategy promote VERSION" picks any.',
    );
  });
}
