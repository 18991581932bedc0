import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Connectable, KEY_VARIABLE } from "../../clients/client.ts";
import { CONNECTABLE } from "../../clients/index.ts";
import { PROVIDER_PRESETS } from "../../providers/index.ts";
import { call } from "../api.ts";
import { useTenant } from "../tenant.ts";
import { Field, Form, Segments, SelectField } from "../ui/form.tsx";
import { Card, PageHead } from "../ui/layout.tsx";
import { Snippet } from "../ui/snippet.tsx";
import { Notice } from "../ui/states.tsx";

/** Without `apiKey`, the text leaves a blank for one. */
export function Connect({ apiKey = "fg_..." }: { apiKey?: string }): JSX.Element {
  const [chosen, setChosen] = useState("codex");
  const { setUp } = CONNECTABLE.find(({ name }) => name === chosen) as Connectable;
  const options = CONNECTABLE.map(({ name, title }) => [name, title] as const);
  return (
    <div class="stack">
      <Segments label="Client" options={options} value={chosen} onChange={setChosen} />
      <Snippet caption="In the client's shell" text={`export ${KEY_VARIABLE}=${apiKey}`} />
      <Snippet caption={setUp.file ? `In ${setUp.file}` : "Then"} text={setUp.text(location.origin)} />
      {setUp.recall && <Snippet caption="For the recall tool" text={setUp.recall(location.origin)} />}
    </div>
  );
}

const PROVIDERS = [...PROVIDER_PRESETS.map((name) => [name, name] as const), ["", "Another, by its base URL"] as const];

function UpstreamForm(): JSX.Element {
  const { tenant, refresh } = useTenant();
  const [chosen, setChosen] = useState(PROVIDERS[0]?.[0] ?? "");
  const add = async ({ preset, url = preset ?? "", key }: Record<string, string>): Promise<void> => {
    // The list is replaced whole, and the page may not have seen one that was just added elsewhere.
    const { upstreams } = await call("getTenant", { tenant });
    if (upstreams.length > 0) throw new Error("Someone has just added an upstream. Yours was not added.");
    await call("putTenant", { tenant }, { body: { upstreams: [{ name: "main", url, key }] } }).catch(
      ({ message }: Error) => {
        throw new Error(message.replaceAll("upstreams.0.url", "Base URL").replaceAll("upstreams.0.key", "API key"));
      },
    );
    refresh();
  };
  return (
    <Form submit="Add upstream" onSubmit={add}>
      <div class="fields">
        <SelectField label="Provider" name="preset" options={PROVIDERS} value={chosen} onChange={setChosen} />
        {!chosen && (
          <Field label="Base URL">
            {(control) => <input {...control} name="url" placeholder="https://host/v1" spellcheck={false} required />}
          </Field>
        )}
        <Field
          key="key"
          label="API key"
          help={`It is stored sealed.${chosen ? "" : " Leave it empty if the server needs none."}`}
        >
          {(control) => <input {...control} name="key" type="password" autocomplete="off" required={Boolean(chosen)} />}
        </Field>
      </div>
    </Form>
  );
}

export function NoUpstream(): JSX.Element | null {
  const { info, isOperator } = useTenant();
  if (!info || info.upstreams.length > 0) return null;
  return (
    <Card title="Add an upstream" about="This tenant has no provider to send requests to.">
      {isOperator ? <UpstreamForm /> : <Notice tone="warn">Only the gateway's operator can add one.</Notice>}
    </Card>
  );
}

export function NoTenants({ onCreated }: { onCreated(): void }): JSX.Element {
  const create = async ({ tenant = "" }: Record<string, string>): Promise<void> => {
    await call("putTenant", { tenant }, { body: {} });
    onCreated();
  };
  return (
    <>
      <PageHead title="Welcome" about="This gateway has no tenants yet." />
      <Card title="Create a tenant" about="A tenant has its own providers, policy, keys and threads.">
        <Form submit="Create" onSubmit={create}>
          <Field label="Name" help="Lower-case letters, digits and hyphens.">
            {(control) => <input {...control} name="tenant" defaultValue="default" autocomplete="off" required />}
          </Field>
        </Form>
      </Card>
    </>
  );
}
