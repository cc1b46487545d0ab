import type { Config } from '../../domain/config.js';
import { InputError, orRefusal } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { BUILT_IN_PARAMS, isStrategyFile, namedIn, WEIGHT_SLACK } from '../../domain/strategies/config.js';
import { usesModels } from '../../domain/team/config.js';
import { quoted } from '../../domain/text.js';

/** A strategy's file is pinned with the plug-ins, as the last of them. */
export const strategyFilesOf = ({ strategy }: Config): string[] =>
  strategy && isStrategyFile(strategy.use) ? [strategy.use] : [];

/** Why the limits can never allow these fixed weights, if so. */
function conflictOf(weights: Record<string, number>, { risk, market }: Config): string | undefined {
  const held = Object.entries(weights).filter(([, weight]) => weight > 0);
  const total = held.reduce((sum, [, weight]) => sum + weight, 0);
  if (total > 1 + WEIGHT_SLACK) return `add up to ${Number(total.toFixed(6))}, which is over 1. Write 60% as 0.6`;
  if (total > risk.maxGross + WEIGHT_SLACK)
    return `add up to more than risk.maxGross, ${risk.maxGross}. Change one of the two`;
  if (held.length > risk.maxPositions)
    return `name more symbols than risk.maxPositions, ${risk.maxPositions}. Change one of the two`;
  for (const [symbol, weight] of held) {
    if (weight > risk.maxPosition)
      return `give ${symbol} ${weight}, and risk.maxPosition is ${risk.maxPosition}. Change one of the two`;
    if (risk.restricted.includes(parseSymbol(symbol, market)))
      return `name ${symbol}, which is in risk.restricted. Take it out of one`;
  }
  return undefined;
}

function faultOf(config: Config): string | undefined {
  if (config.strategy === undefined) return undefined;
  const { use, params, band, rest, review } = config.strategy;
  if (use === 'team') {
    const isPlain = band === 0 && review === 'off';
    return isPlain
      ? undefined
      : 'strategy.band and review are not for team, whose band is vote.rebalanceBand. Remove them';
  }
  const schema = Object.hasOwn(BUILT_IN_PARAMS, use) ? BUILT_IN_PARAMS[use] : undefined;
  if (schema === undefined && !isStrategyFile(use))
    return `strategy.use is ${quoted(use)}; expected team, ${Object.keys(BUILT_IN_PARAMS).join(', ')} or a .js file`;
  const [issue] = schema?.safeParse(params).error?.issues ?? [];
  if (issue)
    return `${['strategy.params', ...issue.path].join('.')} does not suit ${use}: ${issue.message}. docs/strategy.md lists its params`;
  for (const text of [...namedIn(params), ...(rest === null ? [] : [rest])]) {
    const symbol = orRefusal(() => parseSymbol(text, config.market));
    if (symbol instanceof InputError) return `in strategy, ${symbol.message.replace(/\.$/, '')}`;
  }
  if (review === 'veto' && !usesModels(config))
    return 'strategy.review is veto, and only a model can veto. Set models.default, or use advise';
  const conflict = use === 'allocation' ? conflictOf(params.weights as Record<string, number>, config) : undefined;
  return conflict && `strategy.params.weights ${conflict}`;
}

export function checkStrategy(config: Config, path: string): void {
  const fault = faultOf(config);
  if (fault !== undefined) throw new InputError(`${path}: ${fault}.`);
}
