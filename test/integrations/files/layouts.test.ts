import fc from 'fast-check';
import iconv from 'iconv-lite';
import { DateTime } from 'luxon';
import { expect, test } from 'vitest';
import { barAt } from '../../../src/domain/data/series.js';
import { dateOf, dayOf } from '../../../src/domain/dates.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { readBars } from '../../../src/integrations/files/bars.js';

const FIELDS = ['date', 'open', 'high', 'low', 'close', 'volume'];
const HEADINGS = [
  ['Date', 'Open', 'High', 'Low', 'Close/Last', 'Volume'],
  ['<DATE>', '<OPEN>', '<HIGH>', '<LOW>', '<CLOSE>', '<VOL>'],
  ['일자', '시가(원)', '고가(원)', '저가(원)', '종가(원)', '거래량(주)'],
  ['Datum', 'Eröffnung', 'Hoch', 'Tief', 'Schlusskurs [EUR]', 'Volumen'],
  ['Date', 'Ouv.', 'Plus Haut', 'Plus Bas', 'Dernier', 'Vol.'],
  ['Fecha', 'Apertura', 'Máximo', 'Mínimo', 'Cierre', 'Volumen'],
  ['Data', 'Abertura', 'Máxima', 'Mínima', 'Fechamento', 'Volume'],
  ['Data', 'Apertura', 'Massimo', 'Minimo', 'Chiusura', 'Volumi'],
];
const DATES = [
  'yyyy-MM-dd',
  'yyyyMMdd',
  'dd.MM.yyyy',
  'M/d/yyyy',
  'dd/MM/yy',
  'DDD',
  'd MMM yy',
  'yyyy년 M월 d일',
  'X',
  'x',
];

/** Enough days in a row for one to be above 12, each opening near the last close. */
const barsArbitrary = fc
  .record({
    start: fc.integer({ min: dayOf('2002-01-01'), max: dayOf('2026-01-01') }),
    price: fc.integer({ min: 10_000, max: 90_000_000 }),
    steps: fc.array(fc.tuple(fc.integer({ min: 5, max: 90 }), fc.boolean(), fc.integer({ min: 1e6, max: 1e10 })), {
      minLength: 15,
      maxLength: 25,
    }),
  })
  .map(({ start, price, steps }) => {
    let last = price;
    return steps.map(([move, up, volume], index) => {
      const open = last + 1;
      last = open + (up ? move : -move);
      const [high, low] = [Math.max(open, last) + 3, Math.min(open, last) - 3];
      return {
        date: dateOf(start + index),
        open: open / 100,
        high: high / 100,
        low: low / 100,
        close: last / 100,
        volume,
      };
    });
  });

const layoutArbitrary = fc.record({
  headings: fc.option(fc.constantFrom(...HEADINGS)),
  order: fc.shuffledSubarray([0, 1, 2, 3, 4, 5], { minLength: 6 }),
  dates: fc.constantFrom(...DATES),
  dateLocale: fc.constantFrom('en', 'de', 'fr', 'es', 'pt', 'it', 'pl'),
  numberLocale: fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'en-IN'),
  market: fc.constantFrom('us', 'krx'),
  hour: fc.constantFrom(0, 9, 16),
  currency: fc.constantFrom('', '$', '€ '),
  separator: fc.constantFrom(',', ';', '\t', '|'),
  newline: fc.constantFrom('\n', '\r\n', '\r'),
  encoding: fc.constantFrom('utf8', 'utf16le', 'utf16be'),
  ...Object.fromEntries(
    ['grouped', 'quoted', 'reversed', 'titled', 'indexed', 'bom'].map((name) => [name, fc.boolean()]),
  ),
});

function write(bars, layout, zone: string) {
  const format = new Intl.NumberFormat(layout.numberLocale, { useGrouping: layout.grouped });
  const cellsOf = (bar) =>
    FIELDS.map((field) =>
      field === 'date'
        ? DateTime.fromISO(bar.date, { zone, locale: layout.dateLocale })
            .set({ hour: layout.hour })
            .toFormat(layout.dates)
        : (field === 'volume' ? '' : layout.currency) + format.format(bar[field]),
    );
  // With no header, the date leads.
  const order = layout.headings ? layout.order : [0, ...layout.order.filter(Boolean)];
  const line = (cells: string[], index: string) =>
    [...(layout.indexed ? [index] : []), ...order.map((at) => cells[at])]
      .map((cell) => (layout.quoted || cell.includes(layout.separator) ? `"${cell}"` : cell))
      .join(layout.separator);
  const lines = [
    ...(layout.titled ? ['Daily prices, as exported', ''] : []),
    ...(layout.headings ? [line(layout.headings, '')] : []),
    ...(layout.reversed ? bars.toReversed() : bars).map((bar, index) => line(cellsOf(bar), String(index))),
    ...(layout.titled ? ['', 'Source: a vendor'] : []),
  ];
  return iconv.encode(lines.join(layout.newline), layout.encoding, {
    addBOM: layout.bom || layout.encoding !== 'utf8',
  });
}

test('bars written in any layout read back equal', () => {
  fc.assert(
    fc.property(barsArbitrary, layoutArbitrary, (bars, layout) => {
      const market = marketOf({ market: layout.market, closures: [] });
      const [{ series }] = readBars(write(bars, layout, market.timeZone), 'A.csv', { market }).bars;
      expect(Array.from(series.day, (_, index) => barAt(series, index))).toEqual(bars);
    }),
    { numRuns: 500 },
  );
});
