import { answerProof } from '../../src/app/runs/proof.js';
import type { Ports } from '../../src/ports/index.js';

/** An approval signal as the home's owner would send it. */
export const signed = async (ports: Ports, runId: string, answer) => ({
  ...answer,
  proof: await answerProof(ports, runId, answer),
});
