import type { Charge, ModelCall } from '../../domain/models/call.js';
import type { ModelCalls, Spending } from '../../ports/models.js';
import { putText } from './content.js';
import { type Database, parseDoc, type Sql } from './database.js';
import { appendEvents } from './events.js';

async function spending(tx: Sql, column: 'run_id' | 'project_day', value: string): Promise<Spending> {
  const charged = async (outAfterMs: number): Promise<Charge> => {
    const row = await tx
      .selectFrom('model_calls')
      .select(({ fn }) => [fn.countAll().as('calls'), fn.sum('tokens').as('tokens'), fn.sum('cost_micros').as('cost')])
      .where(column, '=', value)
      .where('out_until_ms', '>', outAfterMs)
      .executeTakeFirstOrThrow();
    return { calls: Number(row.calls), tokens: Number(row.tokens), costMicros: Number(row.cost) };
  };
  return { total: await charged(-1), inFlight: await charged(Date.now()) };
}

const changing = (call: ModelCall): { tokens: number; cost_micros: number; out_until_ms: number; doc: string } => ({
  tokens: call.charge.tokens,
  cost_micros: call.charge.costMicros,
  out_until_ms: call.ending === null ? call.deadlineMs : 0,
  doc: JSON.stringify(call),
});

async function read(tx: Sql, key: string): Promise<ModelCall | null> {
  const row = await tx.selectFrom('model_calls').select('doc').where('key', '=', key).executeTakeFirst();
  return row === undefined ? null : parseDoc<ModelCall>(row);
}

export const sqlModelCalls = (db: Database): ModelCalls => ({
  get: (key) => read(db.sql, key),

  begin: (call, texts, refuse) =>
    db.write(async (tx, seq) => {
      if ((await read(tx, call.key)) !== null) return 'taken';
      const projectDay = `${call.projectId}/${call.day}`;
      const objection = refuse({
        run: await spending(tx, 'run_id', call.runId),
        day: await spending(tx, 'project_day', projectDay),
      });
      if (objection !== undefined) return objection;
      for (const text of texts) await putText(tx, seq, text);
      await tx
        .insertInto('model_calls')
        .values({ key: call.key, seq, run_id: call.runId, project_day: projectDay, ...changing(call) })
        .execute();
      return undefined;
    }),

  end: (call, texts, event) =>
    db.write(async (tx, seq) => {
      // A call that was given up for lost may still be answered. Nothing replaces an answer.
      if ((await read(tx, call.key))?.ending?.reply) return;
      for (const text of texts) await putText(tx, seq, text);
      await tx.updateTable('model_calls').set(changing(call)).where('key', '=', call.key).execute();
      await appendEvents(tx, [event]);
    }),

  ofRun: async (runId) =>
    (await db.sql.selectFrom('model_calls').select('doc').where('run_id', '=', runId).orderBy('seq').execute()).map(
      parseDoc<ModelCall>,
    ),
});
