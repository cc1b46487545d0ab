import type { Channel, TelegramChannel } from '../domain/alerts/config.js';
import type { Notice } from '../domain/alerts/notice.js';

/** `why` holds no address and no token. `waitMs` is what the service asked for. */
export type Refusal = { why: string; retry: boolean; waitMs?: number };

export interface Press {
  userId: string;
  decision: 'approve' | 'reject';
  ticket: string;
  /** Tells the user what came of it, and with `settled` takes the buttons away. */
  reply(text: string, settled: boolean): Promise<void>;
}

export interface ChatCommand {
  userId: string;
  name: 'status' | 'kill';
  sentMs: number;
  reply(text: string): Promise<void>;
}

/** The services that reach a person. Only this adapter sees their secrets. */
export interface Notifier {
  /** What is wrong with the channel's variable in this process, or null. */
  faultOf(channel: Channel): string | null;
  /** One attempt. Null: delivered. */
  send(channel: Channel, notice: Notice): Promise<Refusal | null>;
  /** Waits a few seconds for presses. They come again until a call passes the `offset` that came with them. */
  presses(
    channel: TelegramChannel,
    offset: number,
  ): Promise<{ presses: Press[]; commands: ChatCommand[]; offset: number } | Refusal>;
  ping(variable: string): Promise<Refusal | null>;
}
