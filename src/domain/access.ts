import * as z from 'zod';

/** Each may do all that the one before it may. */
export const ROLES = ['viewer', 'operator', 'approver'] as const;
export type Role = (typeof ROLES)[number];

export const callerSchema = z.strictObject({ name: z.string(), role: z.enum(ROLES) });
export type Caller = z.infer<typeof callerSchema>;

export const mayAct = ({ role }: Caller, least: Role): boolean => ROLES.indexOf(role) >= ROLES.indexOf(least);

const hostSchema = z
  .string()
  .regex(
    /^([a-z0-9][a-z0-9.-]*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*)$/,
    'expected a lower-case host name or an IP address, with no port',
  );

export const serverSchema = z.strictObject({
  host: hostSchema.default('127.0.0.1'),
  /** Null: one of the home's own, which stays the same from one start to the next. */
  port: z.int().min(1).max(65_535).nullable().default(null),
  /** The names by which callers may reach it, besides loopback's and `host`. */
  allowedHosts: z.array(hostSchema).default([]),
  /** For each token. */
  requestsPerMinute: z.int().min(1).default(1200),
  /** Starts and answers that come through Temporal need no proof. Only for a server that authenticates its clients. */
  trustTemporal: z.boolean().optional(),
});
export type ServerSettings = z.output<typeof serverSchema>;
