import "uplot/dist/uPlot.min.css";
import "./styles/index.css";
import { type JSX, render } from "preact";
import { call } from "./api.ts";
import { useLoad, useWatched } from "./hooks.ts";
import { takeLinkedToken } from "./route.ts";
import { currentToken } from "./session.ts";
import { type Account, Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";
import { Await } from "./ui/states.tsx";

async function loadAccount(): Promise<Account> {
  const me = await call("whoAmI", {});
  if (me.tenant !== null) return { ...me, tenants: [me.tenant] };
  const tenants: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await call("listTenants", {}, { query: { limit: 1_000, cursor } });
    tenants.push(...page.data.map(({ name }) => name));
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return { ...me, tenants };
}

function SignedIn(): JSX.Element {
  return <Await loaded={useLoad(loadAccount, null)}>{(account) => <Shell account={account} />}</Await>;
}

function App(): JSX.Element {
  const token = useWatched(window, "tokenchange", currentToken);
  return token === null ? <SignIn /> : <SignedIn key={token} />;
}

takeLinkedToken();
addEventListener("hashchange", takeLinkedToken);
render(<App />, document.body);
