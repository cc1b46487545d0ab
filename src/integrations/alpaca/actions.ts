import * as z from 'zod';
import { isoDateSchema } from '../../domain/config.js';
import type { CorporateAction, NewShares } from '../../domain/data/actions.js';
import { dateOf, dayOf, type IsoDate, isIsoDate } from '../../domain/dates.js';
import { SPELLINGS } from '../../domain/markets/symbol.js';
import type { Calendar } from '../../domain/markets/types.js';
import { dec, exactShares, moneySchema } from '../../domain/money.js';
import type { Activity } from '../../domain/portfolio/entries.js';
import { type AlpacaClient, fromAlpacaSymbol } from './client.js';
import { unclear } from './lookup.js';
import { instantSchema, lenient } from './rows.js';

const PAGE_SIZE = 100;
const MAX_PAGES = 100;
/** Announcements are found by the day on which they are processed, which for a dividend is weeks after its ex-date. */
const PROCESSED_WITHIN_DAYS = 90;

const symbol = z.string().min(1).transform(fromAlpacaSymbol);

const activitySchema = z.object({
  id: z.string(),
  activity_type: z.string(),
  activity_sub_type: lenient(z.string()),
  status: lenient(z.string()),
  date: lenient(
    z
      .string()
      .transform((text) => text.slice(0, 10))
      .pipe(isoDateSchema),
  ),
  created_at: lenient(instantSchema),
  symbol: lenient(symbol),
  net_amount: lenient(moneySchema),
  qty: lenient(moneySchema),
  group_id: lenient(z.string().min(1)),
  description: lenient(z.string()),
});

/** The first match counts. A type that has none, such as an option's exercise, is left to the comparison of the books. */
const KINDS: [type: RegExp, kind: Activity['kind']][] = [
  [/^(DIV SDIV|SPLIT|SSP|CIL)\b/, 'split'],
  [/^(DIVNRA|DIVFT|DIVTW|INTNRA|INTTW)\b/, 'tax'],
  [/^(\w*FEE|PTC|PTR)\b/, 'fee'],
  [/^(DIV|CGD)/, 'dividend'],
  [/^INT\b/, 'interest'],
  [/^(CSD|CSW|JNL[CS]?|ACAT[CS]|FOPT|TRANS)\b/, 'transfer'],
  [/^(SPIN|SSO)\b/, 'spin-off'],
  [/^(NC|SC)\b/, 'rename'],
  [/^REORG WRM\b/, 'delisting'],
  [/^(MA|REORG)\b/, 'merger'],
];

/**
 * Users' records show a dividend described as "Cash DIV @ 0.17, Pos QTY: 11.0, Rec Date: 2025-05-20", at times with no
 * `qty`. Alpaca's reference promises neither.
 */
function earnedBy({ qty, description }: z.output<typeof activitySchema>, calendar: Calendar): Partial<Activity> {
  const held = exactShares(Number(qty) || Number(description?.match(/Pos QTY: ([\d.]+)/)?.[1]));
  const record = description?.match(/Rec Date: ([\d-]+)/)?.[1] ?? '';
  // Trades settle in a day, so the ex-date is the last trading day up to the record date.
  const exDate =
    isIsoDate(record) && calendar.covers(record) && (calendar.isOpen(record) ? record : calendar.previous(record));
  return { ...(held > 0 && { held }), ...(exDate && { exDate }) };
}

/** Users' records show a tax described as "DIV tax withholding on $26.69 at 15%". */
const chargedOn = ({ activity_type, description }: z.output<typeof activitySchema>): Partial<Activity> =>
  /^DIV(NRA|FT|TW|FEE)$/.test(activity_type)
    ? { chargedOn: description?.match(/ on \$(\d[\d,]*(\.\d+)?)/)?.[1]?.replaceAll(',', '') ?? null }
    : {};

function activityOf(row: z.output<typeof activitySchema>, calendar: Calendar): Activity[] {
  const kind = KINDS.find(([type]) => type.test(`${row.activity_type} ${row.activity_sub_type}`))?.[1];
  const date = row.created_at === null ? row.date : calendar.dateAt(row.created_at);
  if (kind === undefined || date === null) return [];
  const stands = row.status !== 'canceled';
  // A dividend's row gives the shares that it was paid on, which have not moved.
  const movesShares = stands && !['dividend', 'tax', 'fee', 'interest'].includes(kind);
  const [amount, shares] = [dec((stands && row.net_amount) || 0).toString(), movesShares ? Number(row.qty) : 0];
  const [group, earned] = [row.group_id ?? `${date} ${kind}`, kind === 'dividend' && earnedBy(row, calendar)];
  return [{ id: row.id, date, kind, symbol: row.symbol, amount, shares, group, ...earned, ...chargedOn(row) }];
}

export async function activitiesSince(client: AlpacaClient, calendar: Calendar, since: IsoDate): Promise<Activity[]> {
  const after = new Date(calendar.endOfDayMs(dateOf(dayOf(since) - 1)) - 1000).toISOString();
  const filter = { category: 'non_trade_activity', after, direction: 'asc', page_size: String(PAGE_SIZE) };
  const rows: z.output<typeof activitySchema>[] = [];
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const last = rows.at(-1)?.id;
    const query = { ...filter, ...(last !== undefined && { page_token: last }) };
    const page = await client.read({ lane: 'read', path: '/v2/account/activities', query }, z.array(activitySchema));
    if (page.some(({ id }) => id === last)) break;
    rows.push(...page);
    if (page.length < PAGE_SIZE) return rows.flatMap((row) => activityOf(row, calendar));
  }
  throw unclear("Alpaca's list of account activities does not end.");
}

const rate = z.number().positive();
const cash = rate.transform((value) => dec(value).toString());
const exDate = { ex_date: isoDateSchema, payable_date: lenient(isoDateSchema) };
const datesOf = (row: { ex_date: IsoDate; payable_date: IsoDate | null }): { date: IsoDate; payDate?: IsoDate } => ({
  date: row.ex_date,
  ...(row.payable_date !== null && row.payable_date > row.ex_date && { payDate: row.payable_date }),
});

/** A row that cannot be read is left out, so that it does not hide the others. */
const listOf = <Shape extends z.ZodRawShape>(
  shape: Shape,
  actionOf: (row: z.output<z.ZodObject<Shape>>) => CorporateAction,
): z.ZodType<CorporateAction[]> =>
  z
    .array(lenient(z.object(shape)))
    .nullish()
    .transform((rows) => (rows ?? []).flatMap((row) => (row === null ? [] : [actionOf(row)])));

const splits = listOf({ symbol, new_symbol: lenient(symbol), old_rate: rate, new_rate: rate, ...exDate }, (row) => {
  const [common, ratio] = [
    { symbol: row.symbol, ...datesOf(row) },
    { from: row.old_rate, to: row.new_rate },
  ];
  return row.new_symbol === null || row.new_symbol === row.symbol
    ? { ...common, kind: 'split', ...ratio }
    : { ...common, kind: 'rename', into: { symbol: row.new_symbol, ...ratio } };
});

const takenOver = { acquiree_symbol: symbol, effective_date: isoDateSchema };
const forShares = { ...takenOver, acquiree_rate: rate, acquirer_symbol: symbol, acquirer_rate: rate };
const sharesOf = (row: z.output<z.ZodObject<typeof forShares>>): NewShares => ({
  symbol: row.acquirer_symbol,
  from: row.acquiree_rate,
  to: row.acquirer_rate,
});
const mergerOf = (
  row: z.output<z.ZodObject<typeof takenOver>>,
  amount: string,
  into: NewShares | null,
): CorporateAction => ({ kind: 'merger', symbol: row.acquiree_symbol, date: row.effective_date, amount, into });

const announcementsSchema = z.object({
  next_page_token: lenient(z.string().min(1)),
  corporate_actions: z.object({
    forward_splits: splits,
    reverse_splits: splits,
    cash_dividends: listOf({ symbol, rate: cash, ...exDate }, (row) => ({
      kind: 'dividend',
      symbol: row.symbol,
      amount: row.rate,
      ...datesOf(row),
    })),
    stock_dividends: listOf({ symbol, rate, ...exDate }, (row) => ({
      kind: 'stock-dividend',
      symbol: row.symbol,
      from: 1,
      to: dec(row.rate).plus(1).toNumber(),
      ...datesOf(row),
    })),
    spin_offs: listOf(
      { source_symbol: symbol, source_rate: rate, new_symbol: symbol, new_rate: rate, ...exDate },
      (row) => ({
        kind: 'spin-off',
        symbol: row.source_symbol,
        into: { symbol: row.new_symbol, from: row.source_rate, to: row.new_rate },
        ...datesOf(row),
      }),
    ),
    name_changes: listOf({ old_symbol: symbol, new_symbol: symbol, process_date: isoDateSchema }, (row) => ({
      kind: 'rename',
      symbol: row.old_symbol,
      date: row.process_date,
      into: { symbol: row.new_symbol, from: 1, to: 1 },
    })),
    cash_mergers: listOf({ ...takenOver, rate: cash }, (row) => mergerOf(row, row.rate, null)),
    stock_mergers: listOf(forShares, (row) => mergerOf(row, '0', sharesOf(row))),
    stock_and_cash_mergers: listOf({ ...forShares, cash_rate: cash }, (row) =>
      mergerOf(row, row.cash_rate, sharesOf(row)),
    ),
    worthless_removals: listOf({ symbol, process_date: isoDateSchema }, (row) => ({
      kind: 'delisting',
      symbol: row.symbol,
      date: row.process_date,
      amount: '0',
    })),
  }),
});

export async function announcementsFor(
  client: AlpacaClient,
  symbols: string[],
  start: IsoDate,
  to: IsoDate,
): Promise<CorporateAction[]> {
  const end = dateOf(dayOf(to) + PROCESSED_WITHIN_DAYS);
  const filter = { symbols: symbols.map(SPELLINGS.alpaca).join(), start, end, limit: '1000' };
  const actions: CorporateAction[] = [];
  let query: Record<string, string> = filter;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.read({ lane: 'data', path: '/v1/corporate-actions', query }, announcementsSchema);
    actions.push(...Object.values(page.corporate_actions).flat());
    if (page.next_page_token === null)
      return actions.filter(({ symbol, date }) => symbols.includes(symbol) && date >= start && date <= to);
    query = { ...filter, page_token: page.next_page_token };
  }
  throw unclear("Alpaca's list of corporate actions does not end.");
}
