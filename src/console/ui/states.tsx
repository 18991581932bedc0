import type { ComponentChildren, JSX } from "preact";
import type { Loaded } from "../hooks.ts";
import { Icon, type IconName } from "./icon.tsx";

interface NoticeProps {
  tone: "good" | "info" | "warn" | "bad";
  children: ComponentChildren;
  action?: ComponentChildren;
}

const ICONS = { good: "check", info: "eye", warn: "warning", bad: "warning" } as const;

export function Notice({ tone, children, action }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={ICONS[tone]} />
      <p>{children}</p>
      {action}
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: IconName;
  children: ComponentChildren;
  action?: ComponentChildren;
}

export function Empty({ title, icon = "search", children, action }: EmptyProps): JSX.Element {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h3>{title}</h3>
      <p>{children}</p>
      {action}
    </div>
  );
}

/** Shows what has loaded, or else that it is loading, and any error with a way to try again. */
export function Await<T>({
  loaded,
  children,
}: {
  loaded: Loaded<T>;
  children(data: T): ComponentChildren;
}): JSX.Element {
  const { data, error, stale, reload } = loaded;
  const retry = (
    <button type="button" onClick={reload}>
      Try again
    </button>
  );
  return (
    <div class="await" aria-busy={stale}>
      {error && (
        <Notice tone="bad" action={retry}>
          {error}
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div class="skeleton" role="status" aria-label="Loading">
          <i />
          <i />
          <i />
        </div>
      )}
    </div>
  );
}
