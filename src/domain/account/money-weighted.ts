/** An amount of money on a day, as YYYY-MM-DD. A flow is positive when it goes into the account. */
export interface DatedAmount {
  readonly date: string;
  readonly amount: number;
}

const YEAR_MS = 365 * 86_400_000;
/** The search runs over ln(1 + r), which keeps a near-total loss and a huge gain in one short range. */
const LOG_GROWTH_MAX = 20;
const LOG_GROWTH_STEP = 0.05;
const HALVINGS = 50;

/**
 * The yearly rate at which the flows would have grown to the final value, as a spreadsheet's XIRR gives it.
 * Withdrawals can make several rates fit, and the one nearest zero is taken. The result is null when no time has
 * passed or no rate fits.
 */
export function moneyWeightedReturn(flows: readonly DatedAmount[], end: DatedAmount): number | null {
  const held = flows.map(({ date, amount }) => ({
    amount,
    years: (Date.parse(end.date) - Date.parse(date)) / YEAR_MS,
  }));
  if (!held.some(({ amount, years }) => amount !== 0 && years > 0)) return null;
  const isTooHigh = (logGrowth: number): boolean =>
    held.reduce((sum, { amount, years }) => sum + amount * Math.exp(logGrowth * years), 0) > end.amount;

  const atZero = isTooHigh(0);
  for (let reach = LOG_GROWTH_STEP; reach <= LOG_GROWTH_MAX; reach += LOG_GROWTH_STEP) {
    let far = [reach, -reach].find((logGrowth) => isTooHigh(logGrowth) !== atZero);
    if (far === undefined) continue;
    let near = far - Math.sign(far) * LOG_GROWTH_STEP;
    for (let halving = 0; halving < HALVINGS; halving += 1) {
      const middle: number = (near + far) / 2;
      if (isTooHigh(middle) === atZero) near = middle;
      else far = middle;
    }
    return Math.expm1(near);
  }
  const isAllLost = end.amount === 0 && held.every(({ amount }) => amount >= 0);
  return isAllLost ? -1 : null;
}
