import { plainLine } from '../domain/text.js';
import { sparkline } from './chart.js';
import { type Block, type Card, type Cell, type Column, heatAsTable, type ReportDocument } from './document.js';

/** Viewers make links of bare addresses, some in spite of backslashes. None does so inside a code span. */
const ADDRESS = /((?:(?:\w{1,16}:\/\/|www\.|[\w.+-]{1,64}@)[\w./?=&%#:@+~-]*)+)/i;
const INLINE_MARKS = /[\\*[\]<>|~&#$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;

const inline = (text: string): string => text.replace(INLINE_MARKS, '\\$&').replaceAll('`', '&#96;');

/** One line in which nothing is markup, wherever it stands. */
const escaped = (text: string): string =>
  plainLine(text)
    .split(ADDRESS)
    .map((part, index) => (index % 2 === 1 ? `\`${part}\`` : inline(part)))
    .join('')
    .replace(/^[-+](?!\d)|(?<=^\d+)[.)](?!\d)/, '\\$&');

/** A template whose values are all escaped. */
const md = (marks: TemplateStringsArray, ...values: string[]): string =>
  String.raw({ raw: marks }, ...values.map(escaped));

function table(columns: Column[], rows: Cell[][]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  return [
    line(columns.map(({ name }) => escaped(name))),
    line(columns.map(({ kind }) => (kind === 'number' ? '---:' : '---'))),
    ...rows.map((row) => line(row.map((cell) => escaped(typeof cell === 'string' ? cell : cell.text)))),
  ].join('\n');
}

function card({ title, tag, byline, text, claims = [], evidence = [], warning = '' }: Card): string[] {
  const cited = (ids: string[]): string => (ids.length === 0 ? '' : ` (${ids.join(', ')})`);
  return [
    md`#### ${tag ? `${title}: ${tag.text}` : title}`,
    escaped(byline.join(' · ')),
    escaped(text),
    claims.map((claim) => md`- ${claim.text + cited(claim.evidence)}`).join('\n'),
    escaped(warning),
    evidence.map(({ id, fact, quote }) => md`> - ${id}: ${quote === null ? fact : `${fact} “${quote}”`}`).join('\n'),
  ];
}

function block(part: Block): string[] {
  switch (part.kind) {
    case 'heading':
      return [md`### ${part.text}`];
    case 'text':
      return [escaped(part.text)];
    case 'list':
      return [part.items.map((item) => md`- ${item}`).join('\n')];
    case 'table':
      return [table(part.columns, part.rows)];
    case 'cards':
      return part.cards.flatMap(card);
    case 'chart':
      return [escaped(sparkline(part.chart))];
    case 'heat':
      return heatAsTable(part).flatMap(block);
    case 'lines':
      return [];
  }
}

export function toMarkdown({ title, byline, notices, sections, footer }: ReportDocument): string {
  const paragraphs = [
    md`# ${title}`,
    escaped(byline.join(' · ')),
    ...notices.map((notice) => md`> ${notice}`),
    ...sections.flatMap((section) => [md`## ${section.title}`, ...section.blocks.flatMap(block)]),
    '---',
    escaped(footer),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}
