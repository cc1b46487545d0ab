import { appendFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/adapters/config/load.js';
import { storedCopies } from '../../src/adapters/copies/index.js';
import { filesSource } from '../../src/adapters/data/files.js';
import { marketOf } from '../../src/domain/market/index.js';
import { marketFiles } from '../support/market.js';
import { testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

const open = (path: string) => filesSource(path, marketOf({ market: 'us', closures: [] }));

async function machines(files: Record<string, string>) {
  const cwd = join(
    scratch(Object.fromEntries(Object.entries(files).map(([name, text]) => [`desk/${name}`, text]))),
    'desk',
  );
  const { documents } = (await testPorts()).store;
  const written: string[] = [];
  const noting = {
    get: documents.get,
    transact: (work) =>
      documents.transact(({ get, set }) => work({ get, set: (key, value) => written.push(key) && set(key, value) })),
  };
  const copies = storedCopies(noting, scratch());
  /** Does the work as a machine would that lacks the folder. */
  async function elsewhere<T>(work: () => Promise<T>) {
    renameSync(cwd, `${cwd}.hidden`);
    return work().finally(() => renameSync(`${cwd}.hidden`, cwd));
  }
  return { cwd, copies, written, elsewhere };
}

test('the copy of a data folder follows changed and removed files, and takes nothing but data', async () => {
  const files = { ...marketFiles({ AAA: {}, BBB: {} }), 'market/.env': 'KEY=1', 'market/keys.pem': 'x' };
  const { cwd, copies, written, elsewhere } = await machines(files);
  const path = join(cwd, 'market');
  const source = copies.sourceAt(path, open);
  const read = async (from = source) => [await from.catalog(), await from.histories(['AAA']), await from.has('BBB')];
  const refresh = () => copies.refresh(join(cwd, 'bullpen.yml'), path);

  await expect(elsewhere(read)).rejects.toThrow(`${path} does not exist`);
  await refresh();
  expect(await elsewhere(read)).toEqual(await read(open(path)));
  expect(written.splice(0).filter((key) => /env|pem/.test(key))).toEqual([]);

  appendFileSync(join(path, 'bars/SPY.csv'), '2025-07-01,2000,2001,1999,2000,1000\n');
  rmSync(join(path, 'bars/BBB.csv'));
  await refresh();
  await refresh();
  await elsewhere(refresh);
  expect(written.map((key) => key.split('/').at(-1))).toEqual(['BBB.csv', 'SPY.csv', 'market']);
  expect(await elsewhere(read)).toMatchObject([{ latest: '2025-07-01' }, expect.anything(), false]);
});

test("a schedule's settings come from the copy, prompts included, only where the file is absent", async () => {
  const config = 'project: far\nagents: { prompts: { bull: bull.md } }\n';
  const { cwd, copies, elsewhere } = await machines({ 'bullpen.yml': config, 'bull.md': 'Be brief.' });
  const [path, settings] = [join(cwd, 'bullpen.yml'), loadConfig({ cwd })];
  await copies.refresh(path);
  writeFileSync(path, 'project: near');
  expect((await copies.settingsOf({ cwd })).config.project).toBe('near');
  expect(await elsewhere(() => copies.settingsOf({ cwd }))).toEqual(settings);

  writeFileSync(path, 'risk: { restrcted: [AAA] }');
  await copies.refresh(path);
  await expect(copies.limitsOf({ configPath: path, market: 'us' })).rejects.toThrow(/restricted/);
});
