import type { JSX } from "preact";
import { short } from "../../format.ts";
import { Field } from "../../ui/form.tsx";
import { Icon } from "../../ui/icon.tsx";
import type { Texts } from "./draft.ts";
import { type FieldSpec, type ListSpec, PRESETS } from "./fields.ts";

interface ControlProps {
  spec: FieldSpec;
  text?: string;
  /** The value that holds while this one is not set, where it is known. */
  inherited?: string;
  error?: string;
  onInput(text: string): void;
}

export function Control({ spec, text = "", inherited, error, onInput }: ControlProps): JSX.Element {
  const { label, help, kind, choices, unit } = spec;
  const unset = choices?.find(([value]) => value === inherited)?.[1] ?? inherited ?? spec.unset;
  const bound = { value: text, onInput: (event: Event) => onInput((event.currentTarget as HTMLInputElement).value) };
  return (
    <Field label={label} help={help} error={error}>
      {(control) => {
        if (kind === "long") return <textarea {...control} {...bound} rows={3} placeholder={unset} />;
        if (choices) {
          return (
            <select {...control} {...bound}>
              <option value="">{unset ? `Default (${unset})` : "Default"}</option>
              {choices.map(([value, title]) => (
                <option key={value} value={value}>
                  {title}
                </option>
              ))}
            </select>
          );
        }
        return (
          <span class="with-unit">
            <input
              {...control}
              {...bound}
              placeholder={unset}
              inputMode={unit ? "decimal" : "text"}
              autocomplete="off"
              spellcheck={false}
            />
            {unit && <small>{unit}</small>}
          </span>
        );
      }}
    </Field>
  );
}

/** The preset whose trigger is `trigger` shows as chosen. */
export function Presets({ trigger, onChoose }: { trigger?: string; onChoose(name: string): void }): JSX.Element {
  return (
    <div class="presets" role="radiogroup" aria-label="Preset">
      {PRESETS.map((preset) => (
        <label key={preset.name}>
          <input
            type="radio"
            name="preset"
            checked={String(preset.trigger) === trigger}
            onChange={() => onChoose(preset.name)}
          />
          <strong>{preset.title}</strong>
          <b>{short(preset.trigger)}</b>
          <small>{preset.about}</small>
        </label>
      ))}
    </div>
  );
}

interface RowsProps {
  name: string;
  spec: ListSpec;
  rows: Texts[];
  faults: Texts;
  onChange(rows: Texts[]): void;
}

export function Rows({ name, spec, rows, faults, onChange }: RowsProps): JSX.Element {
  return (
    <div class="rows">
      {rows.length === 0 && <p class="muted">{spec.unset}</p>}
      {rows.map((row, index) => (
        <fieldset key={index} class={name} aria-label={`${spec.noun} ${index + 1}`}>
          {Object.entries(spec.columns).map(([path, column]) => (
            <Control
              key={path}
              spec={column}
              text={row[path]}
              error={faults[`${name}.${index}.${path}`]}
              onInput={(text) => onChange(rows.with(index, { ...row, [path]: text }))}
            />
          ))}
          <button
            type="button"
            class="quiet close"
            aria-label={`Remove ${spec.noun.toLowerCase()} ${index + 1}`}
            onClick={() => onChange(rows.toSpliced(index, 1))}
          >
            <Icon name="close" />
          </button>
        </fieldset>
      ))}
      <button type="button" onClick={() => onChange([...rows, {}])}>
        <Icon name="plus" /> Add a {spec.noun.toLowerCase()}
      </button>
    </div>
  );
}
