// One of several processes that order on one account at once: first under a common run id, then under its own.

import { runStage } from '../../../src/activities/stage.js';
import { createRun } from '../../../src/app/runs/journal.js';
import { configSchema } from '../../../src/domain/config.js';
import { nodesOf } from '../../../src/domain/runs/nodes.js';
import { openPorts } from '../../../src/wiring/ports.js';

const [home = '', index] = process.argv.slice(2);
const ports = await openPorts(home, { info() {}, warn() {} });
const config = configSchema.parse({ risk: { maxPositions: 5 } });

async function buy(runId: string, symbol: string) {
  const order = { side: 'buy' as const, symbol, quantity: 1 };
  await createRun(ports, {
    prompts: {},
    runId,
    asOf: '2025-05-15',
    kind: 'order',
    symbols: [],
    order,
    config,
    path: `${home}/none.yml`,
  });
  for (const node of nodesOf('order')) await runStage(ports, runId, node);
}

await buy('common', 'DEMO24');
await Promise.all([1, 2, 3].map((n) => buy(`own-${index}-${n}`, `DEMO${index}${n}`)));
await ports.store.close();
