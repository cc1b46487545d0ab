import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesOf, randomMarket } from '../test/research/sweep/markets.js';
import { bullpen, inScratch } from './support.js';

const STOCKS = 12;
const SWEEP = [
  ...[
    'sweep',
    '--data',
    'market',
    '--from',
    '2021-07-01',
    '--json',
    '--set',
    'strategy.use=momentum',
    'strategy.params.skip=0',
  ],
  ...['--vary', 'strategy.params.top=1..5', 'strategy.params.lookback=12..120..12'],
];

async function claims(seed: number, edge: number): Promise<boolean> {
  return inScratch(async (folder) => {
    mkdirSync(join(folder, 'market/bars'), { recursive: true });
    for (const [name, text] of Object.entries(filesOf(randomMarket(seed, STOCKS, { edge }))))
      writeFileSync(join(folder, name), text);
    const { skill, deflatedSharpe, overfitProbability } = JSON.parse(await bullpen(folder, SWEEP));
    console.log(
      `  seed ${seed}: deflated Sharpe ${deflatedSharpe.toFixed(2)}, overfitting ${overfitProbability.toFixed(2)}`,
    );
    return skill;
  });
}

export async function luck(): Promise<void> {
  console.log(`The whole "sweep" command: 50 momentum trials on ${STOCKS} stocks that follow a rising random walk.`);
  for (const [label, edge, markets] of [
    ['a planted edge', 0.003, 3],
    ['no edge', 0, 20],
  ] as const) {
    let claimed = 0;
    for (let seed = 1; seed <= markets; seed++) claimed += Number(await claims(seed, edge));
    console.log(`With ${label}, it claimed skill in ${claimed} of ${markets} markets.`);
  }
}
