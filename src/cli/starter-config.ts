import { relative } from 'node:path';
import { type Config, isLiveData, openingCash } from '../domain/config.js';

function dataSection(config: Config, folder: string): string {
  const { source, path } = config.data;
  if (isLiveData(config)) return `data:\n  source: ${source}   # docs/data.md`;
  if (path !== null) return `data:\n  source: files\n  path: ${JSON.stringify(relative(folder, path) || '.')}`;
  return `# With no source, runs trade an invented market, and "analyze" asks Yahoo about real symbols.
# data:
#   source: yahoo   # Live, with no key. For your own bars: "source: files" and "path: ./market".`;
}

function modelSection({ models }: Config): string {
  if (models.default === null) return '';
  const { provider, model } = models.default;
  return `\nmodels:   # docs/agents.md\n  default: { provider: ${provider}, model: ${JSON.stringify(model)} }\n`;
}

/** Two funds of each market, for stocks and for bonds. */
const FUNDS = { us: ['SPY', 'AGG'], krx: ['069500', '148070'] };

function strategySection(config: Config, use: string, pair: string[]): string {
  if (use === 'team') return `scanner:\n  top: ${config.scanner.top}\n\nwatchlist: []`;
  const [stocks, bonds] = pair;
  const params: Record<string, string> = {
    allocation: `{ weights: { "${stocks}": 0.6, "${bonds}": 0.4 } }`,
    momentum: '{ top: 10, lookback: 252, skip: 21 }',
    trend: '{ average: 200 }',
  };
  return `strategy:   # docs/strategy.md\n  use: ${/^\w+$/.test(use) ? use : JSON.stringify(use)}\n  params: ${params[use] ?? '{}'}\n  rebalance: monthly`;
}

export const STARTER_STRATEGY = `// A strategy turns past prices into target weights. docs/strategy.md has the whole contract.
export default {
  name: 'strongest-two',

  // Defaults, which strategy.params in bullpen.yml overrides. Add "symbols: [...]" to choose among those alone.
  params: { lookback: 126 },

  // The bars that it needs. "symbols" below has only those with so many.
  history: ({ lookback }) => lookback + 1,

  // Called on the first day, and then at the last close of each period. A symbol that is left out is sold.
  weights({ symbols, closes }) {
    const gain = (symbol) => closes(symbol).at(-1) / closes(symbol)[0];
    const best = symbols.toSorted((a, b) => gain(b) - gain(a)).slice(0, 2);
    return Object.fromEntries(best.map((symbol) => [symbol, 0.5]));
  },
};
`;

/** A first config file: the chosen market, data, model and strategy, and the limits that people set first. */
export function starterConfig(config: Config, folder: string, use: string, offered: string[]): string {
  const funds = FUNDS[config.market];
  const pair = isLiveData(config) || funds.every((fund) => offered.includes(fund)) ? funds : offered;
  const { risk, exits } = config;
  return `# Bullpen's settings. Every key has a default; docs/configuration.md lists them all.
# Secrets never go here: put them in the environment or in .env.
project: ${config.project}
market: ${config.market}   # us | krx

${dataSection(config, folder)}
${modelSection(config)}
broker:
  kind: paper   # paper | ${config.market === 'us' ? 'alpaca' : 'kis'}; docs/brokers.md has the set-up
  # cash: ${openingCash(config)}   # what a paper account opens with
  # fractional: true   # fractions of a share, on paper and at Alpaca
  # live: true   # real money; without it, a real broker's own paper account

${strategySection(config, use, pair)}

# ${use === 'team' ? 'These are the defaults' : 'This strategy has no such limit until you set one'}. They are fractions of equity.
# risk:
#   maxPosition: ${risk.maxPosition}
#   maxSector: ${risk.maxSector}
#   maxDailyLoss: ${risk.maxDailyLoss}
#   maxDrawdown: ${risk.maxDrawdown}
# exits:
#   stopLoss: ${exits.stopLoss}
#   trailingStop: ${exits.trailingStop}

approval:
  mode: ${config.approval.mode}   # triggers | always
`;
}
