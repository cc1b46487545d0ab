import { isLiveData, isSimulated, placeOfData } from '../../domain/config.js';
import { outagesIn } from '../../domain/data/gate.js';
import { dateOf, dayOf } from '../../domain/dates.js';
import { BullpenError, messageOf } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { lostFeature } from '../../domain/team/call.js';
import { allModels, type ModelSpec, modelName } from '../../domain/team/config.js';
import { plural } from '../../domain/text.js';
import type { ModelRequest } from '../../ports/models.js';
import type { AppContext } from '../context.js';
import { attentionFor } from '../guard/attention.js';
import { chooseAccount } from '../portfolio/view.js';
import { meetBroker, refuseOldData, refuseSampleAtBroker } from '../runs/opening.js';
import { requireRedis } from '../runs/start-command.js';
import { loadSchedules } from '../schedules/records.js';
import { loadPrepared } from '../strategies/rebalance.js';
import { hasWorker, refreshCopies } from './readiness.js';

export interface Finding {
  name: string;
  ok: boolean;
  detail: string;
}

/** How long before the calendar's table of holidays ends a person is told. */
const CALENDAR_NOTICE_DAYS = 183;

/** The items of the attention list that leave a holding or the owner without protection. */
const ENDANGERING = [
  'no-stop',
  'exit-unfinished',
  'guard-failing',
  'guard-off',
  'missed-run',
  'dead-channel',
  'blocked',
];

function fail(detail: string): never {
  throw new BullpenError('doctor', detail);
}

/** Each says what it found, or throws what is wrong and how to mend it. */
const CHECKS: Record<string, (app: AppContext) => Promise<string>> = {
  async config(app): Promise<string> {
    const { config, path } = app.settings();
    const from = app.hasConfigFile() ? path : 'the defaults ("bullpen init" writes a file)';
    return `project ${config.project}, market ${config.market}, ${config.broker.kind} broker, from ${from}`;
  },
  async data({ ports, settings }): Promise<string> {
    const { config } = settings();
    const source = ports.sourceFor(config);
    const { universe, latest, benchmark } = await source.catalog();
    if (isLiveData(config)) {
      const histories = await source.histories(universe.slice(0, 1).map(({ symbol }) => symbol));
      const errors = [...histories.values()].flatMap((history) => ('error' in history ? [history.error] : []));
      for (const fault of [...errors, ...outagesIn(histories.values())]) fail(fault);
    }
    return `${plural(universe.length, 'symbol')} to ${latest}, benchmark ${benchmark ?? 'none'}, in ${placeOfData(config)}`;
  },
  async broker(app): Promise<string> {
    const { config } = app.settings();
    if (isSimulated(config)) return 'simulated; no order leaves this machine';
    await app.joinRedis();
    const met = await meetBroker(app.ports, config);
    const { cash, positions } = await app.ports.brokerFor(met.config, app.ports.nowMs).statement();
    refuseSampleAtBroker(config);
    await refuseOldData(app.ports, met);
    const money = config.broker.live ? 'REAL MONEY' : 'its paper account';
    return `${config.broker.kind}, ${money}: ${met.config.broker.account}, cash ${cash}, ${plural(positions.length, 'holding')}`;
  },
  async plugins({ ports, settings }): Promise<string> {
    const prepared = await loadPrepared(ports, settings());
    if (typeof prepared === 'string') return fail(prepared);
    const { analysts, rules, strategy } = await ports.plugins.load(settings().plugins ?? []);
    const names = [
      ...(strategy ? [`strategy ${strategy.name}`] : []),
      ...analysts.map(({ name }) => `analyst ${name}`),
      ...rules.map(({ name }) => `rule ${name}`),
    ];
    return names.join(', ') || 'none';
  },
  async calendar({ ports, settings }): Promise<string> {
    const { calendar } = marketOf(settings().config);
    const today = calendar.dateAt(ports.nowMs());
    const found = `${today} is ${calendar.isOpen(today) ? 'a' : 'no'} trading day; the next is ${calendar.next(today)}`;
    const unknown = [today, dateOf(dayOf(today) + CALENDAR_NOTICE_DAYS)].find((date) => !calendar.isCertain(date));
    if (unknown === undefined) return found;
    return (
      `${found}. Warning: the calendar lacks the movable holidays of ${unknown.slice(0, 4)}, so runs will learn of ` +
      'them from the broker or the data. Update Bullpen, or list them under "closures" in the config.'
    );
  },
  async store({ ports, home }): Promise<string> {
    const accounts = await ports.store.ledger.accounts();
    const halted = accounts.filter(({ halt }) => halt !== null).map(({ id }) => `; ${id} is halted`);
    return `${ports.copies ? 'PostgreSQL, at DATABASE_URL' : home}, ${plural(accounts.length, 'account')}${halted.join('')}`;
  },
  async schedules(app): Promise<string> {
    const active = (await loadSchedules(app.ports)).filter(({ paused }) => !paused).map(({ name }) => name);
    if (active.length === 0) return 'none is on';
    // Asked before this command starts a worker of its own.
    if (await hasWorker(app, 'lasting')) return `${active.join(', ')}, served by a lasting worker`;
    return fail(
      `no lasting worker serves ${active.join(', ')}. Run "bullpen up --detach", and "bullpen service install" to have it back after a reboot.`,
    );
  },
  async 'kill switch'(app): Promise<string> {
    await app.joinRedis();
    const kill = await app.ports.store.kill.get();
    if (kill === null && !(await app.ports.bus?.isKilled())) return 'off';
    return fail(`on${kill ? `, tripped by ${kill.by}` : ''}. Clear it with "bullpen resume".`);
  },
};

export async function tryCheck(name: string, check: () => Promise<string>): Promise<Finding> {
  return check().then(
    (detail) => ({ name, ok: true, detail }),
    (error: unknown) => ({ name, ok: false, detail: messageOf(error) }),
  );
}

const PROBE: ModelRequest = {
  system: 'Answer with one JSON object and nothing else.',
  prompt: 'Answer: {"ok": true}',
  answer: {
    name: 'probe',
    schema: { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'], additionalProperties: false },
  },
  tools: [],
};

async function tryModel({ ports }: Pick<AppContext, 'ports'>, spec: ModelSpec): Promise<string> {
  const name = modelName(spec);
  const startMs = ports.nowMs();
  const result = await ports.models.complete(spec, PROBE, new AbortController().signal);
  if ('failure' in result) return fail(`${name}: ${result.failure.message}`);
  const { finish, text, without = [] } = result.reply;
  if (finish === 'refusal') return fail(`${name}: the model refused`);
  if (finish === 'length') return fail(`${name}: the reply was cut off; raise maxOutputTokens`);
  if (text.trim() === '') return fail(`${name}: the reply was empty`);
  const answered = `${name} answered in ${Math.round(ports.nowMs() - startMs)} ms`;
  return [answered, ...without.map((feature) => lostFeature('It', feature))].join('. ');
}

/** One tiny call to each distinct model, all at once. */
export async function checkModels(app: Pick<AppContext, 'ports' | 'settings'>): Promise<Finding[]> {
  const specs = allModels(app.settings().config.models);
  if (specs.length === 0)
    return [
      { name: 'model', ok: true, detail: 'none, so the analysts are rule-based; --model provider:name sets one' },
    ];
  const distinct = new Map(specs.map((spec) => [`${modelName(spec)} ${spec.baseUrl} ${spec.apiKeyEnv}`, spec]));
  return Promise.all([...distinct.values()].map((spec) => tryCheck('model', () => tryModel(app, spec))));
}

/** Looks at everything that a run needs, and ends by really starting the services. */
export async function diagnose(app: AppContext): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    const finding = await tryCheck(name, () => check(app));
    // A broken config would otherwise be reported by every check that reads it.
    if (!findings.some(({ detail }) => detail === finding.detail)) findings.push(finding);
  }
  const account = await chooseAccount(app)
    .catch(async () => (await app.ports.store.ledger.accounts())[0] ?? null)
    .catch(() => null);
  for (const { code, message } of await attentionFor(app.ports, account).catch(() => [])) {
    if (code !== 'kill-switch') findings.push({ name: 'attention', ok: !ENDANGERING.includes(code), detail: message });
  }
  const configured = findings.some(({ name, ok }) => name === 'config' && ok);
  if (configured) findings.push(...(await checkModels(app)));
  const started = await tryCheck('services', async () => {
    const { temporal } = (await app.session()).endpoints;
    if (configured) await requireRedis(app, app.settings().config);
    if (configured) await refreshCopies(app);
    if (!(await hasWorker(app, 'any'))) fail(`no worker is serving Temporal at ${temporal}. Start "bullpen worker".`);
    return `a worker is serving Temporal at ${temporal}`;
  });
  return [...findings, ...(await app.services.locate()), started];
}
