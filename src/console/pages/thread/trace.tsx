import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, type Reply } from "../../api.ts";
import { counted } from "../../format.ts";
import { Opener } from "../../ui/dialog.tsx";
import { Field, Form, ReasonField } from "../../ui/form.tsx";
import { Notice } from "../../ui/states.tsx";
import { checkpointName, type OpenThread } from "./open-thread.ts";

type Traced = Reply<"why"> & { phrase: string };

const STATUSES = { seen: ["good", "Seen"], lost: ["bad", "Lost"], not_yet: ["", "Not yet said"] };

function Marked({ text, phrase }: { text: string; phrase: string }): JSX.Element {
  const words = phrase.split(/\s+/).map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(${words.join("\\s+")})`, "iu"));
  return <pre>{pieces.map((piece, index) => (index % 2 === 1 ? <mark key={index}>{piece}</mark> : piece))}</pre>;
}

function Verdict({ matches, checkpoints }: Traced): JSX.Element {
  const status = checkpoints.at(-1)?.status;
  if (status === "lost") {
    return <Notice tone="warn">The newest checkpoint has lost it. Pin the text and rebuild to bring it back.</Notice>;
  }
  if (status === "seen") return <Notice tone="good">The model still sees it after the newest checkpoint.</Notice>;
  if (matches > 0) return <Notice tone="good">No checkpoint has folded it yet.</Notice>;
  return <Notice tone="info">No item of this thread holds the phrase.</Notice>;
}

function Findings({ traced, facts, link }: OpenThread & { traced: Traced }): JSX.Element {
  return (
    <div class="findings">
      <Verdict {...traced} />
      {traced.matches > 0 && (
        <h3>
          Where it entered{" "}
          {traced.matches > traced.entered.length && (
            <small>
              the first {traced.entered.length} of {counted(traced.matches, "item")}
            </small>
          )}
        </h3>
      )}
      <ol class="items">
        {traced.entered.map(({ number, role, excerpt }) => (
          <li key={number}>
            <span class="badge">{role}</span> <small>Item {number}</small>
            <Marked text={excerpt} phrase={traced.phrase} />
          </li>
        ))}
      </ol>
      {traced.checkpoints.length > 0 && <h3>After each checkpoint</h3>}
      <ol class="fates">
        {traced.checkpoints.map(({ id, status, parts }) => (
          <li key={id}>
            <a href={link(id)}>{checkpointName(facts, id)}</a>
            <small>{parts.length > 0 && `in the ${parts.join(", ")}`}</small>
            <span class={`badge ${STATUSES[status][0]}`}>{STATUSES[status][1]}</span>
          </li>
        ))}
      </ol>
    </div>
  );
}

function Tracer(open: OpenThread): JSX.Element {
  const [traced, setTraced] = useState<Traced>();
  const trace = async ({ phrase = "", reason = "" }: Record<string, string>): Promise<void> => {
    setTraced({ ...(await call("why", open.params, { body: { phrase, reason } })), phrase });
    open.setReason(reason);
  };
  return (
    <>
      <Form submit="Trace" onSubmit={trace}>
        <div class="fields">
          <Field label="Phrase" help="Case and spacing are ignored.">
            {(control) => <input {...control} name="phrase" maxLength={1_000} autocomplete="off" required />}
          </Field>
          <ReasonField value={open.reason} />
        </div>
      </Form>
      {traced && <Findings {...open} traced={traced} />}
    </>
  );
}

export function TracePhrase(open: OpenThread): JSX.Element {
  return (
    <Opener
      wide
      icon="search"
      label="Trace a phrase"
      about="Where it entered the thread, and whether the model still saw it after each checkpoint."
    >
      {() => <Tracer {...open} />}
    </Opener>
  );
}
