import { Console } from 'node:console';
import { once } from 'node:events';
import type { Command } from 'commander';
import { type Call, EXIT, interrupted, loginName, withApp } from '../context.js';

async function serve({ app }: Call): Promise<number> {
  // Standard output is the protocol's, and a plug-in may log.
  globalThis.console = new Console(process.stderr);
  const [{ serveStdio }, { mcpServer }] = await Promise.all([
    import('@modelcontextprotocol/server/stdio'),
    import('../../server/mcp-tools.js'),
  ]);
  const server = serveStdio(() => mcpServer(app, { name: `${loginName()} over MCP`, role: 'operator' }));
  await Promise.race([once(process.stdin, 'end'), once(process.stdin, 'close'), interrupted()]);
  await server.close();
  return EXIT.done;
}

export function addMcpCommand(program: Command): void {
  program
    .command('mcp')
    .description('serve MCP tools on standard input and output')
    .action(withApp(serve, { makesHome: true, lasting: true }));
}
