import { answerRun } from '../src/app/runs/answer.js';
import { NODE_NAMES } from '../src/domain/runs/nodes.js';
import { ASK, openRig, type Rig } from '../test/durability/rig.js';

const TARGET_SECONDS = 10;

async function report(rig: Rig, label: string, runId: string, crash: () => Promise<unknown>): Promise<void> {
  const started = performance.now();
  await crash();
  const { outcome } = await rig.closed(runId);
  const seconds = (performance.now() - started) / 1000;
  if (outcome !== 'executed') throw new Error(`The run ended as ${outcome} after a crash of the ${label}.`);
  console.log(`  ${label.padEnd(36)}${seconds.toFixed(1).padStart(5)} s${seconds < TARGET_SECONDS ? '' : '  over'}`);
}

/** Times each crash from the kill -9 to the close of the run's workflow, with the process restarted at once. */
export async function recovery(): Promise<void> {
  console.log(`Recovery from kill -9, until the run has finished (target: under ${TARGET_SECONDS} s)`);
  const rig = await openRig();
  try {
    for (const point of [...NODE_NAMES, 'send']) {
      await rig.worker.start({ [point]: `before-${point}` });
      await rig.launch(point);
      await rig.worker.holding();
      await report(rig, `worker, in ${point}`, point, () => rig.worker.start());
    }
    await rig.launch('waiting', { config: ASK });
    await rig.waiting('waiting');
    await report(rig, 'server, during an approval wait', 'waiting', async () => {
      await rig.temporal.restart();
      await answerRun(rig.app, 'waiting', { decision: 'approve', by: 'bench' });
    });
  } finally {
    await rig.close();
  }
}
