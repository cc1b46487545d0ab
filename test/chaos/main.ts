// npm run chaos -- [--kills N] [--seed N]
import { chaos } from './chaos.js';
import { beginScript, elapsed, endScript, listed } from './script.js';

const { kills: least, seed } = await beginScript('chaos', { kills: 200, seed: 1 });

let told = 0;
const report = await chaos(least, seed, (count) => {
  if (count - told < 12) return;
  told = count;
  console.error(`${count} kills of ${least} after ${elapsed()}`);
});

console.log(`Seed ${seed}, ${elapsed()}
Kills: ${listed(report.kills)}
  with an order in flight: ${report.inFlight}, of them ${report.atSubmit} while a submit was at the broker
Resets: ${listed(report.resets)}
Runs: ${listed(report.runs)}
  failed: ${listed(report.failures)}`);
for (const one of report.brokers) {
  console.log(`${one.broker}: ${one.atBroker} orders in its books, ${one.partlyFilled} ended part filled; ${one.faults} network faults
  ledger: ${listed(one.states)}
  placed: ${listed(one.purposes)}
  denied: ${listed(one.denials)}
  unknown until a person settled them: ${one.settled}
  duplicates: ${one.duplicates.length}, lost: ${one.lost.length}`);
}
console.log(`Audited: ${report.events} events`);
endScript(report.faults);
