import type { Command } from 'commander';
import { checkTransfer, declareAction, marketChosen, statement, transferCash } from '../../app/portfolio/books.js';
import type { CorporateAction, NewShares, Ratio } from '../../domain/data/actions.js';
import { InputError } from '../../domain/errors.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import type { MarketId } from '../../domain/markets/types.js';
import { dec, type Money } from '../../domain/money.js';
import { quoted } from '../../domain/text.js';
import {
  type Statement,
  statementCsv,
  statementPage,
  statementTables,
  statementTitle,
} from '../../report/statement.js';
import { type Call, dateIn, EXIT, loginName, wholeNumber, withApp } from '../context.js';
import { fileWriter } from '../out-files.js';
import { renderPortfolio } from '../render/orders.js';
import { note, type Pen, paragraphs, print, prose, table } from '../terminal.js';

const transfer = (kind: 'deposit' | 'withdraw'): ReturnType<typeof withApp> =>
  withApp(
    async ({ app, options, args: [amount = ''] }) => {
      const view = await transferCash(app, kind, amount);
      print(options.json, view, (pen) => renderPortfolio(pen, view));
      return EXIT.done;
    },
    { makesHome: ({ app, args: [amount = ''] }) => checkTransfer(app, amount) },
  );

interface DeclareOptions {
  on: string;
  real?: true;
  split?: string;
  stockDividend?: string;
  dividend?: string;
  paid?: string;
  spinOff?: string;
  rename?: string;
  merger?: string;
  cash?: string;
  ratio?: string;
  delisted?: string;
  by?: string;
}

const NUMBER = '\\d{1,9}(?:\\.\\d{1,9})?';

function ratioIn(text: string, name: string): Ratio {
  const [to = 0, from = 0] = new RegExp(`^(${NUMBER})(?::|/|-for-)(${NUMBER})$`).exec(text)?.slice(1).map(Number) ?? [];
  if (to > 0 && from > 0) return { from, to };
  throw new InputError(`${name} is ${quoted(text)}. Write the new shares for the old, such as 2:1 or 1:10.`);
}

function perShare(text: string, name: string): Money {
  if (new RegExp(`^${NUMBER}$`).test(text)) return dec(text).toString();
  throw new InputError(`${name} is ${quoted(text)}. Write the amount for one share as a plain number, such as 0.25.`);
}

function actionOf(text: string, options: DeclareOptions, market: MarketId): CorporateAction {
  const { real, split, stockDividend, dividend, paid, spinOff, rename, merger, cash, ratio, delisted } = options;
  const kinds = [real, split, stockDividend, dividend, spinOff, rename, merger ?? cash, delisted];
  if (kinds.filter((given) => given !== undefined).length !== 1) {
    throw new InputError(
      'Say what happened with one of --real, --split, --stock-dividend, --dividend, --spin-off, --rename, --merger or --cash, and --delisted.',
    );
  }
  if (ratio !== undefined && (spinOff ?? rename ?? merger) === undefined)
    throw new InputError('--ratio goes with --spin-off, --rename or --merger. Leave it out.');
  const common = { symbol: parseSymbol(text, market), date: dateIn(options.on, '--on') };
  const payDate = paid === undefined ? {} : { payDate: dateIn(paid, '--paid') };
  if ((paid ?? common.date) < common.date) throw new InputError('--paid is before --on, the ex-date. Swap them.');
  const into = (other: string, shares = ratio): NewShares => {
    const symbol = parseSymbol(other, market);
    if (symbol === common.symbol) throw new InputError(`${symbol} cannot give shares of itself. Use --split.`);
    if (shares === undefined) throw new InputError(`Say how many shares of ${symbol} come, such as --ratio 1:4.`);
    return { symbol, ...ratioIn(shares, '--ratio') };
  };
  if (real || split !== undefined) return { ...common, kind: 'split', ...ratioIn(split ?? '1:1', '--split') };
  if (stockDividend !== undefined) {
    const to = dec(perShare(stockDividend, '--stock-dividend')).plus(1).toNumber();
    return { ...common, ...payDate, kind: 'stock-dividend', from: 1, to };
  }
  if (dividend !== undefined)
    return { ...common, ...payDate, kind: 'dividend', amount: perShare(dividend, '--dividend') };
  if (spinOff !== undefined) return { ...common, kind: 'spin-off', into: into(spinOff) };
  if (rename !== undefined) return { ...common, kind: 'rename', into: into(rename, ratio ?? '1:1') };
  if (delisted !== undefined) return { ...common, kind: 'delisting', amount: perShare(delisted, '--delisted') };
  return { ...common, kind: 'merger', amount: perShare(cash ?? '0', '--cash'), into: merger ? into(merger) : null };
}

const actionIn = async ({ app, options, args: [symbol = ''] }: Call<DeclareOptions>): Promise<CorporateAction> =>
  actionOf(symbol, options, await marketChosen(app));

async function declare(call: Call<DeclareOptions>): Promise<number> {
  const { app, options } = call;
  const result = await declareAction(app, await actionIn(call), options.by ?? loginName());
  const { symbol, kind, date } = result.action;
  const effect = result.booked
    ? 'It is booked; "bullpen portfolio" shows the account.'
    : 'It changes nothing in the account now. Runs and backtests in this home apply it from that day.';
  print(options.json, result, (pen) =>
    paragraphs(prose(pen, [`Recorded a ${options.real ? 'real move' : kind} of ${symbol} on ${date}. ${effect}`])),
  );
  return EXIT.done;
}

function renderStatement(pen: Pen, view: Statement): string {
  const tables = statementTables(view).map(({ title, columns, rows }) => {
    const headings = columns.map(({ name, kind }) => (kind === 'number' ? `${name}>` : name));
    return [
      pen(title, 'bold'),
      table(
        pen,
        [...headings, ''],
        rows.map((row) => [...row, '']),
      ),
    ];
  });
  return paragraphs(
    prose(pen, [statementTitle(view)], 'bold'),
    ...(tables.length > 0 ? tables : ['Nothing was sold, earned or paid in.']),
    prose(pen, [view.notice], 'dim'),
  );
}

async function showStatement({ app, options }: Call<{ year?: number; out?: string }>): Promise<number> {
  const write =
    options.out === undefined
      ? null
      : fileWriter(options.out, [
          [/\.csv$/i, statementCsv],
          [/\.html?$/i, statementPage],
        ]);
  const view = await statement(app, options.year);
  if (write) note(`Wrote ${await write(view)}.`);
  if (options.json || !write) print(options.json, view, (pen) => renderStatement(pen, view));
  return EXIT.done;
}

export function addBooksCommands(program: Command): void {
  program
    .command('statement')
    .description('list sales by lot, income, fees and cash flows')
    .option('--year <year>', 'only this year', wholeNumber('--year', 1900))
    .option('--out <file>', 'write a .csv, .html or .json file')
    .action(withApp(showStatement));
  program.command('deposit <amount>').description('pay cash into the paper account').action(transfer('deposit'));
  program.command('withdraw <amount>').description('take cash out of the paper account').action(transfer('withdraw'));
  program
    .command('declare <symbol>')
    .description('record a corporate action that no source gave, or that a jump was a real move')
    .requiredOption('--on <date>', 'the ex-date: the first day whose prices show it')
    .option('--real', "that day's jump was a real move")
    .option('--split <new:old>', 'a split, such as 2:1 or 1:10')
    .option('--stock-dividend <shares>', 'new shares for each one held, such as 0.1')
    .option('--dividend <amount>', 'cash for each share')
    .option('--paid <date>', 'when the dividend is paid')
    .option('--spin-off <symbol>', 'holders also get shares of this')
    .option('--rename <symbol>', 'the shares go on under this symbol')
    .option('--merger <symbol>', 'the shares become shares of this')
    .option('--ratio <new:old>', 'how many of those shares come')
    .option('--cash <amount>', 'a takeover paid this for each share')
    .option('--delisted <amount>', 'the shares ended at this value, which may be 0')
    .option('--by <name>', 'who declares it (default: your login name)')
    .action(withApp(declare, { makesHome: actionIn }));
}
