import type { AppContext } from '../app/context.js';
import { answerRun, type Reply, refuseIfOverruled } from '../app/runs/answer.js';
import { findRun, showRun } from '../app/runs/inspect.js';
import { dispatchRun, type StartRequest, startRun, termsOf } from '../app/runs/start-command.js';
import { digestOf, sha256 } from '../domain/digest.js';
import { ConflictError, InputError, UnavailableError } from '../domain/errors.js';
import { isFinal } from '../domain/runs/checkpoint.js';
import { draftEvent } from '../domain/runs/event.js';
import type { RunView } from '../domain/runs/view.js';
import { quoted } from '../domain/text.js';
import { type Fork, type ForkRequest, forkRun } from './time-travel/fork.js';

// Use cases for a remote caller, which may repeat a request and may not name a file.

interface Keyed {
  digest: string;
  runId?: string;
}

/** The key's run. It is entered unless an earlier request with that key got so far. */
async function runFor(app: AppContext, key: string, request: StartRequest): Promise<{ runId: string; known: boolean }> {
  const { documents } = app.ports.store;
  const [name, digest] = [`idempotency:${sha256(key)}`, digestOf(request)];
  const runIn = (kept: Keyed | null): string | undefined => {
    if (kept === null || kept.digest === digest) return kept?.runId;
    throw new ConflictError(`The key ${quoted(key)} was used for another request. Send a new Idempotency-Key.`);
  };
  const keep = (runId?: string): Promise<string | undefined> =>
    documents.transact(async ({ get, set }) => {
      const earlier = runIn(await get<Keyed>(name));
      if (earlier === undefined) await set(name, { digest, runId });
      return earlier;
    });

  const known = runIn(await documents.get<Keyed>(name));
  if (known !== undefined) return { runId: known, known: true };
  await termsOf(app, request); // Bad input does not use the key up.
  await keep();
  // The day's run keeps its usual id, so that it is the same run as one by hand or by a schedule.
  const id = request.kind === 'run' ? undefined : `${request.kind}-${digestOf(key)}`;
  const started = await startRun(app, { ...request, id });
  return { runId: (await keep(started.runId)) ?? started.runId, known: started.known };
}

/** Starts a run and returns at once. However often a key is sent, it gives one run. */
export async function startOnce(
  app: AppContext,
  key: string,
  request: Omit<StartRequest, 'id'>,
  by: string,
): Promise<{ runId: string; known: boolean }> {
  const started = await runFor(app, key, request);
  const { run } = await findRun(app, started.runId);
  if (!started.known) await app.ports.store.events.append([draftEvent(run, 'desk', 'RUN_REQUESTED', { by })]);
  await dispatchRun(app, run.runId);
  return started;
}

const LOOK_MS = 50;
const LOOKS_MAX = 200;

/** Answers the plan that the person has seen, and waits until the answer is on record, since another may come first. */
export async function answerPlan(app: AppContext, runId: string, digest: string, reply: Reply): Promise<RunView> {
  const { approval } = await showRun(app, runId);
  if (approval !== null && approval.digest !== digest) {
    throw new ConflictError(
      `The digest is not that of the plan of run ${runId}. Read the plan again, and quote its digest.`,
    );
  }
  await answerRun(app, runId, reply);
  for (let look = 0; look < LOOKS_MAX; look++) {
    const view = await showRun(app, runId);
    refuseIfOverruled(runId, view.answer, reply.decision);
    if (view.answer !== null) return view;
    if (isFinal(view.status))
      throw new ConflictError(`Run ${runId} ended before the answer reached it. Start another.`);
    await app.ports.sleep(LOOK_MS);
  }
  throw new UnavailableError(
    'no_worker',
    `The answer was sent, and counts once a worker takes it. Look at run ${runId} again.`,
  );
}

/** No key here, or under one of these, holds a path, an address or the name of a variable. */
const SAFE_SETTING =
  /^((scanner|news|exits|vote|risk|approval|memory|signals|agents\.debate)\.[^=]+|agents\.(maxSteps|profile|language))=/;

export async function forkSafely(app: AppContext, runId: string, request: ForkRequest): Promise<Fork> {
  const unsafe = request.set?.find((setting) => !SAFE_SETTING.test(setting));
  if (unsafe === undefined) return forkRun(app, runId, request);
  throw new InputError(
    `${quoted(unsafe)} cannot be set from here. Write KEY=VALUE with a key under scanner, news, exits, vote, risk, approval, memory, signals or agents.debate. Models, prompts and plug-ins are for "bullpen fork".`,
  );
}
