import type { Order } from '../../src/domain/orders/order.js';
import type { HttpReply, HttpRequest } from '../../src/platform/http/context.js';
import { type CallKind, deliver, type FakeRequest, type Fault, INSTANT_FAULTS } from '../support/brokers/fake.js';
import { judgeArrival } from './judge.js';
import { whole } from './scenario.js';
import type { World } from './world.js';

const FAULTS = [...INSTANT_FAULTS, 'late-request', 'late-reply'] as const;
/** Far beyond the timeout and the time allowed for a lookup together. */
const LONGEST_DELAY_MS = 20_000;

function faultFor(world: World, kind: CallKind): Fault | undefined {
  if (!world.strikes(kind === 'submit' || kind === 'cancel' ? 'writeFault' : 'readFault')) return undefined;
  const fault = world.random.pick(FAULTS);
  if (kind === 'submit') world.count(`send: ${fault}`);
  if (fault !== 'late-request' && fault !== 'late-reply') return fault;
  const ms = world.delay(world.random.pick([3000, LONGEST_DELAY_MS]));
  return fault === 'late-request' ? { delayRequestMs: ms } : { delayReplyMs: ms };
}

/** What the broker does with a request is decided as it arrives. */
function arrive(world: World, request: FakeRequest, kind: CallKind, cause: Order | undefined): HttpReply {
  const { fake, random } = world;
  if (kind !== 'submit' && kind !== 'cancel') return fake.handle(request);
  const fills = world.strikes('fill');
  Object.assign(fake.settings, {
    autoFill: fills,
    fillOnCancel: fills ? whole(random, 1, 150) : 0,
    lookupLagMs: world.strikes('lag') ? world.delay(random.pick([3000, LONGEST_DELAY_MS])) : 0,
    failCancels: world.strikes('failedCancel') ? 1 : 0,
    refuse: world.strikes('refusal') ? 'not today' : null,
  });
  if (fake.kind === 'alpaca') {
    fake.cancelDelayMs = world.strikes('lag') ? world.delay(3000) : 0;
    fake.refuseResends = world.strikes('refusal', 5);
  }
  const sharesFilled = () => fake.orders.reduce((total, { filled }) => total + filled, 0);
  const [known, filled, failing] = [fake.orders.length, sharesFilled(), fake.settings.failCancels];
  const reply = fake.handle(request);
  if (kind === 'cancel' && sharesFilled() > filled) world.count('fill racing a cancel');
  if (fake.settings.failCancels < failing) world.count('failed cancel');
  const made = fake.orders[known];
  world.trace?.(
    `broker: ${kind} ${cause?.key ?? request.body?.match(/ORGN_ODNO":"0*(\d+)/)?.[1] ?? request.url.slice(-8)} -> ${made?.id ?? `${reply.status} ${reply.text.slice(0, 80)}`}`,
  );
  if (kind === 'submit') judgeArrival(world, cause, made, reply);
  return reply;
}

/** A KIS request names no key, so it is put down to the latest send of its process that has its terms. */
function causeOf({ body = '{}' }: FakeRequest, sending: Order[]) {
  const {
    symbol,
    qty,
    stop_price,
    limit_price = stop_price,
    PDNO = symbol,
    ORD_QTY = qty,
    ORD_UNPR = limit_price,
  } = JSON.parse(body);
  return sending.findLast(
    (order) => order.symbol === PDNO && order.quantity === Number(ORD_QTY) && order.limitPrice === ORD_UNPR,
  );
}

/** One request. It goes on its way whatever becomes of its sender, also after the timeout. */
export function transmit(world: World, name: string, request: HttpRequest, sending: Order[]): Promise<HttpReply> {
  const { fake, time, random } = world;
  const kind = fake.kindOf(request);
  const fault = faultFor(world, kind);
  const cause = kind === 'submit' ? causeOf(request, sending) : undefined;
  world.trace?.(`${name}: asks the broker (${kind}) ${cause?.key ?? ''} ${fault ? JSON.stringify(fault) : ''}`);
  const door = { ...fake, handle: () => arrive(world, request, kind, cause) };
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(new Error('no reply'));
    if (fault !== undefined) time.after(request.timeoutMs, giveUp);
    time
      .sleep(random.between(1, 40))
      .then(() => deliver(door, request, fault, time.sleep))
      .then((reply) => {
        // Of the broken connections, some are reset and some go silent.
        if (reply !== null) time.after(random.between(1, 40), () => resolve(reply));
        else if (random.chance(0.5)) giveUp();
      })
      .catch((error) => world.violate('harness', error.stack));
  });
}
