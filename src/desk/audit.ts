import { type Account, receivableCash } from '../domain/account/account.js';
import { settle } from '../domain/account/bookkeeping.js';
import type { Books } from '../domain/account/books.js';
import { replayEntry } from '../domain/account/entries.js';
import { dec } from '../domain/money.js';
import type { Desk } from './desk.js';

export interface Audit {
  ok: boolean;
  events: number;
  /** Keep this elsewhere: whoever can rewrite the whole store can rewrite the chain, but not a hash you hold. */
  head: string;
  accounts: number;
  faults: string[];
}

function figures(books: Books): Record<string, string> {
  const { cash, realised, income, positions } = books;
  const held = Object.entries(positions).map(([symbol, { quantity, cost }]) => [
    symbol,
    `${quantity} costing ${dec(cost)}`,
  ]);
  const sums = { cash, 'realised profit': realised, income, receivables: receivableCash(books) };
  return Object.fromEntries([...Object.entries(sums).map(([name, amount]) => [name, dec(amount).toString()]), ...held]);
}

function differences(id: string, account: Account | undefined, rebuilt: Books | undefined): string[] {
  const ledger = account ? figures(settle(account, Number.POSITIVE_INFINITY)) : {};
  const log = rebuilt ? figures(rebuilt) : {};
  return Object.keys({ ...ledger, ...log })
    .filter((name) => ledger[name] !== log[name])
    .map((name) => `${id}: the ledger has ${name} ${ledger[name] ?? 'none'} and the log ${log[name] ?? 'none'}`);
}

/** Checks the hash chain, and rebuilds every account from the log alone to compare it with the ledger. */
export async function audit({ ports }: Desk): Promise<Audit> {
  const rebuilt = new Map<string, Books>();
  const { events, head, fault, accounts } = await ports.store.events.verify((event) => replayEntry(rebuilt, event));
  const stored = new Map(accounts.map((account) => [account.id, account]));
  const ids = [...new Set([...stored.keys(), ...rebuilt.keys()])];
  const faults = fault === null ? ids.flatMap((id) => differences(id, stored.get(id), rebuilt.get(id))) : [fault];
  return { ok: faults.length === 0, events, head, accounts: ids.length, faults };
}
