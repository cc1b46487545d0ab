import { canonicalJson } from '../digest.js';
import { BullpenError } from '../errors.js';
import { compareText } from '../text.js';
import { buildSeries, COLUMNS } from './series.js';
import type { Listing, Snapshot } from './types.js';

// Layout: the version and the header's length as 32-bit integers, the JSON header, then each listing's columns
// as 64-bit floats. All is little-endian, as is every platform that Temporal's worker runs on.
const VERSION = 1;
const PREFIX_BYTES = 8;
const BAR_BYTES = COLUMNS.length * Float64Array.BYTES_PER_ELEMENT;

type Header = Omit<Snapshot, 'listings'> & { listings: (Omit<Listing, 'series'> & { bars: number })[] };

const columnBytes = ({ listings }: Header): number => listings.reduce((total, { bars }) => total + bars * BAR_BYTES, 0);

/** Equal snapshots give equal bytes, so a snapshot can be stored under its hash. */
export function encodeSnapshot(snapshot: Snapshot): Uint8Array {
  const listings = [...snapshot.listings.values()].sort((a, b) => compareText(a.symbol, b.symbol));
  const header: Header = {
    ...snapshot,
    listings: listings.map(({ series, ...rest }) => ({ ...rest, bars: series.day.length })),
  };
  const text = new TextEncoder().encode(canonicalJson(header));
  const bytes = new Uint8Array(PREFIX_BYTES + text.length + columnBytes(header));
  const view = new DataView(bytes.buffer);
  view.setUint32(0, VERSION, true);
  view.setUint32(4, text.length, true);
  bytes.set(text, PREFIX_BYTES);
  let offset = PREFIX_BYTES + text.length;
  for (const column of listings.flatMap(({ series }) => COLUMNS.map((name) => series[name]))) {
    bytes.set(new Uint8Array(column.buffer, column.byteOffset, column.byteLength), offset);
    offset += column.byteLength;
  }
  return bytes;
}

function refuse(cause: string): never {
  throw new BullpenError('bad_snapshot', `A stored snapshot cannot be read: ${cause}. Start a new run.`);
}

function parseHeader(text: Uint8Array): Header {
  try {
    return JSON.parse(new TextDecoder().decode(text)) as Header;
  } catch {
    return refuse('its header is damaged');
  }
}

export function decodeSnapshot(bytes: Uint8Array): Snapshot {
  if (bytes.length < PREFIX_BYTES) refuse('it is cut short');
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const version = view.getUint32(0, true);
  if (version !== VERSION) refuse(`it has format ${version} and this Bullpen reads format ${VERSION}`);
  const headerEnd = PREFIX_BYTES + view.getUint32(4, true);
  const header = parseHeader(bytes.subarray(PREFIX_BYTES, headerEnd));
  if (bytes.length !== headerEnd + columnBytes(header)) refuse('its length does not match its header');

  // A copy aligns the floats. `slice` would not do: on a Buffer it returns a view.
  const floats = new Float64Array(new Uint8Array(bytes.subarray(headerEnd)).buffer);
  const listings = new Map<string, Listing>();
  let offset = 0;
  for (const { bars, ...rest } of header.listings) {
    const series = buildSeries((name) => {
      const start = offset + COLUMNS.indexOf(name) * bars;
      return floats.subarray(start, start + bars);
    });
    listings.set(rest.symbol, { ...rest, series });
    offset += COLUMNS.length * bars;
  }
  return { ...header, listings };
}
