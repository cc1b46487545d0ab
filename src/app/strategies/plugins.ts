import { messageOf } from '../../domain/errors.js';
import { askAnalyst, type Plugins, UNLOADED } from '../../domain/plugins/plugin.js';
import type { Update } from '../../domain/runs/state.js';
import { abstain } from '../../domain/strategies/analysis/signal.js';
import type { RunContext } from '../runs/context.js';
import { type NodeContext, snapshotOf } from '../runs/context.js';

/** The votes of the user's analysts. One that fails abstains, and the others go on. */
export async function pluginViews(context: NodeContext): Promise<Update> {
  const { ports, run, state } = context;
  const symbols = state.scan.map(({ symbol }) => symbol);
  const loaded = await ports.plugins.load(run.plugins ?? []).catch(messageOf);
  if (typeof loaded === 'string') {
    const signals = symbols.map((symbol) => abstain(UNLOADED, symbol, loaded));
    return { signals, errors: [{ code: 'abstained', message: loaded }] };
  }
  if (loaded.analysts.length === 0) return {};

  const known = { snapshot: await snapshotOf(context), news: state.news, asOf: run.asOf };
  const answers = await Promise.all(
    loaded.analysts.flatMap((analyst) =>
      symbols.map(async (symbol) => {
        await new Promise(setImmediate); // Lets heartbeats and exits through between one call and the next.
        return askAnalyst(analyst, symbol, known);
      }),
    ),
  );
  const faults = new Set(answers.flatMap(({ fault }) => fault ?? []));
  return {
    signals: answers.map(({ signal }) => signal),
    errors: [...faults].map((message) => ({ code: 'abstained', message })),
  };
}

/** The user's risk rules. A file that cannot be loaded may hold one, so in its place stands a rule that denies all. */
export async function pluginRules({ ports, run }: RunContext): Promise<Plugins['rules']> {
  try {
    return (await ports.plugins.load(run.plugins ?? [])).rules;
  } catch (error) {
    return [{ name: UNLOADED, check: () => ({ action: 'reject', reason: messageOf(error) }) }];
  }
}
