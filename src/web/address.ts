import { useEffect, useState } from 'preact/hooks';

export type Query = Partial<Record<string, string>>;

/** A path with those of the query's values that are not empty. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const runHref = (runId: string): string => `#/runs/${encodeURIComponent(runId)}`;
export const symbolHref = (symbol: string): string => `#/symbols/${encodeURIComponent(symbol)}`;

let arrival: { href: string; note: string } | undefined;

/** `note` says why the reader has come there, and stays for as long as they do. */
export function goTo(href: string, note?: string): void {
  arrival = note === undefined ? undefined : { href, note };
  if (location.hash === href) dispatchEvent(new Event('hashchange'));
  else location.hash = href;
}

export interface Address {
  tab: string;
  /** Still encoded. */
  id?: string;
  /** A page keeps its filters here, so that Back finds them. */
  query: Query;
  note?: string;
}

function current(): Address {
  const [path = '', search] = location.hash.split('?');
  const [, tab = '', id] = path.split('/');
  if (arrival?.href !== location.hash) arrival = undefined;
  return { tab, id, query: Object.fromEntries(new URLSearchParams(search)), note: arrival?.note };
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    const follow = (): void => setAddress(current());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return address;
}
