import { html, raw } from 'hono/html';
import { sha256 } from '../domain/digest.js';
import { plainLine } from '../domain/text.js';
import { CHART_STYLE, type Markup, priceChart } from './chart.js';
import type { Block, Card, Cell, Column, ReportDocument, Section } from './document.js';
import { FIGURE_STYLE, heatMap, linesChart } from './figures.js';

const STYLE = `
:root{color-scheme:light dark;--page:#fff;--card:#f6f7f9;--ink:#1b2028;--quiet:#5d6673;--line:#dde1e7;
--link:#1c5fc4;--good:#13713c;--bad:#b9262c;--warn:#925a00}
@media screen and (prefers-color-scheme:dark){:root{--page:#12151a;--card:#1b2027;--ink:#e4e8ee;--quiet:#9aa4b2;
--line:#313843;--link:#7db1ff;--good:#5fd08c;--bad:#ff8a8a;--warn:#e8b458}}
*{box-sizing:border-box}
body{max-width:62rem;margin:0 auto;padding:2rem 1rem;background:var(--page);color:var(--ink);
font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere;word-break:keep-all}
h1{font-size:min(1.7rem,5.6vw);margin:0}
h2{font-size:1.3rem;margin:2.4rem 0 .8rem;padding-bottom:.3rem;border-bottom:2px solid var(--ink)}
h3{font-size:1rem;margin:1.6rem 0 .5rem}
h4{font-size:1rem;margin:0}
h2,h3{break-after:avoid}
p,ul{margin:.5rem 0}
ul{padding-left:1.2rem}
a{color:var(--link);font-weight:600}
.good{color:var(--good)}.bad{color:var(--bad)}.warn{color:var(--warn)}.quiet{color:var(--quiet)}
section>p.bad,section>p.warn,header>p.warn{border-left:3px solid;padding:.4rem .8rem;background:var(--card)}
.byline,footer{color:var(--quiet);font-size:.82rem;margin:.1rem 0}
footer{margin-top:3rem;padding-top:.8rem;border-top:1px solid var(--line)}
.tag{font-weight:600;white-space:nowrap}
.cards{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,22rem),1fr));gap:.7rem;margin:.7rem 0}
article{background:var(--card);border:1px solid var(--line);border-radius:8px;padding:.7rem .9rem;break-inside:avoid}
article>header{display:flex;justify-content:space-between;gap:1rem}
.cite,dt{font:600 .72rem/1.7 ui-monospace,monospace;color:var(--link)}
dt{white-space:nowrap}
dl{display:grid;grid-template-columns:auto 1fr;gap:.15rem .6rem;margin:.6rem 0 0;padding-top:.5rem;
border-top:1px solid var(--line);font-size:.8rem;color:var(--quiet)}
dd{margin:0}
.table{overflow-x:auto;margin:.7rem 0}
table{border-collapse:collapse;min-width:min(100%,26rem);font-variant-numeric:tabular-nums}
th{font-size:.8rem;color:var(--quiet);font-weight:600}
th,td{text-align:left;vertical-align:top;padding:.35rem 1.2rem .35rem 0;white-space:nowrap}
tr{border-bottom:1px solid var(--line);break-inside:avoid}
.number{text-align:right}
.prose{white-space:normal;width:100%;min-width:12rem}
@media (max-width:44rem){
.wide table,.wide tbody{display:block}.wide thead,.wide td:empty{display:none}
.wide tr{display:flex;flex-wrap:wrap;gap:0 .9rem;padding:.5rem 0}
.wide td{padding:0;white-space:normal;text-align:left}
.wide td:first-child{width:100%;font-weight:600}
.wide td:not(:first-child,.prose)::before{content:attr(data-name) " ";color:var(--quiet);font-size:.8rem}}
@media print{body{max-width:none;padding:0;font-size:12px}.table{overflow:visible}td{white-space:normal}}
summary{cursor:pointer;margin:.5rem 0;color:var(--link)}
${CHART_STYLE}${FIGURE_STYLE}`;

/** Should any markup slip through, it can still run nothing, load nothing and restyle nothing. */
const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${Buffer.from(sha256(STYLE), 'hex').toString('base64')}'`,
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

/** A table with more columns than this becomes a list of rows on a phone. */
const PHONE_COLUMNS = 3;

function cell(value: Cell): Markup | string {
  if (typeof value === 'string') return plainLine(value);
  if ('anchor' in value) return html`<a href="#${value.anchor}">${plainLine(value.text)}</a>`;
  return html`<span class="tag ${value.tone}">${plainLine(value.text)}</span>`;
}

function table(columns: Column[], rows: Cell[][]): Markup {
  const row = (cells: Cell[]): Markup =>
    html`<tr>${columns.map(({ name, kind }, at) => html`<td class="${kind}" data-name="${name}">${cell(cells[at] ?? '')}</td>`)}</tr>\n`;
  return html`<div class="table ${columns.length > PHONE_COLUMNS ? 'wide' : ''}"><table>
<thead><tr>${columns.map(({ name, kind }) => html`<th class="${kind}">${name}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody></table></div>`;
}

const byline = (parts: string[]): Markup | false =>
  parts.length > 0 && html`<p class="byline">${plainLine(parts.join(' · '))}</p>`;

function card({ title, tag, byline: about, text, claims = [], evidence = [], warning }: Card): Markup {
  const points = claims.map(
    (claim) => html`<li>${plainLine(claim.text)} <span class="cite">${claim.evidence.join(' ')}</span></li>`,
  );
  const facts = evidence.map(
    ({ id, fact, quote }) =>
      html`<dt>${id}</dt><dd>${plainLine(fact)} ${quote !== null && html`<q>${plainLine(quote)}</q>`}</dd>`,
  );
  return html`<article><header><h4>${plainLine(title)}</h4>${tag && cell(tag)}</header>${byline(about)}
${text && html`<p>${plainLine(text)}</p>`}${points.length > 0 && html`<ul>${points}</ul>`}
${warning && html`<p class="warn">${warning}</p>`}${facts.length > 0 && html`<dl>${facts}</dl>`}</article>\n`;
}

function block(part: Block): Markup {
  switch (part.kind) {
    case 'heading':
      return html`<h3>${part.text}</h3>`;
    case 'text':
      return html`<p class="${part.tone}">${plainLine(part.text)}</p>`;
    case 'list':
      return html`<ul>${part.items.map((item) => html`<li>${plainLine(item)}</li>`)}</ul>`;
    case 'table':
      return table(part.columns, part.rows);
    case 'cards':
      return html`<div class="cards">${part.cards.map(card)}</div>`;
    case 'chart':
      return priceChart(part.chart);
    case 'lines':
      return linesChart(part);
    case 'heat':
      return heatMap(part);
  }
}

function section({ title, anchor, folded, blocks }: Section): Markup {
  const parts = blocks.map(block);
  const body = folded ? html`<details><summary>Show</summary>${parts}</details>` : parts;
  return html`<section${anchor && html` id="${anchor}"`}><h2>${plainLine(title)}</h2>\n${body}</section>\n`;
}

/** One page that needs no other file and no script. */
export function toHtml({ language, title, byline: about, notices, sections, footer }: ReportDocument): string {
  return String(html`<!doctype html>
<html lang="${language}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(STYLE)}</style>
</head>
<body>
<header><h1>${title}</h1>${byline(about)}${notices.map((notice) => html`<p class="warn">${plainLine(notice)}</p>`)}</header>
<main>${sections.map(section)}</main>
<footer>${footer}</footer>
</body>
</html>
`);
}
