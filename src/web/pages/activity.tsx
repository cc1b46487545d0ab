import type { VNode } from 'preact';
import type { Activity } from '../../app/portfolio/activity.js';
import type { Portfolio } from '../../app/portfolio/view.js';
import type { Page as Paged } from '../../app/runs/inspect.js';
import { goTo, type Query, runHref, withQuery } from '../address.js';
import { change, send, useResource } from '../api.js';
import { Field, Form, type Values } from '../ui/form.js';
import { cursorIn, Empty, Loaded, Page, Pager, Panel } from '../ui/parts.js';
import { ActivityTable, WithAccount } from '../ui/trading.js';
import { usePreview, useStart } from './start.js';

const KINDS: [Activity['kind'] | '', string][] = [
  ['', 'Everything'],
  ['order', 'Orders'],
  ['fill', 'Fills'],
  ['income', 'Dividends, interest and fees'],
  ['transfer', 'Transfers'],
  ['action', 'Corporate actions'],
];

const filter = async ({ choice: _, ...query }: Values): Promise<void> => goTo(withQuery('#/activity', query));

function History({ query, market }: { query: Query; market?: string }): VNode {
  const { kind, symbol, from, to } = query;
  const asked = { limit: '25', kind, symbol, from, to, cursor: cursorIn(query) };
  return (
    <div class="panel stack">
      <Form key={[kind, symbol, from, to].join()} least="viewer" buttons={{ Filter: '' }} onSubmit={filter}>
        <div class="fields">
          <Field label="Show" name="kind" options={KINDS} initial={kind} />
          <Field label="Of symbol" name="symbol" initial={symbol} />
          <Field label="From" name="from" type="date" initial={from} />
          <Field label="To" name="to" type="date" initial={to} />
        </div>
      </Form>
      <Loaded from={useResource<Paged<Activity>>(withQuery('/activity', asked))}>
        {({ items, next }) => (
          <>
            {items.length > 0 ? <ActivityTable lines={items} market={market} /> : <Empty title="Nothing to show" />}
            <Pager path="#/activity" query={query} next={next} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function OrderForm({ portfolio }: { portfolio?: Portfolio }): VNode {
  const [start, preview] = [useStart(), usePreview()];
  // On files that go on into the future, an order must not move the account on by itself.
  const date = preview?.warning ? portfolio?.asOf : preview?.asOf;
  const submit = ({ side, symbol, quantity, asOf }: Values): Promise<void> =>
    start({ kind: 'order', asOf, order: { side, symbol, quantity: Number(quantity?.replaceAll(',', '')) } });
  const sides: [string, string][] = [
    ['buy', 'Buy'],
    ['sell', 'Sell'],
  ];
  return (
    <Panel title="Manual order" aside={<small>It meets the same risk rules and approval.</small>}>
      <Form least="operator" buttons={{ 'Place the order': 'primary' }} onSubmit={submit}>
        <div class="fields">
          <Field label="Side" name="side" options={sides} />
          <Field label="Symbol" name="symbol" required />
          <Field label="Shares" name="quantity" required />
          <Field label="As of" name="asOf" type="date" initial={date ?? undefined} hint="It goes to the next open" />
        </div>
      </Form>
    </Panel>
  );
}

const LARGEST_FILE = 1_000_000;

async function review(_values: Values, form: HTMLFormElement): Promise<void> {
  const chosen = form.querySelector<HTMLInputElement>('[type=file]')?.files?.[0];
  if (chosen && chosen.size > LARGEST_FILE) throw new Error('The file is over 1 MB. Export the positions alone.');
  const bytes = chosen && new Uint8Array(await chosen.arrayBuffer());
  const file = bytes && btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
  goTo(runHref((await change<{ runId: string }>('/reviews', { file })).runId));
}

async function download({ year, choice }: Values): Promise<void> {
  const type = choice === 'Download CSV' ? 'csv' : 'html';
  const href = URL.createObjectURL(await (await send(withQuery(`/statement.${type}`, { year }))).blob());
  Object.assign(document.createElement('a'), { href, download: `statement-${year ?? 'all'}.${type}` }).click();
  URL.revokeObjectURL(href);
}

export function ActivityPage({ query }: { query: Query }): VNode {
  return (
    <Page title="Activity" about="Every order, fill, payment and transfer, newest first.">
      <WithAccount>
        {(portfolio) => (
          <>
            <History query={query} market={portfolio?.market} />
            <OrderForm portfolio={portfolio} />
          </>
        )}
      </WithAccount>
      <div class="columns">
        <Panel title="Portfolio review" aside={<small>Advice on each holding. It never orders.</small>}>
          <Form least="operator" buttons={{ Review: '' }} onSubmit={review}>
            <Field
              label="Positions file"
              name="file"
              type="file"
              hint="A broker's export, or a list of symbols and shares. With none, this account is reviewed."
            />
          </Form>
        </Panel>
        <Panel title="Statement" aside={<small>Sales by lot, income, fees and cash flows</small>}>
          <Form least="viewer" buttons={{ 'Download CSV': '', 'Download page': '' }} onSubmit={download}>
            <Field label="Year" name="year" hint="Empty: all years" />
          </Form>
        </Panel>
      </div>
    </Page>
  );
}
