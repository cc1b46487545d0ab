import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { marketFiles } from '../support/market.js';
import { startModelServer } from '../support/model-server.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';

const BIN = fileURLToPath(new URL('../../bin/bullpen.js', import.meta.url));

export const markup = (where: string) => `<img src=x id=${where} onerror=alert(1)>`;

function writeMarket(cwd: string) {
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  };
  const invented = marketFiles({ AAPL: { drift: 0.003 } });
  if (hasSharedData) cpSync(join(SHARED_DATA, 'us'), join(cwd, 'market'), { recursive: true });
  else for (const [name, text] of Object.entries(invented)) write(name, text);
  const universe = readFileSync(join(cwd, 'market/universe.csv'), 'utf8');
  write('market/universe.csv', universe.replace(/^AAPL,[^,]*/m, `AAPL,${markup('name')}`));
  const news = { published_at: '2025-05-15T14:00:00Z', symbol: 'AAPL', source: 'Reuters' };
  write('market/news.jsonl', JSON.stringify({ ...news, headline: `AAPL wins ${markup('headline')}` }));
}

/** `bullpen up` as a user starts it, with a fake model that says buy, but only once `letModelsSpeak` is called. */
export async function startConsole() {
  const cwd = mkdtempSync(join(tmpdir(), 'bullpen-'));
  let letModelsSpeak = () => {};
  const allowed = new Promise<void>((resolve) => {
    letModelsSpeak = resolve;
  });
  const models = await startModelServer(async ({ role, evidence }) => {
    await allowed;
    const claims = [{ text: 'The evidence supports it.', evidence: evidence.slice(-3) }];
    return role === 'moderator' ? undefined : { answer: { summary: markup('reply'), claims } };
  });
  writeMarket(cwd);
  const config = {
    data: { source: 'files', path: 'market' },
    approval: { mode: 'always' },
    vote: { buyAbove: 0.05 },
    models: { default: { ...models.spec(), price: { input: 1, output: 2 } } },
  };
  writeFileSync(join(cwd, 'bullpen.yml'), JSON.stringify(config));
  const env = { ...process.env, BULLPEN_HOME: join(cwd, '.bullpen') };
  const bullpen = async (...args: string[]) =>
    JSON.parse((await promisify(execFile)(process.execPath, [BIN, ...args, '--json'], { cwd, env })).stdout);
  async function stop() {
    letModelsSpeak();
    await bullpen('down');
    await models.close();
    rmSync(cwd, { recursive: true, force: true });
  }
  return { bullpen, letModelsSpeak, stop };
}
