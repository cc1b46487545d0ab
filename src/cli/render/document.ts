import { type Block, type Cell, heatAsTable, type ReportDocument } from '../../report/document.js';
import { type Pen, paragraphs, prose, type Cell as TerminalCell, type Tone, table } from '../terminal.js';

const TONES = { good: 'green', bad: 'red', warn: 'yellow', quiet: 'dim' } satisfies Record<string, Tone>;

const cellOf = (cell: Cell): TerminalCell =>
  typeof cell === 'string' ? cell : [cell.text, 'tone' in cell ? TONES[cell.tone] : undefined];

export function renderBlock(pen: Pen, block: Block): string[] {
  switch (block.kind) {
    case 'heading':
      return prose(pen, [block.text], 'bold');
    case 'text':
      return prose(pen, [block.text], block.tone && TONES[block.tone]);
    case 'list':
      return prose(
        pen,
        block.items.map((item) => `- ${item}`),
      );
    case 'table': {
      // The terminal's last column is for free text.
      const spare = block.columns.at(-1)?.kind === 'number' ? [''] : [];
      const headings = block.columns.map(({ name, kind }) => (kind === 'number' ? `${name}>` : name));
      return [
        table(
          pen,
          [...headings, ...spare],
          block.rows.map((row) => [...row.map(cellOf), ...spare]),
        ),
      ];
    }
    case 'heat':
      return heatAsTable(block).flatMap((part) => renderBlock(pen, part));
    case 'cards':
      return block.cards.flatMap(({ title, text, claims = [] }) =>
        prose(pen, [`${title}: ${text}`, ...claims.map((claim) => `- ${claim.text}`)]),
      );
    default:
      return [];
  }
}

/** Its charts and folded sections are left to the page. */
export const renderDocument = (pen: Pen, { title, byline, notices, sections }: ReportDocument): string =>
  paragraphs(
    [...prose(pen, [title], 'bold'), ...prose(pen, [byline.join(', ')], 'dim')],
    prose(pen, notices, 'yellow'),
    ...sections
      .filter(({ folded }) => !folded)
      .map(({ title: heading, blocks }) => [
        ...prose(pen, [heading], 'bold'),
        ...blocks.flatMap((block) => renderBlock(pen, block)),
      ]),
  );
