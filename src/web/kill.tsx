import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { KillResult } from '../app/kill-switch/kill.js';
import type { Portfolio } from '../app/portfolio/view.js';
import type { OrderView } from '../domain/runs/view.js';
import { change, useResource } from './api.js';
import { moment, plural } from './format.js';
import { Field, Form, useRefusal, type Values } from './ui/form.js';
import { List, Notice } from './ui/parts.js';

export type Kill = Pick<KillResult, 'id' | 'by' | 'reason' | 'atMs'>;

const HOLDINGS: [string, string][] = [
  ['', 'Keep them, and cancel their stops'],
  ['guarded', 'Keep them, and leave their stops standing'],
  ['sold', 'Sell all that Bullpen holds'],
];

/** It waits for no read, so it works on a page that has failed to load. */
export function KillButton({ onTripped }: { onTripped(result: KillResult): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const refusal = useRefusal('operator');
  async function trip({ reason, holdings }: Values): Promise<void> {
    onTripped(
      await change<KillResult>('/kill', { reason, keepStops: holdings === 'guarded', flatten: holdings === 'sold' }),
    );
    dialog.current?.querySelector('form')?.reset();
    dialog.current?.close();
    scrollTo(0, 0);
  }
  const back = (
    <button type="button" onClick={() => dialog.current?.close()}>
      Go back
    </button>
  );
  return (
    <>
      <button type="button" class="danger" title={refusal} onClick={() => dialog.current?.showModal()}>
        Kill switch
      </button>
      <dialog ref={dialog} aria-labelledby="kill-title">
        <Form least="operator" buttons={{ 'Stop all trading': 'danger primary' }} beside={back} onSubmit={trip}>
          <h2 id="kill-title">Trip the kill switch?</h2>
          <p>It halts every run, cancels Bullpen's open orders, and refuses new ones until an approver clears it.</p>
          <Field label="Reason (optional)" name="reason" />
          <Field label="Holdings" name="holdings" options={HOLDINGS} />
        </Form>
      </dialog>
    </>
  );
}

const named = (orders: OrderView[]): string =>
  orders.map(({ side, quantity, symbol, status }) => `${side} ${quantity} ${symbol} (${status})`).join(', ') || 'none';

function sweepLines({ haltedRuns, ended, stillOpen, errors }: KillResult): string[] {
  return [
    `It halted ${plural(haltedRuns.length, 'run')} and ended ${plural(ended.length, 'order')}.`,
    ...(stillOpen.length > 0 ? [`It could not end at once: ${named(stillOpen)}.`] : []),
    ...errors.map(({ message }) => message),
  ];
}

function openLines({ account, openOrders, positions }: Portfolio): string[] {
  const held = positions.map(({ symbol }) => symbol).join(', ') || 'nothing';
  return [`Orders still open in ${account}: ${named(openOrders)}. Still held: ${held}.`];
}

const RESET = 'Clear it and reset the peak';

/** A drawdown is measured from the peak, so its halt comes back at the next run unless the peak is reset. */
export function Resume({ label, halt }: { label: string; halt?: Portfolio['halt'] }): VNode {
  const isDrawdown = halt?.rule === 'drawdown';
  return (
    <Form
      least="approver"
      buttons={{ ...(isDrawdown && { [RESET]: '' }), [label]: '' }}
      onSubmit={({ choice }) => change('/resume', { rebase: choice === RESET })}
    >
      {isDrawdown && <p>Unless the peak is reset to today's equity, the next run halts it again.</p>}
    </Form>
  );
}

/** `result` is known only in the tab that tripped it. */
export function KillBanner({ kill, result }: { kill: Kill; result?: KillResult }): VNode {
  const { data, error } = useResource<Portfolio>('/portfolio');
  const open = error ? [`What is still open could not be read. ${error}`] : data && openLines(data);
  return (
    <Notice tone="bad">
      <div class="row spread">
        <div>
          <strong>The kill switch is on.</strong> Tripped by {kill.by}, {moment(kill.atMs)}
          {kill.reason ? `: “${kill.reason}”` : '.'}
          <List items={[...(result?.id === kill.id ? sweepLines(result) : []), ...(open ?? [])]} />
        </div>
        <Resume label="Clear the switch and any halt" halt={data?.halt} />
      </div>
    </Notice>
  );
}
