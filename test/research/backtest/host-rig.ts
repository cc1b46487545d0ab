import { join } from 'node:path';
import { configSchema } from '../../../src/domain/config.js';
import { memoryStore } from '../../../src/platform/in-memory-store/index.js';
import type { HistoryPlan } from '../../../src/research/backtest/host.js';
import { portsOn } from '../../../src/wiring/ports.js';
import { sandboxOf } from '../../../src/wiring/sandbox.js';
import { scratch } from '../../support/scratch.js';

export const sandbox = () => sandboxOf(portsOn(memoryStore(), { info() {}, warn() {} }));

export const settingsOf = (config: object = {}) => ({
  config: configSchema.parse(config),
  path: 'absent',
  prompts: {},
});

/** Settings that read the `market/` folder among these files. */
export const onFiles = (files: Record<string, string>, config: object = {}) =>
  settingsOf({ data: { source: 'files', path: join(scratch(files), 'market') }, ...config });

export const planOf = (from: string, to: string, more: Partial<HistoryPlan> = {}): HistoryPlan => ({
  from,
  to,
  approvals: 'approve',
  halts: 'resume',
  ...more,
});

export const RISING = { drift: 0.003 };
