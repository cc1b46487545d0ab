import { setTimeout as sleep } from 'node:timers/promises';
import { type AlertSettings, type Channel, channelName, type TelegramChannel } from '../../domain/alerts/config.js';
import type { Notice } from '../../domain/alerts/notice.js';
import { canonicalJson } from '../../domain/digest.js';
import { InputError, messageOf, orRefusal } from '../../domain/errors.js';
import type { Ports } from '../../ports/index.js';
import type { Notifier } from '../../ports/notifier.js';
import type { AppContext } from '../context.js';
import type { Finding } from '../operations/doctor.js';
import { repeat } from '../repeat.js';
import type { Answerer } from '../runs/answer.js';
import { pollButtons } from './buttons.js';
import { deadChannels, noteChannel, openChannel, relay } from './relay.js';

const SETTINGS_KEY = 'alerts:settings';
const ROUND_MS = 1000;
const HEARTBEAT_MS = 60_000;
/** A worker that is told to stop has three seconds in all. */
const FLUSH_MS = 2000;

const briefly = (work: Promise<unknown>): Promise<unknown> =>
  Promise.race([work, sleep(FLUSH_MS, undefined, { ref: false })]);

export interface AlertSetup extends Answerer {
  notifier: Notifier;
  settings(): AlertSettings;
  /** Rejects unless the worker could run a run now. */
  checkHealth(): Promise<unknown>;
}

/** Says each thing once, however many rounds meet it. */
function warner({ log }: Ports): (error: unknown) => void {
  const said = new Set<string>();
  return (error) => {
    if (!said.has(messageOf(error))) log.warn({}, `alerts: ${messageOf(error)}`);
    said.add(messageOf(error));
  };
}

/** A worker's alerts, buttons and heartbeat. Returns the function that sends what is left, briefly, and stops them. */
export async function startAlerts(setup: AlertSetup): Promise<() => Promise<void>> {
  const { ports, notifier } = setup;
  const warn = warner(ports);
  const stopping = new AbortController();
  let settings: AlertSettings = { channels: [], heartbeatEnv: null, consoleUrl: null };
  // The last good settings stay in force, since a broken config is itself a cause of missed runs.
  const reread = async (): Promise<void> => {
    const { documents } = ports.store;
    try {
      const fresh = setup.settings();
      if (canonicalJson(fresh) === canonicalJson(settings)) return;
      settings = fresh;
    } catch (error) {
      warn(error);
      settings = (await documents.get<AlertSettings>(SETTINGS_KEY)) ?? settings;
      return;
    }
    await documents.transact(({ set }) => set(SETTINGS_KEY, settings));
    for (const name of Object.keys(await deadChannels(ports)))
      if (!settings.channels.map(channelName).includes(name)) await noteChannel(ports, name, null);
  };
  /** Each channel goes at its own pace, so that one that hangs holds up no other. */
  const busy = new Map<string, Promise<unknown>>();
  const once = (key: string, work: () => Promise<void>): Promise<unknown> => {
    const current =
      busy.get(key) ??
      work()
        .catch(warn)
        .finally(() => busy.delete(key));
    busy.set(key, current);
    return current;
  };
  const send = (channel: Channel): Promise<unknown> =>
    once(channelName(channel), () => relay(ports, notifier, channel, settings));

  const round = async (): Promise<void> => {
    await reread();
    for (const channel of settings.channels) {
      const fault = notifier.faultOf(channel);
      if (fault !== null) warn(`${channelName(channel)}: ${fault}`);
      void send(channel);
    }
    const bots = settings.channels.filter(
      (one): one is TelegramChannel => one.kind === 'telegram' && Object.keys(one.users).length > 0,
    );
    for (const bot of bots.filter((one) => notifier.faultOf(one) === null)) {
      void once(bot.env, () =>
        pollButtons(setup, notifier, [bot, ...bots.filter(({ env }) => env === bot.env)], stopping.signal),
      );
    }
  };
  const beat = async (): Promise<void> => {
    // With a dead channel the heartbeat's silence may be the only alert that is left.
    if (settings.heartbeatEnv === null || Object.keys(await deadChannels(ports)).length > 0) return;
    await Promise.all([setup.checkHealth(), ports.store.events.lastSeq()]);
    const refusal = await notifier.ping(settings.heartbeatEnv);
    if (refusal !== null) warn(`heartbeat: ${refusal.why}`);
  };

  await reread().catch(warn);
  for (const channel of settings.channels) await openChannel(ports, channel).catch(warn);
  const stops = [repeat(ROUND_MS, round, warn), repeat(HEARTBEAT_MS, beat, warn)];
  return async () => {
    stopping.abort();
    // Twice, since a round that is under way may have read the log before its last events.
    const flushes = settings.channels.map((channel) => send(channel).then(() => send(channel)));
    await briefly(Promise.all([...stops.map((stop) => stop()), ...flushes, ...busy.values()]));
  };
}

/** For a command that needs no worker. Never rejects. A channel that is new begins after `fromSeq`. */
export async function flushAlerts(app: AppContext, notifier: Notifier, fromSeq: number): Promise<void> {
  const flush = async (): Promise<unknown> => {
    const read = orRefusal(() => app.settings().config.alerts);
    const alerts = read instanceof InputError ? await app.ports.store.documents.get<AlertSettings>(SETTINGS_KEY) : read;
    if (alerts === null) return null;
    return Promise.allSettled(
      alerts.channels.map((channel) =>
        openChannel(app.ports, channel, fromSeq).then(() => relay(app.ports, notifier, channel, alerts)),
      ),
    );
  };
  await briefly(flush().catch(() => undefined));
}

/** Sends one message to each channel, and pings the heartbeat. */
export async function testAlerts(app: AppContext, notifier: Notifier): Promise<Finding[]> {
  const { config, path } = app.settings();
  const { channels, heartbeatEnv, consoleUrl } = config.alerts;
  if (channels.length === 0 && heartbeatEnv === null) {
    throw new InputError(
      `No alert is set up. Add a channel to ${path}, such as: alerts: { channels: [{ kind: slack }] }`,
    );
  }
  const lines = [`Alerts of project ${config.project} will come here.`];
  const notice: Notice = {
    kind: 'test',
    title: 'Test',
    lines,
    advice: null,
    eventIds: [],
    runId: null,
    link: consoleUrl,
  };
  const check = async (name: string, sent: ReturnType<Notifier['send']>): Promise<Finding> => {
    const refusal = await sent;
    if (refusal === null) await noteChannel(app.ports, name, null);
    return { name, ok: refusal === null, detail: refusal?.why ?? 'delivered' };
  };
  return Promise.all([
    ...channels.map((channel) => check(channelName(channel), notifier.send(channel, notice))),
    ...(heartbeatEnv === null ? [] : [check(`heartbeat (${heartbeatEnv})`, notifier.ping(heartbeatEnv))]),
  ]);
}
