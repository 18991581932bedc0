import type { JSX } from "preact";
import { call, type Reply } from "../api.ts";
import { short, whole } from "../format.ts";
import { href } from "../route.ts";
import { useTenant } from "../tenant.ts";
import { type Filtered, OwnerFilter, TextFilter, TimeFilter, timeBounds } from "../ui/filters.tsx";
import { Ago, Meter, PageHead } from "../ui/layout.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, PagedTable, usePaged } from "../ui/table.tsx";

type Row = Reply<"listThreads">["data"][number];

function Size({ tokens, unfolded_tokens, compactions }: Row): JSX.Element {
  const folded = compactions > 0 && tokens < unfolded_tokens;
  return (
    <span class="size">
      <span>
        {short(tokens)}
        {folded && <span class="muted"> of {short(unfolded_tokens)}</span>}
      </span>
      <Meter share={folded ? tokens / unfolded_tokens : 1} tone={folded ? "" : "baseline"} />
    </span>
  );
}

export function Threads({ query }: Filtered): JSX.Element {
  const { tenant } = useTenant();
  const { owner, search } = query;
  const load = (cursor?: string): Promise<Reply<"listThreads">> =>
    call("listThreads", { tenant }, { query: { owner, search, ...timeBounds(query), cursor, limit: 25 } });
  const paged = usePaged(load, query, true);
  const columns: Column<Row>[] = [
    {
      title: "Thread",
      class: "wide",
      cell: ({ id, name, model }) => (
        <a class="row-link" href={href([tenant, "threads", id])}>
          {name ?? id}
          <small>{model}</small>
        </a>
      ),
    },
    { title: "Owner", class: "minor", cell: (row) => <span class="badge">{row.owner}</span> },
    { title: "Context tokens", cell: Size },
    { title: "Requests", class: "number minor", cell: (row) => whole(row.requests) },
    { title: "Compactions", class: "number minor", cell: (row) => whole(row.compactions) },
    { title: "Last used", class: "number", cell: (row) => <Ago time={row.used_at} /> },
  ];
  const empty =
    Object.keys(query).length > 0 ? (
      <Empty title="No thread matches" action={<a href={href([tenant, "threads"])}>Clear the filters</a>}>
        Search reads ids and owners. What a thread says is sealed.
      </Empty>
    ) : (
      <Empty icon="threads" title="No threads yet" action={<a href={href([tenant, "keys"])}>Connect a client</a>}>
        A thread appears here a few seconds after its first request.
      </Empty>
    );
  return (
    <>
      <PageHead title="Threads" about="What each thread sends upstream now, against its unfolded size." />
      <div class="filters">
        <TextFilter query={query} name="search" label="Search by id or owner" />
        <OwnerFilter query={query} />
        <TimeFilter query={query} />
      </div>
      <div class="card">
        <PagedTable paged={paged} columns={columns} empty={empty} />
      </div>
    </>
  );
}
