import { Parser } from 'htmlparser2';

/** The parser takes time in proportion to the square of the nesting, and a headline is far shorter than this. */
const MAX_HTML = 8000;
const UNSEEN = /^(script|style)$/;
const BREAKS = /^(br|p|div|li|tr|td|h\d)$/;
/** Korean headlines put labels in angle brackets, as in `<Market>`, so only these count as tags. */
const TAGS =
  'a|abbr|b|big|blockquote|br|center|cite|code|div|em|figcaption|figure|font|h[1-6]|hr|i|iframe|img|li|mark|ol|p|pre|' +
  's|script|small|span|strong|style|sub|sup|table|tbody|td|th|thead|tr|u|ul';
const STRAY_BRACKET = new RegExp(`<(?!!--|/?(?:${TAGS})[\\s/>])`, 'gi');

/** What a reader would see of a piece of HTML. */
export function plainText(html: string): string {
  let [text, hidden] = ['', false];
  const edge =
    (opens: boolean) =>
    (name: string): void => {
      if (UNSEEN.test(name)) hidden = opens;
      if (BREAKS.test(name)) text += ' ';
    };
  const ontext = (piece: string): void => {
    if (!hidden) text += piece;
  };
  const parser = new Parser({ onopentagname: edge(true), onclosetag: edge(false), ontext });
  parser.end(html.slice(0, MAX_HTML).replace(STRAY_BRACKET, '&lt;'));
  return text.trim();
}
