import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { startRun } from '../../src/app/runs/start.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { filesSource } from '../../src/integrations/files/source.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { storedCopies } from '../../src/platform/copies/index.js';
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
  const faults = { at: '' };
  const noting = {
    get: documents.get,
    transact: (work) =>
      documents.transact(({ get, set }) =>
        work({
          get,
          set: (key, value) => {
            if (basename(key) === faults.at) throw new Error('broken off');
            written.push(key);
            return set(key, value);
          },
        }),
      ),
  };
  const copies = storedCopies(noting, scratch());
  /** Does the work as a machine would that lacks the folder. */
  async function elsewhere<T>(work: () => Promise<T>) {
    renameSync(cwd, `${cwd}.hidden`);
    return work().finally(() => renameSync(`${cwd}.hidden`, cwd));
  }
  return { cwd, copies, written, faults, elsewhere };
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
  expect(written.map((key) => basename(key))).toEqual(['market', 'BBB.csv', 'SPY.csv', 'market']);
  expect(await elsewhere(read)).toMatchObject([{ latest: '2025-07-01' }, expect.anything(), false]);
});

test('a file that is put back after a copy was broken off is copied again', async () => {
  const { cwd, copies, faults, elsewhere } = await machines(marketFiles({ AAA: {} }));
  const path = join(cwd, 'market');
  const refresh = () => copies.refresh(join(cwd, 'bullpen.yml'), path);
  const files = ['AAA', 'SPY'].map((symbol) => join(path, `bars/${symbol}.csv`));
  const originals = files.map((file) => readFileSync(file));
  await refresh();
  for (const file of files) appendFileSync(file, '2025-07-01,2000,2001,1999,2000,1000\n');
  faults.at = 'SPY.csv';
  await expect(refresh()).rejects.toThrow('broken off');

  faults.at = '';
  for (const [index, file] of files.entries()) writeFileSync(file, originals[index]);
  await refresh();
  const expected = await open(path).histories(['AAA']);
  expect(await elsewhere(() => copies.sourceAt(path, open).histories(['AAA']))).toEqual(expected);
});

test('a copy follows bar files that have moved out of their bars folder', async () => {
  const { cwd, copies, elsewhere } = await machines(marketFiles({ AAA: {} }));
  const path = join(cwd, 'market');
  const hasStock = async () => {
    await copies.refresh(join(cwd, 'bullpen.yml'), path);
    return elsewhere(() => copies.sourceAt(path, open).has('AAA'));
  };
  expect(await hasStock()).toBe(true);
  renameSync(join(path, 'bars/AAA.csv'), join(path, 'AAA.csv'));
  rmSync(join(path, 'bars'), { recursive: true });
  expect(await hasStock()).toBe(true);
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

test("a worker that starts a run leaves the copy of the config as a person's command made it", async () => {
  const { cwd, copies } = await machines({ 'bullpen.yml': 'risk: { restricted: [AAA] }' });
  const ports = Object.assign(await testPorts(), { copies });
  const restricted = async (id: string) => {
    await startRun({ ports, settings: () => loadConfig({ cwd }) }, { kind: 'run', id });
    return (await copies.limitsOf({ configPath: join(cwd, 'bullpen.yml'), market: 'us' }))?.restricted;
  };
  expect(await restricted('by-hand')).toEqual(['AAA']);
  writeFileSync(join(cwd, 'bullpen.yml'), 'risk: { restricted: [] }');
  ports.engine = {};
  expect(await restricted('by-a-worker')).toEqual(['AAA']);
  ports.engine = null;
  expect(await restricted('by-hand-again')).toEqual([]);
});
