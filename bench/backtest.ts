import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { normal, seeded } from '../test/support/random.js';
import { hasSharedData, SHARED_DATA } from '../test/support/shared.js';
import { against, bullpen, inScratch, percentile, timed, US } from './support.js';

const run = promisify(execFile);
const [STOCKS, FUNDS] = [join(SHARED_DATA, 'us'), join(SHARED_DATA, 'us_funds')];
const PEERS = process.env.BULLPEN_PEERS || join(tmpdir(), 'bullpen-peers');
const ROUNDS = Number(process.env.BULLPEN_ROUNDS || 3);

/** Loaded into the command, so that it tells what it used as it exits. */
const METER = `import { writeFileSync } from 'node:fs';
process.on('exit', () => writeFileSync('usage.json', JSON.stringify(process.resourceUsage())));`;
const METERED = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(METER)}` };

const MOMENTUM = ['--data', STOCKS, '--from', '2021-01-29', '--set', 'strategy.use=momentum', 'strategy.params.top=8'];
const COUNTS = Array.from({ length: 24 }, (_, at) => String(at + 3));
const RACES: [label: string, ours: string[], peer: string[], target: number][] = [
  ['Monthly momentum', ['backtest', ...MOMENTUM], ['bt_momentum.py', STOCKS, '2021-01-29', '8'], 0.5],
  [
    'Monthly 60/40',
    [
      'backtest',
      '--data',
      FUNDS,
      '--from',
      '2006-01-03',
      '--set',
      'strategy.use=allocation',
      'strategy.params.weights={SPY: 0.6, AGG: 0.4}',
    ],
    ['bt_allocation.py', FUNDS, '2006-01-03'],
    0.3,
  ],
  [
    'A sweep of 24',
    ['sweep', ...MOMENTUM, '--vary', 'strategy.params.top=3..26'],
    ['bt_momentum.py', STOCKS, '2021-01-29', ...COUNTS],
    0.1,
  ],
  ['team, daily', ['backtest', '--data', STOCKS, '--from', '2020-01-02'], ['vectorbt_rule.py', STOCKS], 0.55],
];

/** In seconds, from an empty home, so that nothing saved is used again. */
async function ours(folder: string, args: string[]): Promise<number> {
  rmSync(join(folder, '.bullpen'), { recursive: true, force: true });
  return (await timed(() => bullpen(folder, [...args, '--to', '2025-12-31'], METERED))) / 1000;
}

async function race(folder: string): Promise<void> {
  if (!existsSync(PEERS))
    await run('micromamba', ['create', '-y', '-q', '-p', PEERS, '-c', 'conda-forge', 'bt', 'vectorbt']);
  const peer = ([script = '', ...args]: string[]) =>
    run(join(PEERS, 'bin/python'), [join(SHARED_DATA, '../peers', script), ...args], { cwd: folder });
  await peer(['vectorbt_rule.py', STOCKS]); // It compiles its loops on first use.
  for (const [label, args, theirs, target] of RACES) {
    const rounds: number[][] = [];
    for (let round = 0; round < ROUNDS; round++)
      rounds.push([await ours(folder, args), (await timed(() => peer(theirs))) / 1000]);
    const [own = 0, other = 1] = [0, 1].map((side) =>
      percentile(
        rounds.map((times) => times[side] ?? 0),
        0.5,
      ),
    );
    const ratio = own / other;
    console.log(
      `${label}: ${own.toFixed(1)} s against ${other.toFixed(1)} s, ${ratio.toFixed(2)} (target ${target}: ${against(ratio, target)})`,
    );
  }
}

function writeWalks(folder: string, count: number): string {
  const [path, random, dates] = [join(folder, 'walks'), seeded(1), US.calendar.between('2005-01-03', '2025-12-31')];
  mkdirSync(path);
  for (let stock = 0; stock <= count; stock++) {
    let close = 50;
    const rows = dates.map((date) => {
      const open = close;
      close = Math.max(Number((close * (1.0004 + 0.015 * normal(random))).toFixed(2)), 1);
      return [date, open, Math.max(open, close), Math.min(open, close), close, 5e7].join(',');
    });
    writeFileSync(
      join(path, `${stock === 0 ? 'SPY' : `S${stock}`}.csv`),
      `date,open,high,low,close,volume\n${rows.join('\n')}\n`,
    );
  }
  return path;
}

export const backtest = (): Promise<void> =>
  inScratch(async (folder) => {
    console.log(`Whole commands with no model, each beside its peer; medians of ${ROUNDS}.`);
    if (hasSharedData) await race(folder);
    else console.log(`Skipped the peers: ${SHARED_DATA} is not there.`);
    const large = [
      'backtest',
      '--data',
      writeWalks(folder, 500),
      '--from',
      '2006-01-03',
      '--set',
      'strategy.use=momentum',
    ];
    const seconds = await ours(folder, large);
    const mb = JSON.parse(readFileSync(join(folder, 'usage.json'), 'utf8')).maxRSS / 1024;
    console.log(
      `500 symbols over 20 years, monthly: ${seconds.toFixed(1)} s (target 20: ${against(seconds, 20)}), ${mb.toFixed(0)} MB (target 1,024: ${against(mb, 1024)})`,
    );
  });
