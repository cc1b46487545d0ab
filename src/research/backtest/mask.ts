import type { Instrument } from '../../domain/data/types.js';
import { dayOf, type IsoDate, isIsoDate } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import type { ModelClient } from '../../ports/models.js';

type Named = Pick<Instrument, 'symbol' | 'name'>;

const LEGAL_FORM = /(,? (& Co|and Company|Inc|Incorporated|Corp|Corporation|Company|Co|Group|Holdings|plc|Ltd)\.?)+$/i;
/** First words that do not name a company by themselves. */
const COMMON_WORD = /^(Advanced|Air|American|Bank|First|General|Home|International|National|New|Public|Union|United)$/i;

/** "Meta Platforms, Inc. (Class A)" is also written "Meta Platforms" and "Meta". */
function spellings({ symbol, name }: Named): string[] {
  if (name === symbol) return [];
  const short = name.replace(/^The | ?\(.*\)/g, '').replace(LEGAL_FORM, '');
  const [first = ''] = short.split(/[ .,'’]/);
  return [name, short, ...(first.length < 3 || COMMON_WORD.test(first) ? [] : [first])].filter(Boolean);
}

/** Whole words, the longest first. Only Latin letters and digits bound one, since Korean joins its particles on. */
function anyOf(words: Iterable<string>, flags: string): RegExp {
  const escaped = [...words]
    .sort((a, b) => b.length - a.length)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return new RegExp(`(?<![A-Za-z0-9])(?:${escaped.join('|') || '(?!)'})(?![A-Za-z0-9])`, flags);
}

const MONTH =
  '(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)';
const WRITTEN_DATE = new RegExp(
  [
    String.raw`\b\d{1,4}[/.]\d{1,2}[/.]\d{1,4}\b`,
    String.raw`\b(?:\d{1,2}(?:st|nd|rd|th)? )?${MONTH}\b(?:\.? \d{1,2}(?:st|nd|rd|th)?\b)?`,
    String.raw`(?<![\d$.,])(?:FY ?)?(?:19|20)\d\d(?!\d)|\bFY ?\d\d\b`,
    String.raw`\d{1,2}월(?: ?\d{1,2}일)?`,
  ].join('|'),
  'g',
);

/** Code's own dates keep their distance from the decision, which matters to an opinion. Those in quoted text go. */
function withoutDates(prompt: string): string {
  const today = /Date: (\d{4}-\d\d-\d\d)/.exec(prompt)?.[1] ?? '';
  const relative = (date: IsoDate): string =>
    isIsoDate(date) && today ? `day ${dayOf(date) - dayOf(today)}` : '[date]';
  // A headline's time has no year. News is at most 60 days old, so only November or December can be last year's.
  const relativeWithoutYear = (monthDay: string): string => {
    const isLastYear = monthDay > today.slice(5) && monthDay > '11';
    return relative(`${Number(today.slice(0, 4)) - (isLastYear ? 1 : 0)}-${monthDay}`);
  };
  return prompt
    .replace(/\d{4}-\d\d-\d\d/g, relative)
    .replace(/\b\d\d-\d\d(?= \d\d:\d\d)/g, relativeWithoutYear)
    .replace(/<untrusted>.*?<\/untrusted>/g, (quote) => quote.replace(WRITTEN_DATE, '[date]'));
}

/** Shows the models an alias for each company and no date, and puts the symbols back into what they answer. */
export function masked(client: ModelClient, companies: Named[]): ModelClient {
  const aliases = new Map(companies.map(({ symbol }) => [symbol, `CO${digestOf(symbol, 8).toUpperCase()}`]));
  const symbols = new Map([...aliases].map(([symbol, alias]) => [alias, symbol]));
  const tickers = new Map(
    [...aliases].flatMap(([symbol, alias]) => [symbol, symbol.replace('-', '.')].map((form) => [form, alias])),
  );
  const names = new Map(
    companies.flatMap((company) => spellings(company).map((name) => [name.toLowerCase(), aliases.get(company.symbol)])),
  );
  const [anyName, anyTicker, anyAlias] = [
    anyOf(names.keys(), 'gi'),
    anyOf(tickers.keys(), 'g'),
    anyOf(symbols.keys(), 'gi'),
  ];
  const hide = (prompt: string): string =>
    withoutDates(
      prompt
        // All in lower case, "target" or "visa" is a common word.
        .replace(anyName, (name) => (/^[a-z ]+$/.test(name) ? name : (names.get(name.toLowerCase()) ?? name)))
        .replace(anyTicker, (ticker) => tickers.get(ticker) ?? ticker),
    );
  const reveal = (text: string): string => text.replace(anyAlias, (alias) => symbols.get(alias.toUpperCase()) ?? alias);
  return {
    async complete(spec, request, signal): ReturnType<ModelClient['complete']> {
      const result = await client.complete(spec, { ...request, prompt: hide(request.prompt) }, signal);
      if ('failure' in result) return result;
      const { text, toolCalls } = result.reply;
      return {
        reply: { ...result.reply, text: reveal(text), toolCalls: JSON.parse(reveal(JSON.stringify(toolCalls))) },
      };
    },
  };
}
