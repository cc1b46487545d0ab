import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '../../src/domain/errors.js';
import type { Dice } from '../chaos/dice.js';
import { every } from '../chaos/traffic.js';
import { settleByHand } from '../chaos/venue.js';
import { type Rig, until } from '../durability/rig.js';
import type { ScaleAccount } from './accounts.js';

/** Runs open at once, of ours and of the floor's. */
export const AT_ONCE = 16;
/** The share of an account's days on which two runs race for it. */
const RACES = 0.15;
/** Only keeps a lost run from hanging the rest. The judge reports it. */
const PATIENCE_MS = 120_000;

export const ordersOf = async ({ ports }: Rig, { idPrefix }: ScaleAccount) => {
  const id = (await ports.store.ledger.accounts()).find((account) => account.id.startsWith(idPrefix))?.id;
  return id === undefined ? [] : ports.store.ledger.orders({ accountId: id });
};

/** Takes the accounts in turn through consecutive days. An account's day begins when its last day's runs have closed. */
export function openTraffic(rig: Rig, accounts: ScaleAccount[], dice: Dice) {
  const started: { runId: string; asOf: string; account: ScaleAccount; racing: boolean }[] = [];
  const lastDays = new Map<ScaleAccount, Promise<unknown>>();
  const limit = pLimit(AT_ONCE);
  let turn = 0;

  /** A start that fails is repeated under the same id, as a user would. */
  async function run(runId: string, asOf: string, config: object) {
    let refusal = '';
    const launch = () =>
      rig.launch(runId, { asOf, config }).then(
        () => true,
        (error) => {
          refusal = messageOf(error);
        },
      );
    await until(launch, () => `${runId} to start: ${refusal}`);
    const closed = rig.client.workflow.getHandle(runId).result();
    await Promise.race([closed.catch(() => undefined), sleep(PATIENCE_MS, null, { ref: false })]);
  }

  async function settle(account: ScaleAccount) {
    const ledger = await ordersOf(rig, account);
    for (const order of ledger.filter(({ needsPerson }) => needsPerson)) {
      if (account.fake) await settleByHand(rig, account.fake, order, ledger);
    }
  }

  function nextDay(most: number, onClosed: () => void) {
    const account = accounts[turn % accounts.length];
    const asOf = account.days[Math.floor(turn++ / accounts.length)];
    const racing = most > 1 && dice.next() < RACES;
    // The rival scans more symbols, so the two want some of the same orders and some of their own.
    const configs = [account.config, ...(racing ? [{ ...account.config, scanner: { top: 10 } }] : [])];
    const runIds = configs.map((_, nth) => `${account.name}-${asOf}-${nth}`);
    started.push(...runIds.map((runId) => ({ runId, asOf, account, racing })));
    const day = Promise.resolve(lastDays.get(account)).then(() => {
      account.dawn(asOf);
      return Promise.all(runIds.map((runId, nth) => limit(run, runId, asOf, configs[nth]).then(onClosed)));
    });
    lastDays.set(account, day);
  }

  const doubtful = accounts.filter(({ fake }) => fake?.kind === 'kis');
  return {
    started,
    /** Resolves when `count` more runs have closed. */
    async play(count: number, onClosed = () => {}) {
      for (const total = started.length + count; started.length < total; ) nextDay(total - started.length, onClosed);
      await Promise.all(lastDays.values());
    },
    stop: every(2000, () => Promise.all(doubtful.map(settle))),
  };
}

export type Traffic = ReturnType<typeof openTraffic>;
