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

/** A first config file: the chosen market, data and model, and the settings that people change first, at their defaults. */
export function starterConfig(config: Config, folder: string): string {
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
  # live: true   # real money; without it, a real broker's own paper account

scanner:
  top: ${config.scanner.top}

watchlist: []

# Fractions of equity.
risk:
  maxPosition: ${risk.maxPosition}
  maxSector: ${risk.maxSector}
  maxDailyLoss: ${risk.maxDailyLoss}
  maxDrawdown: ${risk.maxDrawdown}

# Checked only during runs. No stop rests at the broker.
exits:
  stopLoss: ${exits.stopLoss}
  trailingStop: ${exits.trailingStop}

approval:
  mode: ${config.approval.mode}   # triggers | always
`;
}
