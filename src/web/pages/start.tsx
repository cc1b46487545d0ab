import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Preview } from '../../app/runs/start-command.js';
import { goTo, runHref, withQuery } from '../address.js';
import { change, read, useResource } from '../api.js';
import { Field, Form, listIn, type Values } from '../ui/form.js';
import { Page, Panel } from '../ui/parts.js';
import { WithAccount } from '../ui/trading.js';

interface Request {
  kind: 'run' | 'analyze' | 'order';
  asOf?: string;
  symbols?: string[];
  order?: { side?: string; symbol?: string; quantity: number };
}

const KNOWN =
  'This day has run already, so nothing was ordered again. Here is that run, and what became of its orders.';

/** Starts a run and opens it, unless a symbol is unknown or the reader will not skip days. */
export function useStart(): (request: Request) => Promise<void> {
  const sent = useRef({ text: '', key: '' });
  return async (request) => {
    const { kind, asOf, symbols } = request;
    const asked = { kind: kind === 'analyze' ? kind : 'run', asOf, symbols: symbols?.join(',') };
    const preview = await read<Preview>(withQuery('/preview', asked));
    if (preview.unknown.length > 0)
      throw new Error(
        `The data has no prices for ${preview.unknown.join(', ')}. Correct it in “Symbols”, or take it out.`,
      );
    if (preview.warning !== null && !confirm(`${preview.warning} Go on?`)) return;
    const body = { ...request, asOf: preview.asOf };
    const text = JSON.stringify(body);
    // Sending the same form again, as after a lost reply, repeats its key.
    const isRepeat = sent.current.text === text;
    if (!isRepeat) sent.current = { text, key: crypto.getRandomValues(new Uint32Array(4)).join('-') };
    const headers = { 'idempotency-key': sent.current.key };
    const { runId, known } = await change<{ runId: string; known: boolean }>('/runs', body, { headers });
    goTo(runHref(runId), known && !isRepeat ? KNOWN : undefined);
  };
}

export const usePreview = (): Preview | undefined => useResource<Preview>('/preview', { once: true }).data;

const FORMS = {
  run: {
    title: 'Trading run',
    about: 'Decides at the close and sends orders, within the risk limits. The same day never trades twice.',
    button: 'Start the run',
    hint: 'Optional: added to the watchlist',
  },
  analyze: {
    title: 'Analysis',
    about: 'The same analysts, debate and vote on the symbols that you name. It never orders.',
    button: 'Analyse',
    hint: 'With spaces or commas between them',
  },
};

function Starter({ kind, preview }: { kind: keyof typeof FORMS; preview?: Preview }): VNode {
  const { title, about, button, hint } = FORMS[kind];
  const start = useStart();
  const submit = ({ asOf, symbols }: Values): Promise<void> => start({ kind, asOf, symbols: listIn(symbols) });
  const latest = `The latest close${preview ? ` in the data is ${preview.asOf}` : ', if left empty'}`;
  return (
    <Panel title={title}>
      <p class="quiet">{about}</p>
      <Form least="operator" buttons={{ [button]: 'primary' }} onSubmit={submit}>
        <div class="fields">
          <Field label="Symbols" name="symbols" hint={hint} required={kind === 'analyze'} />
          <Field label="As of" name="asOf" type="date" initial={preview?.next} hint={latest} />
        </div>
      </Form>
    </Panel>
  );
}

export function StartPage(): VNode {
  const preview = usePreview();
  return (
    <Page title="Start" about={'With the config and the data that "bullpen up" was given.'}>
      <WithAccount>
        {() => (
          <div class="columns">
            <Starter kind="run" preview={preview} />
            <Starter kind="analyze" preview={preview} />
          </div>
        )}
      </WithAccount>
    </Page>
  );
}
