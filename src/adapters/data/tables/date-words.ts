const LOCALES = ['en', 'de', 'fr', 'es', 'pt', 'it', 'pl'];
/** Ordinal endings, joining words, and the Korean, Japanese and Chinese marks for year, month and day. */
const FILLERS = 'st nd rd th er de del of at um r feira 년 월 일 年 月 日'.split(' ');
const SHORTEST = 3;

const plain = (word: string): string => word.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '');

function namesOf(locale: string, part: 'month' | 'weekday', dates: number[]): string[][] {
  const formats = (['long', 'short'] as const).map(
    (length) => new Intl.DateTimeFormat(locale, { day: 'numeric', [part]: length, timeZone: 'UTC' }),
  );
  return dates.map((ms) =>
    formats.flatMap(
      (format) =>
        format
          .formatToParts(ms)
          .find(({ type }) => type === part)
          ?.value.match(/\p{L}+/u) ?? [],
    ),
  );
}

function collectWords(): Map<string, number> {
  const words = new Map<string, number>();
  const week = Array.from({ length: 7 }, (_, day) => Date.UTC(2024, 0, day + 1));
  const year = Array.from({ length: 12 }, (_, month) => Date.UTC(2024, month, 1));
  const weekdays = [...LOCALES, 'ko', 'ja', 'zh'].flatMap((locale) => namesOf(locale, 'weekday', week).flat());
  for (const word of [...weekdays, ...FILLERS]) words.set(plain(word), 0);
  for (const locale of LOCALES) {
    for (const [index, names] of namesOf(locale, 'month', year).entries()) {
      for (const name of names.map(plain)) {
        // French "juin" and "juillet" share their first three letters.
        for (let length = name.startsWith('jui') ? 4 : SHORTEST; length <= name.length; length++) {
          words.set(name.slice(0, length), index + 1);
        }
      }
    }
  }
  return words.set('mrz', 3);
}

let known: Map<string, number> | undefined;

/** The month that a word names, 0 for another word that belongs in a date, and undefined for any other. */
export function monthOfWord(word: string): number | undefined {
  known ??= collectWords(); // On first use: most files have no word in their dates.
  return known.get(plain(word));
}
