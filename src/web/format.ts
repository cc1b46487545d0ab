/** Intl reads a decimal string exactly, so money never passes through a float. */
const fixed = (value: string | number, decimals: number, options: Intl.NumberFormatOptions = {}): string =>
  new Intl.NumberFormat('en-US', {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: 'negative',
    ...options,
  }).format(value as number);

const NONE = '–';

/** Two decimals, or none for a whole number of won. */
export const money = (value: string | number | null, market?: string): string =>
  value === null ? NONE : fixed(value, market === 'krx' ? 0 : 2);

/** Never rounded: under a dollar, a tick is a hundredth of a cent. */
export const exactPrice = (value: string, market?: string): string =>
  fixed(value, market === 'krx' ? 0 : 2, { maximumFractionDigits: 6 });

/** Rounded first, so that less than a cent has no sign. */
export const signedMoney = (value: string | null, market?: string): string =>
  value === null ? NONE : fixed(value, market === 'krx' ? 0 : 2, { signDisplay: 'exceptZero' });

/** Fractions of a share are shown in full. */
export const count = (value: number): string => fixed(value, 0, { maximumFractionDigits: 6 });

export const percent = (fraction: number | null): string =>
  fraction === null ? NONE : fixed(fraction, 1, { style: 'percent' });

export const signedPercent = (fraction: number | null): string =>
  fraction === null ? NONE : fixed(fraction, 2, { style: 'percent', signDisplay: 'exceptZero' });

export const ratio = (value: number | null): string => (value === null ? NONE : fixed(value, 2));

export const moment = (time: string | number): string =>
  new Date(time).toLocaleString('en-US', {
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
    timeZoneName: 'short',
  });

export const spaced = (name: string): string => name.replaceAll('_', ' ');

/** `stopLoss` becomes "Stop loss". */
export const titled = (key: string): string =>
  key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace(/^./, (letter) => letter.toUpperCase());

/** A setting's value as a person would type it. */
export function typed(value: unknown): string {
  if (value === null || value === undefined) return '';
  if (Array.isArray(value)) return value.map(typed).join(', ');
  if (typeof value !== 'object') return String(value);
  return Object.entries(value)
    .map(([key, one]) => `${key}: ${typed(one)}`)
    .join(', ');
}

/** A setting's key keeps its small letter. */
export const sentence = (text: string): string =>
  `${text.replace(/^[a-z](?!\w*\.\w)/, (letter) => letter.toUpperCase()).replace(/\.$/, '')}.`;

export const plural = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;
