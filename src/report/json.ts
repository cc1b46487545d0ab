import * as z from 'zod';
import { barsOf } from '../domain/data/series.js';
import { decisionSchema } from '../domain/risk/plan.js';
import { evidenceSchema, opinionSchema } from '../domain/team/opinion.js';
import type { Block, ReportDocument } from './document.js';

const [text, figure] = [z.string(), z.number()];
const tone = z.enum(['good', 'bad', 'warn', 'quiet']);
const tag = z.strictObject({ text, tone });

export const pricesSchema = z.strictObject({
  symbol: text,
  bars: z.array(
    z.strictObject({ date: text, open: figure, high: figure, low: figure, close: figure, volume: figure.nullable() }),
  ),
});

const card = z.strictObject({
  title: text,
  tag: tag.optional(),
  byline: z.array(text),
  text,
  claims: opinionSchema.shape.claims.optional(),
  evidence: z.array(evidenceSchema).optional(),
  warning: text.optional(),
});

const block = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('heading'), text }),
  z.strictObject({ kind: z.literal('text'), text, tone: tone.optional() }),
  z.strictObject({ kind: z.literal('list'), items: z.array(text) }),
  z.strictObject({
    kind: z.literal('table'),
    columns: z.array(z.strictObject({ name: text, kind: z.enum(['number', 'prose']).optional() })),
    rows: z.array(z.array(z.union([text, tag, z.strictObject({ text, anchor: text })]))),
  }),
  z.strictObject({ kind: z.literal('cards'), cards: z.array(card) }),
  z.strictObject({
    kind: z.literal('chart'),
    chart: pricesSchema.extend({ decision: decisionSchema.pick({ action: true, limitPrice: true }).nullable() }),
  }),
  z.strictObject({
    kind: z.literal('lines'),
    label: text,
    unit: z.enum(['amount', 'percent']),
    dates: z.array(text),
    series: z.array(z.strictObject({ name: text, values: z.array(figure.nullable()) })),
    stacked: z.boolean().optional(),
    shade: z.strictObject({ until: text, name: text }).optional(),
  }),
  z.strictObject({
    kind: z.literal('heat'),
    label: text,
    columns: z.array(text),
    rows: z.array(
      z.strictObject({
        name: text,
        cells: z.array(z.strictObject({ text, level: figure, marked: z.boolean().optional() }).nullable()),
      }),
    ),
  }),
]);

/** Every string in it is plain text, which whoever draws it must escape. */
export const reportJsonSchema = z.strictObject({
  language: text,
  title: text,
  byline: z.array(text),
  notices: z.array(text),
  sections: z.array(
    z.strictObject({ title: text, anchor: text.optional(), folded: z.boolean().optional(), blocks: z.array(block) }),
  ),
  footer: text,
});
export type ReportJson = z.infer<typeof reportJsonSchema>;

function plain(part: Block): z.infer<typeof block> {
  if (part.kind !== 'chart') return part;
  const { symbol, series, decision } = part.chart;
  const marked = decision ? { action: decision.action, limitPrice: decision.limitPrice } : null;
  return { kind: 'chart', chart: { symbol, bars: barsOf(series), decision: marked } };
}

export const toJson = (report: ReportDocument): ReportJson => ({
  ...report,
  sections: report.sections.map((section) => ({ ...section, blocks: section.blocks.map(plain) })),
});
