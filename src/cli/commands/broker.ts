import { type Command, Option } from 'commander';
import { type Finding, resolveOrder } from '../../app/orders/resolve.js';
import { reconcileNow, type Settling } from '../../app/portfolio/reconcile-now.js';
import { InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { parseAmount } from '../../domain/money.js';
import { isInFlight } from '../../domain/orders/states.js';
import { describeUnrecorded } from '../../domain/orders/unrecorded.js';
import type { CashAnswer } from '../../domain/portfolio/unexplained-cash.js';
import { quoted } from '../../domain/text.js';
import { type Call, commaList, dateIn, EXIT, loginName, wholeNumber, withApp } from '../context.js';
import { ordersTable, renderPortfolio } from '../render/orders.js';
import { paragraphs, print, prose } from '../terminal.js';

const UNRECORDED =
  'Each was placed by hand, or lost when a backup was restored. No order of its day, symbol and side is sent ' +
  'until "bullpen reconcile --accept SYMBOL".';

interface ReconcileOptions extends Omit<Settling, 'cash'> {
  on?: string;
  was?: CashAnswer['kind'];
  amount?: string;
  by?: string;
}

function cashAnswerOf({ app, options: { on, was, amount } }: Call<ReconcileOptions>): CashAnswer | undefined {
  if ((on ?? was ?? amount) === undefined) return undefined;
  if (on === undefined || was === undefined)
    throw new InputError('To say what unexplained cash was, give both --on with its date and --was with its kind.');
  const part = amount === undefined ? undefined : parseAmount(amount, '--amount', marketOf(app.settings().config));
  return { date: dateIn(on, '--on'), kind: was, amount: part };
}

async function reconcile(call: Call<ReconcileOptions>): Promise<number> {
  const { app, options } = call;
  const cash = cashAnswerOf(call);
  const result = await reconcileNow(app, options.by ?? loginName(), { ...options, cash });
  const waiting = result.openOrders.some(({ status }) => isInFlight(status));
  const agreed = waiting
    ? 'No difference was found. The cash, and each symbol with an open order, are compared once the orders end.'
    : 'The ledger and the broker agree.';
  const lacked = result.unrecorded.map((one) => `The ledger lacks ${describeUnrecorded(one)}.`);
  const blocked = Object.keys(result.blocked).length > 0;
  const verdict = blocked ? 'The blocked symbols above need a person.' : lacked.length === 0 && agreed;
  print(options.json, result, (pen) =>
    paragraphs(
      renderPortfolio(pen, result),
      cash && prose(pen, [`The cash of ${cash.date} is booked as you said. "bullpen statement" shows it.`]),
      result.adopted.length > 0 &&
        prose(pen, [
          `Bullpen now manages whatever the broker holds of ${result.adopted.join(', ')}, at the broker's cost.`,
        ]),
      prose(
        pen,
        result.wouldSell.map(
          ({ rule, quantity, symbol, message }) => `The ${rule} rule would sell ${quantity} ${symbol}: ${message}.`,
        ),
        'yellow',
      ),
      lacked.length > 0 && prose(pen, [...lacked, UNRECORDED], 'yellow'),
      result.runId !== null && verdict !== false && prose(pen, [verdict], 'bold'),
    ),
  );
  return result.ok ? EXIT.done : EXIT.failed;
}

interface ResolveOptions {
  notSent?: true;
  brokerId?: string;
  filled?: number;
  price?: string;
  by?: string;
  reason?: string;
}

function findingOf({ notSent, brokerId, filled, price }: ResolveOptions): Finding | null {
  if ([notSent, brokerId, filled ?? price].filter((given) => given !== undefined).length > 1) {
    throw new InputError('Give just one of --not-sent, --broker-id, and --filled with --price.');
  }
  if (notSent) return { notSent };
  if (brokerId !== undefined) return { brokerId };
  if (filled === undefined && price === undefined) return null;
  if (filled === undefined || price === undefined) throw new InputError('--filled and --price go together. Give both.');
  if (/^\d{1,12}(\.\d{1,9})?$/.test(price) && Number(price) > 0) return { filled, price };
  throw new InputError(`--price is ${quoted(price)}. Write the average price as a plain number, such as 41.08.`);
}

async function resolve({ app, options, args: [key = ''] }: Call<ResolveOptions>): Promise<number> {
  const result = await resolveOrder(app, key, findingOf(options), { ...options, by: options.by ?? loginName() });
  const how =
    result.settledBy === null
      ? 'The broker has shown it since, so its word stands.'
      : `Settled by ${result.settledBy}.`;
  print(options.json, result, (pen) => paragraphs(pen(how), ordersTable(pen, [result.order])));
  return EXIT.done;
}

export function addBrokerCommands(program: Command): void {
  program
    .command('reconcile')
    .description('compare the account with its broker, and book what was missed')
    .option('--adopt <symbols>', "hand the broker's shares of these to Bullpen, and clear their blocks", commaList)
    .option(
      '--accept <symbols>',
      'let orders for these go, although the broker has some that the ledger lacks',
      commaList,
    )
    .option('--agree <symbols>', 'let the rules sell these adopted shares without asking', commaList)
    .option('--on <date>', 'a day with cash that the broker did not explain')
    .addOption(new Option('--was <kind>', 'what that cash was').choices(['interest', 'fee', 'transfer']))
    .option('--amount <amount>', 'how much of it (default: all)')
    .option('--by <name>', 'who says so (default: your login name)')
    .action(withApp(reconcile, { makesHome: true }));

  program
    .command('resolve <key>')
    .description('say what became of an unknown order; with no option, see what is known')
    .option('--not-sent', 'the broker has no such order, or ended it with nothing filled')
    .option('--broker-id <id>', "it is this order of the broker's")
    .option('--filled <shares>', 'it has ended with this many shares filled', wholeNumber('--filled'))
    .option('--price <price>', 'their average price')
    .option('--by <name>', 'who settles it (default: your login name)')
    .option('--reason <text>', 'why, for the record')
    .action(withApp(resolve));
}
