// Holds the figures in a model's words to those in its evidence.

interface Figure {
  value: number;
  /** Half a unit of its last digit, which is how far rounding may have moved it. */
  slack: number;
  isPercent: boolean;
  /** A small whole number with no unit, as in "3 of 4 quarters". */
  isCount: boolean;
}

const SCALES: Record<string, number> = {
  ...{ k: 1e3, thousand: 1e3, m: 1e6, mn: 1e6, million: 1e6, b: 1e9, bn: 1e9, billion: 1e9, t: 1e12, trillion: 1e12 },
  ...{ 천: 1e3, 만: 1e4, 억: 1e8, 조: 1e12 },
};
/** A digit that follows a letter belongs to a name, such as P1 or Q3. */
const FIGURE =
  /(?<![A-Za-z\d]|\d[.,])(\d+(?:,\d{3})*)(?:\.(\d+))?(?: ?(%|percent\b|(?:thousand|[mb]illion|trillion|[mb]n|[kmbt])\b|[천만억조]))?/gi;
const LARGEST_COUNT = 12;

const figuresIn = (text: string): Figure[] =>
  // Korean writes 57,300 as 5만 7,300.
  [
    ...text
      .replace(/(\d+)만 ?(\d,?\d{3})(?!\d)/g, (_all, high, low) => `${high}${low.replace(',', '')}`)
      .matchAll(FIGURE),
  ].map(([, whole = '', decimals = '', unit = '']) => {
    const [scale, digits] = [SCALES[unit.toLowerCase()] ?? 1, Number(`${whole.replaceAll(',', '')}.${decimals}`)];
    return {
      value: digits * scale,
      slack: (scale * 0.5001) / 10 ** decimals.length,
      isPercent: /^(%|percent)$/i.test(unit),
      isCount: unit === '' && decimals === '' && digits <= LARGEST_COUNT,
    };
  });

/** The pieces of `evidence` that give the figures in `text`, rounded or not; undefined if one is in none of them. */
export function vouching<T extends { fact: string; quote: string | null }>(
  text: string,
  evidence: T[],
): T[] | undefined {
  const stated = figuresIn(text).filter(({ isCount }) => !isCount);
  const shown =
    stated.length === 0
      ? []
      : evidence.map((item) => ({ item, figures: figuresIn(`${item.fact} ${item.quote ?? ''}`) }));
  const found = stated.map(({ value, slack, isPercent }) =>
    shown.find(({ figures }) =>
      figures.some((one) => one.isPercent === isPercent && Math.abs(one.value - value) <= slack),
    ),
  );
  return found.includes(undefined) ? undefined : found.flatMap((one) => one?.item ?? []);
}
