import { dirname } from 'node:path';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { ToolServerSpec } from '../../domain/team/outside-config.js';
import { buildName } from '../../platform/services/layout.js';
import type { ToolServer } from '../../ports/models.js';
import { discreetly, fetchFrom, MOST_BYTES, secretIn } from './access.js';

function transportOf({ command, env, url, tokenEnv }: ToolServerSpec, configPath: string): Transport {
  if (url !== null) return new StreamableHTTPClientTransport(new URL(url), { fetch: fetchFrom(url, tokenEnv) });
  const [program = '', ...args] = command ?? [];
  return new StdioClientTransport({
    command: program,
    args,
    cwd: dirname(configPath),
    // The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER.
    env: Object.fromEntries(env.map((variable) => [variable, secretIn(variable)])),
    stderr: 'ignore',
    maxBufferSize: MOST_BYTES,
  });
}

export function toolServer(spec: ToolServerSpec, configPath: string): ToolServer {
  const client = new Client({ name: 'bullpen', version: buildName() });
  const timeout = spec.timeoutSeconds * 1000;
  let connected: Promise<void> | undefined;
  const ask = <T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> =>
    discreetly([spec.tokenEnv, ...spec.env], async () => {
      connected ??= client.connect(transportOf(spec, configPath), { signal, timeout });
      await connected;
      return work();
    });
  return {
    list: (signal) =>
      ask(signal, async () => {
        const { tools } = await client.listTools(undefined, { signal, timeout });
        return tools.map(({ name, description = '', inputSchema: { $schema: _dialect, ...input } }) => ({
          name,
          description,
          input,
        }));
      }),
    call: (name, input, signal) =>
      ask(signal, async () => {
        const result = await client.callTool({ name, arguments: input }, { signal, timeout });
        const words = result.content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join(' ');
        if (result.isError) throw new Error(words);
        return words || (JSON.stringify(result.structuredContent) ?? '');
      }),
    close: () => client.close().catch(() => undefined),
  };
}
