import { type ComponentChildren, type Context, createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { goTo, symbolHref, withQuery } from '../address.js';

export const NamesContext: Context<Record<string, string>> = createContext({});

/** The code, with the name beside it where one is known. */
export function SymbolLink({ symbol }: { symbol: string }): VNode {
  const name = useContext(NamesContext)[symbol];
  return (
    <>
      <a class="symbol" href={symbolHref(symbol)}>
        {symbol}
      </a>
      {name && name !== symbol && <small class="name"> {name}</small>}
    </>
  );
}

/** A code of one letter could as well be a word. */
const CODE = /(?<![\w-])([A-Z\d][A-Z\d]+(?:[.-][A-Z])?)(?![\w-])/;

/** Text in which each known symbol leads to its page. */
export function Mentions({ text }: { text: string }): ComponentChildren {
  const names = useContext(NamesContext);
  if (Object.hasOwn(names, text)) return <SymbolLink symbol={text} />;
  return text.split(CODE).map((part, at) =>
    at % 2 === 1 && Object.hasOwn(names, part) ? (
      <a key={at} href={symbolHref(part)} title={names[part]}>
        {part}
      </a>
    ) : (
      part
    ),
  );
}

/** Korean may arrive with its syllables taken apart, and its spacing varies. */
const folded = (text: string): string => text.normalize('NFC').toLowerCase().replaceAll(' ', '');

/** The symbol itself, or else all whose code or name holds the text. */
export function symbolsLike(text: string, names: Record<string, string>): string[] {
  const [all, wanted] = [Object.keys(names).sort(), folded(text)];
  const same = all.filter((symbol) => [symbol, names[symbol] ?? ''].some((one) => folded(one) === wanted));
  return same.length > 0 ? same : all.filter((symbol) => folded(`${symbol}|${names[symbol]}`).includes(wanted));
}

export function Search(): VNode {
  const names = useContext(NamesContext);
  function search(event: SubmitEvent): void {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    const text = String(new FormData(form).get('text')).trim();
    const [only, another] = symbolsLike(text, names);
    goTo(only && !another ? symbolHref(only) : withQuery('#/symbols', { text }));
    form.reset();
  }
  return (
    <search>
      <form onSubmit={search}>
        <input name="text" list="symbols" aria-label="Find a symbol" placeholder="Symbol or name" autocomplete="off" />
        <datalist id="symbols">
          {Object.entries(names).map(([symbol, name]) => (
            <option key={symbol} value={symbol} label={name} />
          ))}
        </datalist>
      </form>
    </search>
  );
}
