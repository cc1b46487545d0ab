import type { RunContext } from '../../app/runs/context.js';

export const inputsOf = (runId: string): string => `input/${runId}/`;

/** What the roles read from outside the snapshot is read once and kept, so that a replay finds it again. */
export async function pinned<T>({ ports, run }: RunContext, name: string, read: () => Promise<T>): Promise<T> {
  const { documents, texts } = ports.store;
  const key = inputsOf(run.runId) + name;
  const keep = async (): Promise<{ hash: string }> => {
    const fresh = { hash: await texts.put(JSON.stringify(await read())) };
    return documents.transact(async ({ get, set }) => {
      const first = await get<typeof fresh>(key);
      if (first === null) await set(key, fresh);
      return first ?? fresh;
    });
  };
  const { hash } = (await documents.get<{ hash: string }>(key)) ?? (await keep());
  return JSON.parse(await texts.get(hash)) as T;
}
