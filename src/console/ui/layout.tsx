import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { ago, moment } from "../format.ts";
import { useTitle } from "../hooks.ts";

interface Titled {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
}

export function PageHead({ title, about, actions, trail }: Titled & { trail?: [string, string][] }): JSX.Element {
  useTitle(title);
  return (
    <div class="page-head">
      <div>
        {trail && (
          <nav class="trail" aria-label="Above this page">
            {trail.map(([name, to]) => (
              <a key={to} href={to}>
                {name}
              </a>
            ))}
          </nav>
        )}
        <h1>{title}</h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

export function Card({ title, about, actions, children }: Titled & { children: ComponentChildren }): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <div>
          <h2 id={id}>{title}</h2>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

interface Stat {
  label: string;
  value: string;
  note: ComponentChildren;
  tone?: "good" | "warn" | false;
}

export function Stats({ stats }: { stats: Stat[] }): JSX.Element {
  return (
    <dl class="stats">
      {stats.map(({ label, value, note, tone }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class={`value ${tone || ""}`}>{value}</dd>
          <dd class="note">{note}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Meter({ share, tone = "" }: { share: number; tone?: string }): JSX.Element {
  return (
    <span class={`meter ${tone}`}>
      <i style={{ width: `${Math.min(share || 0, 1) * 100}%` }} />
    </span>
  );
}

interface Bar {
  label: string;
  amount: number;
  text: ComponentChildren;
  tone?: string;
}

/** Amounts side by side, each as long as its share of `full`. */
export function Bars({ bars, full }: { bars: Bar[]; full: number }): JSX.Element {
  return (
    <ul class="bars">
      {bars.map(({ label, amount, text, tone }) => (
        <li key={label}>
          <span>{label}</span>
          <b>{text}</b>
          <Meter share={amount / full} tone={tone} />
        </li>
      ))}
    </ul>
  );
}

export function Ago({ time }: { time: string }): JSX.Element {
  return (
    <time dateTime={time} title={moment(time)}>
      {ago(time)}
    </time>
  );
}
