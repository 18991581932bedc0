import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call } from "./api.ts";
import { useAction } from "./hooks.ts";
import { href } from "./route.ts";
import { useTenant } from "./tenant.ts";
import { Ask } from "./ui/dialog.tsx";
import { Field, ReasonField } from "./ui/form.tsx";
import { Icon } from "./ui/icon.tsx";

function Countdown({ until }: { until: string }): JSX.Element {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1_000);
    return () => clearInterval(timer);
  }, []);
  const left = Math.max(Math.ceil((Date.parse(until) - now) / 1_000), 0);
  const hours = left >= 3_600 ? `${Math.floor(left / 3_600)}:` : "";
  return <b role="timer">{hours + new Date(left * 1_000).toISOString().slice(14, 19)} left</b>;
}

export function PlaintextBanner(): JSX.Element | null {
  const { tenant, info, refresh } = useTenant();
  const end = useAction();
  if (!info?.plaintext.length) return null;
  return (
    <section class="banner" aria-label="Plaintext mode">
      <Icon name="unlocked" />
      <div>
        {info.plaintext.map(({ id, thread, actor, reason, expires_at }) => (
          <p key={id}>
            <strong>Plaintext mode is on</strong> for{" "}
            {thread ? <a href={href([tenant, "threads"], { search: thread })}>one thread</a> : "every thread"}
            {" · "}
            {expires_at ? <Countdown until={expires_at} /> : <b>until it is ended</b>}
            <span class="reason" title={reason}>{`${actor}: ${reason}`}</span>
          </p>
        ))}
        {end.error && <p role="alert">{end.error}</p>}
      </div>
      <button type="button" onClick={() => end.run(() => call("endPlaintext", { tenant }).then(refresh))}>
        End now
      </button>
    </section>
  );
}

/** Without `thread`, the grant is for the whole tenant. */
export function GrantPlaintext({ thread }: { thread?: string }): JSX.Element {
  const { tenant, refresh } = useTenant();
  const grant = ({ reason = "", minutes }: Record<string, string>): Promise<void> =>
    call("grantPlaintext", { tenant }, { body: { reason, thread, minutes: Number(minutes) || null } }).then(refresh);
  return (
    <Ask
      icon="unlocked"
      label="Plaintext mode"
      about={`Summary items of ${thread ? "this thread" : "every thread"} go to clients readable instead of sealed, each with an audit entry.`}
      submit="Turn on"
      onSubmit={grant}
    >
      <ReasonField />
      <Field label="For how long">
        {(control) => (
          <select {...control} name="minutes">
            <option value="15">15 minutes</option>
            <option value="60" selected>
              1 hour
            </option>
            <option value="480">8 hours</option>
            <option value="">Until it is ended</option>
          </select>
        )}
      </Field>
    </Ask>
  );
}
