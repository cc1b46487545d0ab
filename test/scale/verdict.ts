import { audit } from '../../src/app/portfolio/books.js';
import { configSchema } from '../../src/domain/config.js';
import type { EventEnvelope } from '../../src/domain/runs/event.js';
import { judge } from '../chaos/judge.js';
import { tally } from '../chaos/script.js';
import type { Rig } from '../durability/rig.js';
import type { ScaleAccount } from './accounts.js';
import { endedInDoubt, holdingFaults, runFaults } from './judge.js';
import { limitsPassed } from './limits.js';
import { ordersOf, type Traffic } from './traffic.js';

type Reasoned = { reasons: { rule: string }[] };

async function heldAtBroker({ ports }: Rig, { fake, config }: ScaleAccount) {
  if (fake) return fake.positions;
  const { positions } = await ports.brokerFor(configSchema.parse(config), Date.now).statement();
  return new Map(positions.map(({ symbol, quantity }) => [symbol, quantity]));
}

async function accountFaults(rig: Rig, account: ScaleAccount, log: EventEnvelope[], asOfs: Map<string, string>) {
  const { fake, idPrefix, name, terms } = account;
  const events = log.filter(({ payload }) => String(payload.account).startsWith(idPrefix));
  const faults = [...limitsPassed(events, asOfs, terms), ...holdingFaults(events, await heldAtBroker(rig, account))];
  if (fake) {
    const ledger = await ordersOf(rig, account);
    const booked = (await rig.ports.store.ledger.read({ accountId: ledger[0]?.accountId ?? '' })).account;
    const { duplicates, lost } = judge({ fake, asked: [], ledger, positions: booked?.positions ?? {} });
    faults.push(...duplicates, ...lost, ...(fake.orders.length === 0 ? ['no order reached its broker'] : []));
  }
  return faults.map((what) => `${name}: ${what}`);
}

/** The rules that shrank or refused an order: in the plan, and at the claim, where a race is decided. */
function bindings(log: EventEnvelope[]) {
  const payloads = (pattern: RegExp) =>
    log.flatMap(({ event_type, payload }) => (pattern.test(event_type) ? [payload] : []));
  const rules = (all: Reasoned[]) => all.flatMap(({ reasons }) => reasons.map(({ rule }) => rule));
  const decisions = payloads(/^RISK_DONE$/).flatMap(
    ({ decision }) => (decision as { decisions: Reasoned[] }).decisions,
  );
  return {
    inPlans: tally(rules(decisions).filter((rule) => rule !== 'vote')),
    atClaims: tally(rules(payloads(/^ORDER_(SENT|DENIED)$/) as Reasoned[])),
  };
}

/** Gathers the evidence once everything has ended, and puts it to the judges. */
export async function verdictOn(rig: Rig, accounts: ScaleAccount[], { started }: Traffic) {
  const log: EventEnvelope[] = [];
  await rig.ports.store.events.verify((event) => log.push(event));
  const faults = (await audit(rig.app)).faults.map((what) => `audit: ${what}`);
  const outcomes: string[] = [];
  for (const { runId, account } of started) {
    const events = log.filter(({ correlation_id }) => correlation_id === runId);
    const workflow = await rig.engine.closedAs(runId);
    faults.push(...runFaults({ runId, atMostOnce: account.fake?.kind === 'kis', workflow }, events));
    const end = events.find(({ event_type }) => event_type === 'RUN_ENDED')?.payload;
    outcomes.push(endedInDoubt(events) ? 'put an unknown order to a person' : String(end?.outcome ?? 'failed'));
  }
  const asOfs = new Map(started.map(({ runId, asOf }) => [runId, asOf]));
  for (const account of new Set(started.map(({ account }) => account))) {
    faults.push(...(await accountFaults(rig, account, log, asOfs)));
  }
  const bound = bindings(log);
  if (Object.keys(bound.inPlans).length === 0) faults.push('no limit bound, so nothing was shown');
  const sent = log.filter(({ event_type }) => event_type === 'ORDER_SENT');
  return {
    outcomes: tally(outcomes),
    racing: started.filter(({ racing }) => racing).length,
    accounts: tally(accounts.map(({ config, fake }) => `${config.market} ${fake?.kind ?? 'paper'}`)),
    sent: tally(sent.map(({ payload }) => String(payload.account).split('/')[2])),
    bound,
    events: log.length,
    faults,
  };
}
