import { noOutsideWorld } from '../integrations/outside/index.js';
import { paperBroker } from '../integrations/paper/broker.js';
import { pluginLoader } from '../integrations/plugins/loader.js';
import { memoryStore } from '../platform/in-memory-store/index.js';
import type { Ports } from '../ports/index.js';

/** Nothing done through these ports can reach a broker, or the home's account, memories or kill switch. */
export function sandboxOf(home: Ports): Ports {
  const store = memoryStore();
  return {
    ...home,
    store,
    bus: null,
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
