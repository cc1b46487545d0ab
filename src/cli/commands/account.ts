import type { Command } from 'commander';
import { listOrders, portfolio } from '../../desk/account.js';
import { type Audit, audit } from '../../desk/audit.js';
import { plural } from '../../domain/text.js';
import { type Call, EXIT, wholeNumber, withDesk } from '../context.js';
import { INVENTED, ordersTable } from '../render/orders.js';
import { renderPortfolio } from '../render/portfolio.js';
import { note, type Pen, paragraphs, print, prose } from '../terminal.js';

async function showPortfolio({ desk, options }: Call): Promise<number> {
  const view = await portfolio(desk);
  print(options.json, view, (pen) => renderPortfolio(pen, view));
  const real =
    view.invented && !options.json && (await desk.ports.store.ledger.accounts()).find((one) => !one.invented);
  if (real)
    note(
      `This home also has ${real.id}. Choose it with --source or --data, or set data.source in the config.`,
      'yellow',
    );
  return EXIT.done;
}

async function showOrders({ desk, options }: Call<{ open?: boolean; limit?: number }>): Promise<number> {
  const { account, orders } = await listOrders(desk, options);
  print(options.json, orders, (pen) =>
    paragraphs(
      account?.invented && pen(INVENTED, 'yellow'),
      orders.length > 0 ? ordersTable(pen, orders) : 'No orders.',
    ),
  );
  return EXIT.done;
}

function renderAudit(pen: Pen, { ok, events, accounts, head, faults }: Audit): string {
  const intact = `The chain of ${plural(events, 'event')} is intact, and rebuilds ${plural(accounts, 'account')} exactly.`;
  if (ok) return `${intact}\nHead: ${head}`;
  const found = faults.map((fault) => `Fault: ${fault}.`);
  const cure = 'Stop trading with "bullpen kill", and restore the store from a backup.';
  return paragraphs(prose(pen, found, 'red'), prose(pen, [cure]));
}

async function showAudit({ desk, options }: Call): Promise<number> {
  const result = await audit(desk);
  print(options.json, result, (pen) => renderAudit(pen, result));
  return result.ok ? EXIT.done : EXIT.failed;
}

export function addAccountCommands(program: Command): void {
  program.command('portfolio').description('show cash, holdings and open orders').action(withDesk(showPortfolio));

  program
    .command('orders')
    .description("list the account's orders, the oldest first")
    .option('--open', 'only those that have not ended')
    .option('--limit <n>', 'only the newest this many', wholeNumber('--limit'))
    .action(withDesk(showOrders));

  program
    .command('audit')
    .description("check the event log's hash chain, and the accounts against the log")
    .action(withDesk(showAudit));
}
