import { failInvariant } from '../../domain/errors.js';
import type { OutsideWorld } from '../../ports/models.js';

/** Loaded on first use: the SDKs are large, and most configs need neither. */
export const outsideWorld: OutsideWorld = {
  toolServer: async (...given) => (await import('./mcp.js')).toolServer(...given),
  agent: async (spec) => (await import('./a2a.js')).agentLink(spec),
};

const refuse = async (): Promise<never> => failInvariant('a backtest or a replay reached for an outside tool or agent');

export const noOutsideWorld: OutsideWorld = { toolServer: refuse, agent: refuse };
