import type { JSX } from "preact";
import { call } from "./api.ts";
import { useTitle } from "./hooks.ts";
import { refusal, setToken } from "./session.ts";
import { Field, Form } from "./ui/form.tsx";
import { Logo } from "./ui/icon.tsx";
import { Notice } from "./ui/states.tsx";

async function signIn({ token = "" }: Record<string, string>): Promise<void> {
  await call("whoAmI", {}, { token });
  setToken(token);
}

export function SignIn(): JSX.Element {
  useTitle("Sign in");
  return (
    <main class="sign-in">
      <Logo />
      <div class="card">
        <h1>Sign in to the console</h1>
        <p class="muted">See what compaction does to each thread, and what it saves.</p>
        <Form submit="Sign in" onSubmit={signIn}>
          {refusal && <Notice tone="warn">You were signed out. {refusal}</Notice>}
          <Field label="Admin token" help="The operator's token, or a tenant's admin key. It is kept in this tab only.">
            {(control) => (
              <input {...control} name="token" type="password" autocomplete="current-password" required autofocus />
            )}
          </Field>
        </Form>
      </div>
    </main>
  );
}
