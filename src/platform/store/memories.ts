import { type Memory, type Realm, scoreIn } from '../../domain/team/memory.js';
import type { Memories, MemoryWrite } from '../../ports/models.js';
import { type Database, parseDoc, type Sql } from './database.js';
import { appendEvents } from './events.js';

const realmKey = ({ project, market, invented }: Realm): string =>
  `${project}/${market}/${invented ? 'sample' : 'real'}`;

export async function insertMemories(tx: Sql, seq: number, writes: MemoryWrite[]): Promise<void> {
  for (const { memory, event } of writes) {
    const episode = scoreIn(memory)?.episode ?? null;
    if (episode !== null) {
      const settled = tx.updateTable('memories').set({ stage: 'scored' }).where('id', '=', episode);
      if (!(await settled.where('forgotten', '=', 0).executeTakeFirst()).numUpdatedRows) continue;
    }
    const { numInsertedOrUpdatedRows } = await tx
      .insertInto('memories')
      .values({
        id: memory.id,
        seq,
        realm: realmKey(memory.scope),
        stage: memory.text === undefined ? 'unscored' : 'recallable',
        known_ms: Date.parse(memory.knownAt),
        episode,
        forgotten: 0,
        doc: JSON.stringify(memory),
      })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst();
    if (numInsertedOrUpdatedRows) await appendEvents(tx, [event]);
  }
}

export const sqlMemories = (db: Database): Memories => ({
  async add(writes): Promise<void> {
    if (writes.length > 0) await db.write((tx, seq) => insertMemories(tx, seq, writes));
  },

  async list(realm, { knownByMs, only } = {}): Promise<Memory[]> {
    let query = db.sql.selectFrom('memories').select('doc').where('realm', '=', realmKey(realm));
    if (only !== undefined) query = query.where('stage', '=', only);
    if (knownByMs !== undefined) query = query.where('known_ms', '<=', knownByMs);
    const rows = await query.where('forgotten', '=', 0).orderBy('known_ms').orderBy('seq').orderBy('id').execute();
    return rows.map(parseDoc<Memory>);
  },

  async get(ids): ReturnType<Memories['get']> {
    if (ids.length === 0) return new Map();
    const rows = await db.sql
      .selectFrom('memories')
      .select(['id', 'forgotten', 'doc'])
      .where('id', 'in', ids)
      .execute();
    return new Map(rows.map((row) => [row.id, { memory: parseDoc<Memory>(row), forgotten: row.forgotten === 1 }]));
  },

  forget: (id, event) =>
    db.write(async (tx) => {
      const rows = await tx
        .updateTable('memories')
        .set({ forgotten: 1 })
        .where((where) => where.or([where('id', '=', id), where('episode', '=', id)]))
        .where('forgotten', '=', 0)
        .returning('id')
        .execute();
      const ids = rows.map((row) => row.id).sort();
      if (ids.length > 0) await appendEvents(tx, [event(ids)]);
      return ids;
    }),
});
