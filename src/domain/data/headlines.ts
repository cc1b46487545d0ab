import type { Headline } from './types.js';

/** The headlines with `fromMs < publishedMs <= toMs`, oldest first. */
export const publishedBetween = (lists: Headline[][], fromMs: number, toMs: number): Headline[] =>
  lists
    .flatMap((list) => list.filter(({ publishedMs }) => publishedMs > fromMs && publishedMs <= toMs))
    .sort((a, b) => a.publishedMs - b.publishedMs);
