import type { CorporateAction } from '../../../src/domain/data/actions.js';
import { dashed, dotted, error, iso, json, uuid } from './alpaca-wire.js';
import { type Books, tidy } from './books.js';
import type { Posting, Postings } from './postings.js';

const STATUS = { listed: 'executed', hidden: 'executed', cancelled: 'canceled', corrected: 'correct' };
const ANNOUNCEMENTS_A_PAGE = 3;

const row = (type: string, symbol: string | null, qty: number, cash = 0) => {
  const [activity_type, activity_sub_type] = type.split(' ');
  const shares = symbol !== null && { symbol: dotted(symbol), qty: String(qty) };
  return { activity_type, activity_sub_type, net_amount: String(cash), ...shares };
};

const taxRow = (symbol: string, paid: number, tax: number) => ({
  ...row('DIVNRA', symbol, 0, -tax),
  group_id: undefined,
  description: `DIV tax withholding on $${paid} at ${Math.round((100 * tax) / paid)}% for tax country KOR; w8w9: w8`,
});

function rowsOf({ what, held, given, cash, inLieu, tax, on }: Posting) {
  if (on) return [taxRow(on.symbol, on.paid, tax)];
  if (what === 'transfer') return [row(cash > 0 ? 'CSD' : 'CSW', null, 0, cash)];
  if (typeof what === 'string') return [row(what === 'fee' ? 'FEE REG' : 'INT', null, 0, cash)];
  const { symbol } = what;
  const into = ('into' in what && what.into?.symbol) || symbol;
  const merger = `MA ${given === 0 ? 'CMA' : cash === 0 ? 'SMA' : 'SCMA'}`;
  const swap = (type: string) => [row(type, symbol, -held), ...(given > 0 ? [row(type, into, given)] : [])];
  const description = `Cash DIV @ ${'amount' in what && what.amount}, Pos QTY: ${held}, Rec Date: ${what.date}`;
  const rows = {
    dividend: [{ ...row('DIV CDIV', symbol, held, cash), description }],
    'stock-dividend': [row('DIV SDIV', symbol, tidy(given - held))],
    split: swap(given > held ? 'SPLIT FSPLIT' : 'SPLIT RSPLIT'),
    'spin-off': [row('SPIN', into, given)],
    rename: swap('NC SNC'),
    merger: [...swap(merger), ...(cash > 0 ? [row(merger, symbol, 0, cash)] : [])],
    delisting: [row('REORG WRM', symbol, -held, cash)],
  }[what.kind];
  return [...rows, ...(inLieu ? [row('CIL', into, 0, inLieu)] : []), ...(tax ? [taxRow(symbol, cash, tax)] : [])];
}

function announcementOf(action: CorporateAction): [list: string, fields: object] {
  const [symbol, ex_date, payable_date] = [dotted(action.symbol), action.date, action.payDate];
  const dates = { ex_date, payable_date };
  switch (action.kind) {
    case 'dividend':
      return ['cash_dividends', { symbol, rate: Number(action.amount), special: false, ...dates }];
    case 'stock-dividend':
      return ['stock_dividends', { symbol, rate: tidy(action.to / action.from - 1), ...dates }];
    case 'split': {
      const list = action.to > action.from ? 'forward_splits' : 'reverse_splits';
      return [list, { symbol, old_rate: action.from, new_rate: action.to, ...dates }];
    }
    case 'spin-off': {
      const { symbol: new_symbol, from: source_rate, to: new_rate } = action.into;
      return ['spin_offs', { source_symbol: symbol, source_rate, new_symbol, new_rate, ...dates }];
    }
    case 'rename':
      return ['name_changes', { old_symbol: symbol, new_symbol: dotted(action.into.symbol) }];
    case 'delisting':
      return ['worthless_removals', { symbol }];
    case 'merger': {
      const [common, rate] = [{ acquiree_symbol: symbol, effective_date: ex_date }, Number(action.amount)];
      if (action.into === null) return ['cash_mergers', { ...common, rate }];
      const { symbol: acquirer_symbol, from: acquiree_rate, to: acquirer_rate } = action.into;
      const terms = { ...common, acquirer_symbol, acquiree_rate, acquirer_rate };
      return rate > 0 ? ['stock_and_cash_mergers', { ...terms, cash_rate: rate }] : ['stock_mergers', terms];
    }
  }
}

/** Account activities and announcements, by path. */
export function actionRoutes(books: Books & Postings) {
  function activities(query: URLSearchParams) {
    const size = Number(query.get('page_size') ?? 100);
    if (size > 100 || query.get('direction') !== 'asc') return error(422, 40010001, 'invalid query');
    const rows = books.postings
      .filter(({ state, atMs }) => state !== 'hidden' && atMs > Date.parse(query.get('after') ?? '1970'))
      .flatMap((posting) =>
        rowsOf(posting).map((fields, index) => ({
          id: `${iso(posting.atMs).replace(/\D/g, '')}::${uuid(posting.serial * 10 + index)}`,
          date: `${books.calendar.dateAt(posting.atMs)}T00:00:00Z`,
          created_at: iso(posting.atMs),
          group_id: uuid(posting.serial),
          status: STATUS[posting.state],
          ...fields,
        })),
      );
    const from = rows.findIndex(({ id }) => id === query.get('page_token')) + 1;
    return json(200, rows.slice(from, from + size));
  }

  function announcements(query: URLSearchParams) {
    const symbols = query.get('symbols')?.split(',').map(dashed) ?? [];
    const processed = ({ date, payDate = date }: CorporateAction) => payDate;
    const chosen = books.announced
      .filter((action) => symbols.includes(action.symbol))
      .filter(
        (action) => processed(action) >= (query.get('start') ?? '') && processed(action) <= (query.get('end') ?? ''),
      );
    const from = Number(query.get('page_token'));
    const to = from + ANNOUNCEMENTS_A_PAGE;
    const lists: Record<string, object[]> = {};
    for (const action of chosen.slice(from, to)) {
      const [list, fields] = announcementOf(action);
      lists[list] = [...(lists[list] ?? []), { ...fields, process_date: processed(action) }];
    }
    return json(200, { corporate_actions: lists, next_page_token: to < chosen.length ? String(to) : null });
  }

  return { 'GET /v2/account/activities': activities, 'GET /v1/corporate-actions': announcements };
}
