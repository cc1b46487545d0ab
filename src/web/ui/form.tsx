import { type ComponentChildren, type Context, createContext, type VNode } from 'preact';
import { useContext, useId, useState } from 'preact/hooks';
import type { Caller, Role } from '../../domain/access.js';
import { messageOf } from '../api.js';
import { forScreen } from '../messages.js';
import { Notice, type Parent } from './parts.js';

export const CallerContext: Context<Caller | undefined> = createContext<Caller | undefined>(undefined);

const RANK: Record<Role, number> = { viewer: 0, operator: 1, approver: 2 };

/** Why the signed-in role may not do this. The server decides in the end, so an unknown role may try. */
export function useRefusal(least: Role): string | undefined {
  const role = useContext(CallerContext)?.role;
  return role && RANK[role] < RANK[least] ? `Needs the ${least} role; yours is ${role}.` : undefined;
}

/** A form's fields by name, with the empty ones left out. `choice` is the label of the button that was pressed. */
export type Values = Partial<Record<string, string>>;

export const listIn = (text: string | undefined): string[] | undefined => text?.split(/[\s,]+/).filter(Boolean);

interface FormProps extends Parent {
  least: Role;
  /** Each button's label and class. */
  buttons: Record<string, string>;
  /** The button that has nothing to do now. It keeps its place, so that a double click cannot reach another. */
  idle?: string;
  beside?: ComponentChildren;
  onSubmit(values: Values, form: HTMLFormElement): Promise<unknown>;
}

/** Every change goes through one of these: it checks the role, allows one request at a time, and shows a refusal. */
export function Form({ least, buttons, idle, beside, onSubmit, children }: FormProps): VNode {
  const refusal = useRefusal(least);
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (busy) return;
    const form = event.target as HTMLFormElement;
    const entries = [...new FormData(form, event.submitter)];
    const labels = [...form.querySelectorAll('label')].map(({ control, textContent }) => [
      control?.getAttribute('name'),
      textContent,
    ]);
    setState({ busy: true });
    onSubmit(Object.fromEntries(entries.map(([name, value]) => [name, String(value).trim() || undefined])), form).then(
      () => setState({}),
      (failure: unknown) => setState({ error: forScreen(messageOf(failure), Object.fromEntries(labels)) }),
    );
  }
  return (
    <form class="stack" onSubmit={submit}>
      {children}
      {error && <Notice tone="bad">{error}</Notice>}
      <div class="row">
        {Object.entries(buttons).map(([label, style]) => (
          <button
            key={label}
            type="submit"
            name="choice"
            value={label}
            class={style}
            disabled={busy || !!refusal || label === idle}
          >
            {label}
          </button>
        ))}
        {beside}
        {(busy || refusal) && <small role="status">{refusal ?? 'Working…'}</small>}
      </div>
    </form>
  );
}

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  /** A text area, unlike a line, does not submit its form on Enter. */
  type?: 'text' | 'date' | 'password' | 'file' | 'area';
  /** Each value and its label. */
  options?: [string, string][];
  initial?: string;
  required?: boolean;
  onChange?(value: string): void;
}

export function Field({ label, name, hint, type = 'text', options, initial, required, onChange }: FieldProps): VNode {
  const id = useId();
  const shared = { id, name, required, 'aria-describedby': hint && `${id}-hint` };
  const typed = { ...shared, defaultValue: initial, autocomplete: 'off', spellcheck: false };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options && (
        <select {...shared} onChange={({ currentTarget }) => onChange?.(currentTarget.value)}>
          {options.map(([value, text]) => (
            <option key={value} value={value} {...(value === initial && { defaultSelected: true })}>
              {text}
            </option>
          ))}
        </select>
      )}
      {!options && (type === 'area' ? <textarea {...typed} rows={2} /> : <input {...typed} type={type as 'text'} />)}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
