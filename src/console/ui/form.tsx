import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { useAction } from "../hooks.ts";
import { Notice } from "./states.tsx";

interface Control {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

interface FieldProps {
  label: string;
  help?: string;
  error?: string;
  children(control: Control): ComponentChildren;
}

export function Field({ label, help, error, children }: FieldProps): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": `${id}-note`, "aria-invalid": error !== undefined })}
      <p id={`${id}-note`} class={error ? "error" : "muted"}>
        {error ?? help}
      </p>
    </div>
  );
}

export function ReasonField({ value }: { value?: string }): JSX.Element {
  return (
    <Field label="Reason" help="Every admin can read it in the audit log.">
      {(control) => <input {...control} name="reason" defaultValue={value} maxLength={1_000} required />}
    </Field>
  );
}

export interface FormProps {
  submit: string;
  danger?: boolean;
  /** Gets each named control's text, trimmed. What it throws is shown in the form. */
  onSubmit(values: Record<string, string>): Promise<unknown>;
  onCancel?(): void;
  children?: ComponentChildren;
}

export function Form({ submit, danger, onSubmit, onCancel, children }: FormProps): JSX.Element {
  const { busy, error, run } = useAction();
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        const values = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
        run(() => onSubmit(Object.fromEntries(values)));
      }}
    >
      {children}
      {error && <Notice tone="bad">{error}</Notice>}
      <div class="row end">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button type="submit" class={danger ? "danger" : "primary"} aria-busy={busy}>
          {submit}
        </button>
      </div>
    </form>
  );
}

interface ChoiceProps {
  label: string;
  /** Each option's value and its title. */
  options: (readonly [string, string])[];
  value: string;
  onChange(value: string): void;
}

export function Segments({ label, options, value, onChange }: ChoiceProps): JSX.Element {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {options.map(([option, title]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {title}
        </label>
      ))}
    </div>
  );
}

export function Select({ label, options, value, onChange }: ChoiceProps): JSX.Element {
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value]];
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {all.map(([option, title]) => (
        <option key={option} value={option}>
          {title}
        </option>
      ))}
    </select>
  );
}
