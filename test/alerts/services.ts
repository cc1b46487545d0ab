import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const SECRET = 'sEcReT0';
const MOST = { slack: 4000, discord: 2000, sendMessage: 4096 };

type Fault = { status: number; headers?: object; body?: object } | 'drop';

/** Slack, Discord, Telegram, a webhook and a heartbeat on one loopback port. Each refuses what its service would. */
export async function fakeServices() {
  const got: Record<string, object[]> = {};
  const faults: Record<string, Fault[]> = {};
  let updates = [];
  let pressed = 0;

  function answer(name: string, url: URL, body): [number, string] {
    if (!url.pathname.includes(SECRET)) return [404, `no_service at ${url.href}`];
    if (name === 'getUpdates') {
      updates = updates.filter(({ update_id }) => update_id >= body.offset);
      return [200, JSON.stringify({ ok: true, result: updates })];
    }
    const text = body?.text ?? body?.content;
    if (name in MOST && !(text?.length <= MOST[name])) return [400, 'invalid_payload'];
    if (name === 'discord' && url.searchParams.get('wait') !== 'true') return [204, ''];
    if (name === 'sendMessage') {
      const buttons = body.reply_markup?.inline_keyboard.flat() ?? [];
      const unparsed = /[<>]|&(?!amp;|lt;|gt;)/.test(text.replace(/<\/?(b|pre)>/g, ''));
      if (unparsed || buttons.some(({ callback_data }) => Buffer.byteLength(callback_data) > 64))
        return [400, '{"ok":false}'];
    }
    got[name] = [...(got[name] ?? []), body];
    return [200, name === 'slack' ? 'ok' : '{"ok":true,"result":{"message_id":1}}'];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://fake');
    const name = url.pathname.split('/').at(-1);
    const body = request.method === 'POST' ? await json(request) : null;
    const fault = faults[name]?.shift();
    if (fault === 'drop') return response.destroy();
    if (fault)
      return response.writeHead(fault.status, { ...fault.headers }).end(JSON.stringify(fault.body ?? { at: url.href }));
    const [status, text] = answer(name, url, body);
    response.writeHead(status).end(text);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}`;

  return {
    faults,
    got: (name: string) => got[name] ?? [],
    env: {
      SLACK_WEBHOOK_URL: `${baseUrl}/${SECRET}/slack`,
      DISCORD_WEBHOOK_URL: `${baseUrl}/${SECRET}/discord`,
      BULLPEN_WEBHOOK_URL: `${baseUrl}/${SECRET}/webhook`,
      TELEGRAM_BOT_TOKEN: `123:${SECRET}`,
      HEARTBEAT_URL: `${baseUrl}/${SECRET}/beat`,
    },
    telegram: { kind: 'telegram', chat: -5, users: { 7: 'Ada' }, baseUrl },
    say(userId: number, text: string, date = Date.now() / 1000) {
      updates.push({ update_id: 100 + ++pressed, message: { from: { id: userId }, chat: { id: -5 }, date, text } });
    },
    press(userId: number, data: string) {
      const callback_query = {
        id: `q${++pressed}`,
        from: { id: userId },
        message: { message_id: 1, chat: { id: -5 } },
        data,
      };
      updates.push({ update_id: 100 + pressed, callback_query });
    },
  };
}
