import * as z from 'zod';
import { baseUrlSchema, variableSchema } from '../team/config.js';

const ALERT_KINDS = [
  'approval',
  'fill',
  'unknown',
  'halt',
  'blocked',
  'rollback',
  'failed',
  'missed',
  'guard',
  'digest',
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];

/** Null: every kind. */
const only = z.array(z.enum(ALERT_KINDS)).nullable().default(null);

const channelSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('slack'), env: variableSchema.default('SLACK_WEBHOOK_URL'), only }),
  z.strictObject({ kind: z.literal('discord'), env: variableSchema.default('DISCORD_WEBHOOK_URL'), only }),
  z.strictObject({ kind: z.literal('webhook'), env: variableSchema.default('BULLPEN_WEBHOOK_URL'), only }),
  z.strictObject({
    kind: z.literal('telegram'),
    env: variableSchema.default('TELEGRAM_BOT_TOKEN'),
    only,
    chat: z.union([z.int(), z.string().regex(/^(-?\d+|@\w+)$/, 'expected a chat id such as -1001234567890')]),
    /** Who may answer with a button: each Telegram user id, and the name that goes in the log. */
    users: z.record(z.string().regex(/^\d+$/), z.string().trim().min(1).max(80)).default({}),
    baseUrl: baseUrlSchema,
  }),
]);
export type Channel = z.output<typeof channelSchema>;
export type TelegramChannel = Extract<Channel, { kind: 'telegram' }>;

export const channelName = (channel: Channel): string =>
  `${channel.kind} (${channel.env}${channel.kind === 'telegram' ? `, chat ${channel.chat}` : ''})`;

export const alertsSchema = z.strictObject({
  channels: z
    .array(channelSchema)
    .max(10)
    .refine((all) => new Set(all.map(channelName)).size === all.length, 'expected each channel once, with its own env')
    .default([]),
  heartbeatEnv: variableSchema.nullable().default(null),
  /** The console's address as the reader of an alert reaches it. */
  consoleUrl: baseUrlSchema,
});
export type AlertSettings = z.output<typeof alertsSchema>;
