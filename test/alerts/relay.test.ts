import { expect, test } from 'vitest';
import { startAlerts } from '../../src/app/alerts/alerts.js';
import { pollButtons } from '../../src/app/alerts/buttons.js';
import { openChannel, relay } from '../../src/app/alerts/relay.js';
import { attentionFor } from '../../src/app/guard/attention.js';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { alertsSchema } from '../../src/domain/alerts/config.js';
import { draftEvent } from '../../src/domain/runs/event.js';
import { shadowProject } from '../../src/domain/strategies/release.js';
import type { Ports } from '../../src/ports/index.js';
import { openNotifier } from '../../src/wiring/ports.js';
import { MON, THU, trading, WED } from '../runs/fixtures.js';
import { until } from '../support/cli.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { fakeServices, SECRET } from './services.js';

const AS_OF = '2025-06-27';
const order = { side: 'buy', symbol: 'DEMO01', quantity: 10 } as const;

async function alerting(channels: (object | 'telegram')[] = [{ kind: 'webhook' }], more = {}, given?: Ports) {
  const [ports, fake] = await Promise.all([given ?? testPorts(), fakeServices()]);
  const logged: string[] = [];
  ports.log = { info() {}, warn: (_fields, message) => logged.push(message) };
  let nowMs = Date.now();
  ports.nowMs = () => nowMs;
  const settings = alertsSchema.parse({
    channels: channels.map((one) => (one === 'telegram' ? fake.telegram : one)),
    ...more,
  });
  const notifier = openNotifier(fake.env);
  const send = (by = ports) => Promise.all(settings.channels.map((channel) => relay(by, notifier, channel, settings)));
  let count = 0;
  const happen = (type: string, payload: object) =>
    ports.store.events.append([
      draftEvent({ runId: `e${count++}`, projectId: 'demo', market: 'us' }, 'desk', type, payload),
    ]);
  const kill = (reason: string, by = 'ada') => happen('KILL_TRIPPED', { by, reason });
  await kill('history');
  for (const channel of settings.channels) await openChannel(ports, channel);
  const events = async () => (await ports.store.events.after(0, { limit: 999 })).map(({ event }) => event);
  const pass = (ms: number) => {
    nowMs += ms;
  };
  return {
    ports,
    fake,
    settings,
    notifier,
    logged,
    send,
    happen,
    kill,
    events,
    pass,
    texts: () => fake.got('webhook').map(({ text }) => text),
  };
}

test('a run asks for approval and reports its fill, once each, with its event id and no history', async () => {
  const { ports, fake, send, events } = await alerting(undefined, { consoleUrl: 'https://desk.example/' });
  const person = () => send().then(() => 'approve' as const);
  await runPlainly(ports, { runId: 'r', asOf: AS_OF, order, config: { approval: { mode: 'always' } }, person });
  await Promise.all([send(), send({ ...ports }), send()]);
  await send();
  const [asked, filled, ...rest] = fake.got('webhook');
  expect(asked).toMatchObject({ kind: 'approval', link: 'https://desk.example/#/runs/r' });
  expect(asked.text).toMatch(/buy 10 DEMO01, limit [\d.]+\nWhy you are asked: .*Expires \d{4}.*bullpen approve r/s);
  const fill = (await events()).find(({ event_type }) => event_type === 'FILL_BOOKED');
  expect(filled.text).toMatch(new RegExp(`^Bought 10 DEMO01 at [\\d.]+ .*Event ${fill?.event_id}$`, 's'));
  expect(rest).toEqual([]);
});

test('nothing comes from a shadow, an analysis, or a plan that is answered already', async () => {
  const { ports, send, events, texts } = await alerting([{ kind: 'webhook', only: ['approval', 'failed'] }]);
  const ask = { approval: { mode: 'always' } };
  const person = () => send().then(() => 'approve' as const);
  await runPlainly(ports, {
    runId: 'shadow',
    asOf: AS_OF,
    order,
    person,
    config: { ...ask, project: shadowProject('demo', { id: 'a1' }) },
  });
  await runPlainly(ports, { runId: 'answered', asOf: AS_OF, order, config: ask });
  expect(await runPlainly(ports, { asOf: AS_OF, kind: 'analyze', symbols: ['NONE'] })).toMatchObject({
    status: 'failed',
  });
  await send();
  expect((await events()).filter(({ event_type }) => event_type === 'APPROVAL_REQUESTED')).toHaveLength(2);
  expect(texts()).toEqual([]);
});

test('each kind of trouble is told, and fills that come together share a message', async () => {
  const { fake, send, happen } = await alerting();
  const fill = { ...order, value: '105', account: 'a' };
  await happen('FILL_BOOKED', fill);
  await happen('FILL_BOOKED', { ...fill, side: 'sell' });
  await happen('ORDER_UNKNOWN', { ...order, key: 'bp-1' });
  await happen('ACCOUNT_HALTED', { account: 'a', message: 'down 4%' });
  await happen('POSITIONS_DONE', { alerts: [{ symbol: 'A', kind: 'stop-loss', message: 'fell' }] });
  await happen('POSITIONS_DONE', { alerts: [{ symbol: 'B', kind: 'blocked', message: 'split?' }] });
  await happen('CANARY_ROLLED_BACK', { by: 'threshold', reason: 'it lags', version: 'v2', account: 'a' });
  await happen('RUN_ENDED', { status: 'succeeded', outcome: 'held', errors: [] });
  await happen('RUN_ENDED', { status: 'failed', outcome: 'bad_data', errors: [{ message: 'no bars' }] });
  await happen('RUN_MISSED', { schedule: 'daily', dates: ['2025-05-15'], why: 'down' });
  await send();
  expect(fake.got('webhook').map(({ kind, text }) => [kind, text.split('\n')[0]])).toEqual([
    ['fill', 'Bought 10 DEMO01 at 10.5 in a'],
    ['unknown', 'buy 10 DEMO01, order bp-1'],
    ['halt', 'a: down 4%'],
    ['blocked', 'B is blocked: split?'],
    ['rollback', 'Version v2 in a'],
    ['failed', 'no bars'],
    ['missed', 'down'],
  ]);
  expect(fake.got('webhook')[0]).toMatchObject({ text: expect.stringContaining('Sold 10'), eventIds: { length: 2 } });
});

test('a halt and a block are each told once by the run that finds them, and again by the next', async () => {
  const t = await trading({ ACME: { days: { [WED]: { close: 97 } } } }, { risk: { maxDrawdown: 0.001 } });
  await t.buy(MON, 'ACME', 90);
  const { fake, send } = await alerting([{ kind: 'webhook', only: ['halt', 'blocked'] }], {}, t.ports);
  t.wrapBroker((real) => ({ statement: async () => ({ ...(await real.statement()), positions: [] }) }));
  for (const day of [WED, THU]) await t.run(day);
  await send();
  expect(fake.got('webhook').map(({ runId, title }) => [runId, title])).toEqual([
    [`run-${WED}`, 'Symbol blocked'],
    [`run-${WED}`, 'Account halted'],
    [`run-${THU}`, 'Symbol blocked or unprotected'],
    [`run-${THU}`, 'Run halted'],
  ]);
});

test('a kill is told once, and not again for a run that it ends', async () => {
  const t = await trading({ ACME: {} }, { approval: { mode: 'always' } });
  const { fake, send, events } = await alerting([{ kind: 'webhook', only: ['halt'] }], {}, t.ports);
  const app = {
    ports: t.ports,
    settings: () => ({ config: { project: 'demo', market: 'us' } }),
    joinRedis: async () => {},
  };
  const person = () => tripKillSwitch(app, 'ada').then(() => 'approve' as const);
  await t.buy(MON, 'ACME', 1, { person }).catch(() => {}); // A plain host throws once its run has been ended.
  await send();
  expect((await events()).find(({ event_type }) => event_type === 'RUN_ENDED')?.payload.outcome).toBe('halted');
  expect(fake.got('webhook').map(({ title }) => title)).toEqual(['Kill switch tripped']);
});

test('markup and mentions stay text in each service, and a long alert is cut between escapes', async () => {
  const { fake, send, kill, happen, events } = await alerting([{ kind: 'slack' }, { kind: 'discord' }, 'telegram']);
  await kill('<!channel> @everyone [x](https://e.example) </pre><a href="x">&\nEvent 1', '*Eve*');
  await happen('RUN_ENDED', {
    status: 'failed',
    outcome: null,
    errors: Array(60).fill({ message: '<&_😀'.repeat(200) }),
  });
  await send();
  const [slack, discord, telegram] = ['slack', 'discord', 'sendMessage'].map(fake.got);
  const escaped =
    'By *Eve*: &lt;!channel&gt; @everyone [x](https://e.example) &lt;/pre&gt;&lt;a href="x"&gt;&amp; Event 1\n';
  expect(slack[0]).toMatchObject({ text: expect.stringContaining(escaped), mrkdwn: false });
  expect(telegram[0].text).toContain(`<pre>${escaped}`);
  expect(discord[0].content).toContain(String.raw`By \*Eve\*\: \<!channel\> \@everyone \[x\](https\://e.example)`);
  expect(discord[0].allowed_mentions).toEqual({ parse: [] });
  for (const text of [slack[1].text, discord[1].content, telegram[1].text]) {
    expect(text).toContain('more that did not fit');
    expect(text).toContain((await events()).at(-1)?.event_id);
    expect(text.isWellFormed()).toBe(true);
  }
});

test.each([
  ['slack', { kind: 'slack' }, { headers: { 'retry-after': '30' } }],
  ['discord', { kind: 'discord' }, { body: { retry_after: 29.5 } }],
  ['sendMessage', 'telegram', { body: { ok: false, parameters: { retry_after: 30 } } }],
])('%s is left alone for as long as it asks', async (name, channel, asking) => {
  const { fake, send, kill, pass } = await alerting([channel]);
  fake.faults[name] = [{ status: 429, ...asking }];
  await kill('one');
  await kill('two');
  await send();
  pass(29_000);
  await send();
  expect(fake.got(name)).toEqual([]);
  pass(1000);
  await send();
  expect(fake.got(name).map((body) => /one|two/.exec(body.text ?? body.content)?.[0])).toEqual(['one', 'two']);
});

test('an alert is given up after eight attempts or a refusal, on record and without the secret; the next one goes', async () => {
  const { fake, send, kill, pass, events, logged, texts } = await alerting();
  fake.faults.webhook = [...Array(7).fill({ status: 500 }), 'drop', { status: 404 }];
  for (const reason of ['lost', 'refused', 'heard']) await kill(reason);
  for (let attempt = 0; attempt < 8; attempt++) {
    expect(texts()).toEqual([]);
    await send();
    pass(900_000);
  }
  expect(texts()).toEqual([expect.stringContaining('heard')]);
  expect((await events()).filter(({ event_type }) => event_type === 'ALERT_FAILED')).toHaveLength(2);
  expect(logged).toHaveLength(9);
  expect(JSON.stringify([logged, await events()])).not.toMatch(new RegExp(`${SECRET}|127.0.0.1`));
});

test('a process without the secret leaves the alert to one that has it', async () => {
  const { ports, settings, send, kill, texts } = await alerting();
  await kill('kept');
  await relay(ports, openNotifier({}), settings.channels[0], settings);
  await send();
  expect(texts()).toEqual([expect.stringContaining('kept')]);
});

test('a secret in the config is refused, and a malformed one is not quoted', () => {
  expect(alertsSchema.safeParse({ channels: [{ kind: 'slack', env: `https://x/${SECRET}` }] }).success).toBe(false);
  const [channel] = alertsSchema.parse({ channels: [{ kind: 'slack' }] }).channels;
  for (const value of [SECRET, `http://plain.example/${SECRET}`]) {
    expect(openNotifier({ SLACK_WEBHOOK_URL: value }).faultOf(channel)).toBe(
      'SLACK_WEBHOOK_URL must hold an https address with no password',
    );
  }
});

test('a worker pings the heartbeat only while healthy, and sends what is left as it stops', async () => {
  const { ports, fake, notifier, settings, kill, texts, logged } = await alerting(undefined, {
    heartbeatEnv: 'HEARTBEAT_URL',
  });
  const start = (checkHealth) => startAlerts({ ports, notifier, settings: () => settings, checkHealth });
  await (await start(() => Promise.reject(new Error('Temporal is down'))))();
  expect([fake.got('beat'), logged]).toEqual([[], ['alerts: Temporal is down']]);
  const stop = await start(async () => {});
  await until(() => fake.got('beat').length);
  await kill('last');
  await stop();
  expect(texts()).toEqual([expect.stringContaining('last')]);
});

test('a worker that stops while it waits for a press hands the bot to the next at once', async () => {
  const { ports, fake, notifier, settings } = await alerting(['telegram']);
  const start = (using) => startAlerts({ ports, notifier: using, settings: () => settings });
  let waiting = false;
  const presses = () => {
    waiting = true;
    return new Promise(() => {});
  };
  const stopFirst = await start({ ...notifier, presses });
  await until(() => waiting);
  await stopFirst();
  fake.press(8, 'a:1:x');
  const stopSecond = await start(notifier); // The test's clock stands still, so the first turn cannot lapse.
  const reply = await until(() => fake.got('answerCallbackQuery')[0]);
  await stopSecond();
  expect(reply.text).toContain('may not answer');
});

test('a channel that is dead is told of on the others and on the attention list, until it takes an alert again', async () => {
  const { ports, fake, send, kill, texts } = await alerting([{ kind: 'webhook' }, 'telegram']);
  fake.faults.sendMessage = [{ status: 400, body: { parameters: { migrate_to_chat_id: -100_777 } } }];
  await kill('first');
  await send();
  await send();
  expect(texts().at(-1)).toContain('set chat to -100777');
  expect(await attentionFor(ports, null)).toMatchObject([{ code: 'dead-channel' }]);
  await kill('second');
  await send();
  expect(await attentionFor(ports, null)).toEqual([]);
});

test('Telegram takes /status and a fresh /kill from its listed users only', async () => {
  const { ports, fake, settings, notifier } = await alerting(['telegram']);
  await runPlainly(ports, { asOf: AS_OF, order });
  const poll = () => pollButtons({ ports }, notifier, settings.channels, new AbortController().signal);
  fake.say(8, '/kill');
  fake.say(7, '/kill', Date.now() / 1000 - 3600);
  fake.say(7, '/status@some_bot');
  await poll();
  expect(fake.got('sendMessage').map(({ text }) => text)).toEqual(
    [/may not/, /too late/, /equity 100,000/].map((one) => expect.stringMatching(one)),
  );
  expect(await ports.store.kill.get()).toBeNull();
  fake.say(7, '/kill');
  await poll();
  expect(await ports.store.kill.get()).toMatchObject({ by: 'Ada (Telegram)' });
});
