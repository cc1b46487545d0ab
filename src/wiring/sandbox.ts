import { paperBroker } from '../adapters/brokers/paper.js';
import { memoryStore } from '../adapters/memory/index.js';
import { noOutsideWorld } from '../adapters/outside/index.js';
import { pluginLoader } from '../adapters/plugins/loader.js';
import type { Ports } from '../ports/index.js';

/** Nothing done through these ports can reach a broker, or the home's account, memories or kill switch. */
export function sandboxOf(home: Ports): Ports {
  const store = memoryStore();
  return {
    ...home,
    store,
    beacon: null,
    engine: null,
    copies: undefined,
    // Loaded afresh, so that a plug-in remembers nothing of another pass.
    plugins: pluginLoader(),
    outside: noOutsideWorld,
    brokerFor: (config, marketNowMs, paper = { source: home.sourceFor(config), store }) =>
      paperBroker(config, paper.store, paper.source, marketNowMs),
    currentLimits: () => null,
  };
}
