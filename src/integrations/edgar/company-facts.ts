import * as z from 'zod';
import { isoDateSchema } from '../../domain/config.js';
import { FIGURES, type Figure, type Filing } from '../../domain/data/filings.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { Calendar } from '../../domain/markets/types.js';
import { jsonIn } from '../../platform/json.js';

/** Companies differ in their tags, so the first with a value counts. Contracts are only part of a bank's revenue. */
const TAGS: Record<Figure, string[]> = {
  revenue: [
    'Revenues',
    'RevenuesNetOfInterestExpense',
    'RevenueFromContractWithCustomerExcludingAssessedTax',
    'RevenueFromContractWithCustomerIncludingAssessedTax',
    'SalesRevenueNet',
  ],
  grossProfit: ['GrossProfit'],
  operatingIncome: ['OperatingIncomeLoss'],
  netIncome: ['NetIncomeLoss', 'ProfitLoss'],
  operatingCashFlow: [
    'NetCashProvidedByUsedInOperatingActivities',
    'NetCashProvidedByUsedInOperatingActivitiesContinuingOperations',
  ],
  assets: ['Assets'],
  liabilities: ['Liabilities'],
  equity: ['StockholdersEquity', 'StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest'],
  currentAssets: ['AssetsCurrent'],
  currentLiabilities: ['LiabilitiesCurrent'],
  longTermDebt: ['LongTermDebtNoncurrent', 'LongTermDebt', 'ConvertibleDebtNoncurrent'],
  shares: ['WeightedAverageNumberOfDilutedSharesOutstanding', 'WeightedAverageNumberOfShareOutstandingBasicAndDiluted'],
};
const ALL_TAGS = Object.values(TAGS).flat();

/** Proxy statements and prospectuses repeat figures too, but are not reports. */
const REPORT_FORM = /^(10-[KQ]|[24]0-F|[68]-K)/;
/** Far above the four or five a year since 2009. The work grows with filing dates times period ends. */
const MAX_DATES = 500;

/** Quarters run from 12 to 17 weeks. */
const isQuarter = (days: number): boolean => days >= 80 && days <= 120;
const isYear = (days: number): boolean => days >= 350 && days <= 380;

const factSchema = z.object({
  start: isoDateSchema.optional(),
  end: isoDateSchema,
  val: z.number().nullable(),
  form: z.string(),
  filed: isoDateSchema,
});
const factsSchema = z.array(factSchema).optional();
const conceptSchema = z.object({ units: z.object({ USD: factsSchema, shares: factsSchema }) }).optional();
const documentSchema = z.object({
  facts: z.object({ 'us-gaap': z.object(Object.fromEntries(ALL_TAGS.map((tag) => [tag, conceptSchema]))).optional() }),
});

/** A figure for the days after `after` up to `end`, as first filed and as last filed. A balance has no days. */
interface Span {
  after: number;
  end: number;
  first: number;
  latest: number;
}
type Amount = Pick<Span, 'first' | 'latest'>;
/** What is known under one tag, by the last day. */
type SpansByEnd = Map<number, Span[]>;
type Fact = Omit<Span, keyof Amount> & { tag: string; value: number; filed: IsoDate };

function factsIn(text: string, name: string): Fact[] {
  const result = documentSchema.safeParse(jsonIn(text));
  const cure = 'Save the reply of the companyfacts API as it comes.';
  if (!result.success) {
    const field = result.error.issues[0]?.path.join('.');
    throw new InputError(`${name} is not the SEC's company facts${field ? ` (at ${field})` : ''}. ${cure}`);
  }
  const facts = ALL_TAGS.flatMap((tag) =>
    (result.data.facts['us-gaap']?.[tag]?.units[TAGS.shares.includes(tag) ? 'shares' : 'USD'] ?? []).flatMap(
      ({ start, end, val, form, filed }) => {
        const after = start === undefined ? dayOf(end) : dayOf(start) - 1;
        const days = dayOf(end) - after;
        // Twelve months in a quarterly report are trailing, not a fiscal year.
        const fits = start === undefined || (days >= 80 && days < 350) || (isYear(days) && !form.startsWith('10-Q'));
        const counts = fits && val !== null && end < filed && REPORT_FORM.test(form);
        return counts ? [{ tag, after, end: dayOf(end), value: val, filed }] : [];
      },
    ),
  );
  if ((['filed', 'end'] as const).some((key) => new Set(facts.map((fact) => fact[key])).size > MAX_DATES)) {
    throw new InputError(`${name} has over ${MAX_DATES} filing dates or periods. ${cure}`);
  }
  return facts;
}

function enter(book: SpansByEnd, { after, end, value }: Fact): void {
  const spans = book.get(end) ?? [];
  const known = spans.find((span) => span.after === after);
  if (known === undefined) book.set(end, [...spans, { after, end, first: value, latest: value }]);
  else known.latest = value;
}

/** The total for the days after `after` up to `end`: as reported, or as its last quarter and what came before. */
function total(book: SpansByEnd, after: number, end: number): Amount | undefined {
  const spans = book.get(end) ?? [];
  const reported = spans.find((span) => span.after === after);
  const last = spans.find((span) => span.after > after && isQuarter(end - span.after));
  if (reported !== undefined || last === undefined) return reported;
  const rest = total(book, after, last.after);
  return rest && { first: rest.first + last.first, latest: rest.latest + last.latest };
}

/** A fourth quarter, and most cash flows, are given only within a year to date. */
function derivedQuarter(book: SpansByEnd, end: number): number | undefined {
  const wholes = book.get(end)?.filter(({ after }) => after < end) ?? [];
  if (wholes.length === 0) return undefined;
  const cuts = [...book.keys()].filter((day) => isQuarter(end - day));
  for (const whole of wholes) {
    const part = cuts.map((cut) => cut > whole.after && total(book, whole.after, cut)).find(Boolean);
    if (!part) continue;
    // With only one side restated, the difference would put the whole restatement into this quarter.
    const bothRestated = whole.latest !== whole.first && part.latest !== part.first;
    return bothRestated ? whole.latest - part.latest : whole.first - part.first;
  }
  return undefined;
}

const reportedIn = (book: SpansByEnd, end: number, fits: (days: number) => boolean): number | undefined =>
  book.get(end)?.find(({ after }) => fits(end - after))?.latest;

const FLOWS: Record<Filing['period'], (book: SpansByEnd, end: number) => number | undefined> = {
  quarter: (book, end) => reportedIn(book, end, isQuarter) ?? derivedQuarter(book, end),
  year: (book, end) => reportedIn(book, end, isYear),
};

/** Undefined where only balances are known, since they do not say what kind of period ended. */
function figuresOf(
  books: Map<string, SpansByEnd>,
  period: Filing['period'],
  end: number,
): Pick<Filing, Figure> | undefined {
  let hasFlow = false;
  const valueIn = (book: SpansByEnd | undefined): number | undefined => {
    const flow = book && FLOWS[period](book, end);
    hasFlow ||= flow !== undefined;
    return flow ?? (book && reportedIn(book, end, (days) => days === 0));
  };
  const figures = FIGURES.map((figure) => {
    // A mean count of shares does not add up over quarters, so none is derived.
    const countIn = (book: SpansByEnd | undefined): number | undefined =>
      book && reportedIn(book, end, period === 'year' ? isYear : isQuarter);
    const values = TAGS[figure].map((tag) => (figure === 'shares' ? countIn : valueIn)(books.get(tag)));
    return [figure, values.find((value) => value !== undefined) ?? null];
  });
  return hasFlow ? Object.fromEntries(figures) : undefined;
}

/**
 * A version of a period for each filing date on which what was known of it changed. A filing has no time of day, so
 * it is known once its date has ended. `name` stands for the text in the `InputError` that refuses it.
 */
export function parseCompanyFacts(text: string, name: string, calendar: Calendar): Filing[] {
  const facts = factsIn(text, name).sort((a, b) => dayOf(a.filed) - dayOf(b.filed));
  const books = new Map<string, SpansByEnd>();
  const ends = new Set<number>();
  const latest = new Map<string, string>();
  const filings: Filing[] = [];
  for (const [index, fact] of facts.entries()) {
    const { tag, filed } = fact;
    const book = books.get(tag) ?? new Map();
    books.set(tag, book);
    enter(book, fact);
    ends.add(fact.end);
    if (facts[index + 1]?.filed === filed) continue;
    for (const end of ends) {
      for (const period of ['quarter', 'year'] as const) {
        const figures = figuresOf(books, period, end);
        if (figures === undefined || latest.get(period + end) === JSON.stringify(figures)) continue;
        latest.set(period + end, JSON.stringify(figures));
        filings.push({ period, endDate: dateOf(end), knownMs: calendar.endOfDayMs(filed), filedOn: filed, ...figures });
      }
    }
  }
  return filings;
}
