import * as z from 'zod';
import { ANALYST_ROLES, baseUrlSchema, variableSchema } from './config.js';

const name = z
  .string()
  .regex(/^[a-z][a-z0-9_-]{0,23}$/, 'expected up to 24 lower-case letters, digits, dashes or underscores');
const tokenEnv = variableSchema.nullable().default(null);

const remoteAgentSchema = z.strictObject({
  name,
  /** Where its card is found, under `.well-known/agent-card.json`. */
  url: baseUrlSchema.unwrap().unwrap(),
  tokenEnv,
  deadlineSeconds: z.number().positive().max(3600).default(120),
});
export type RemoteAgent = z.output<typeof remoteAgentSchema>;

const toolServerSchema = z
  .strictObject({
    name,
    /** A program and its arguments, started in the config file's folder with no shell. */
    command: z.array(z.string().min(1)).min(1).nullable().default(null),
    /** The variables that the program may see, beside PATH, HOME and the like. */
    env: z.array(variableSchema).default([]),
    url: baseUrlSchema,
    tokenEnv,
    allow: z.array(z.string().min(1).max(128)).min(1).max(20),
    roles: z
      .array(z.enum(ANALYST_ROLES))
      .min(1)
      .default([...ANALYST_ROLES]),
    timeoutSeconds: z.number().positive().max(300).default(20),
  })
  .refine(({ command, url }) => (command === null) !== (url === null), 'expected either a command or a url');
export type ToolServerSpec = z.output<typeof toolServerSchema>;

const uniquelyNamed = (items: { name: string }[]): boolean =>
  new Set(items.map((item) => item.name)).size === items.length;

export const outsideSchema = z.strictObject({
  agents: z.array(remoteAgentSchema).max(5).refine(uniquelyNamed, 'expected each name once').default([]),
  tools: z.array(toolServerSchema).max(5).refine(uniquelyNamed, 'expected each name once').default([]),
});
export type Outside = z.output<typeof outsideSchema>;

export const outsideNames = ({ outside }: { outside?: Outside }): string[] =>
  [...(outside?.agents ?? []), ...(outside?.tools ?? [])].map((item) => item.name);

/** The settings with no remote agent and no outside tool. */
export function withoutOutside<T extends { config: { outside?: Outside } }>(settings: T): T {
  const { outside: _left, ...config } = settings.config;
  return { ...settings, config };
}
