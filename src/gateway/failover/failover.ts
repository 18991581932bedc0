// Where a request goes first, and where next. A model without fallbacks has one route, and nothing here applies to it.
import { weigh } from "../../compaction/decide/cut.ts";
import { fallbackRoutes, fallbacksOf } from "../../providers/fallbacks.ts";
import { traitsOf } from "../../providers/index.ts";
import { windowOf } from "../../providers/models.ts";
import { isResting } from "../../providers/rest.ts";
import type { Route } from "../../providers/route.ts";
import { requireUpstream } from "../../providers/upstream.ts";
import { statelessFields } from "../../responses/read.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import { CACHE_LIFE_MS } from "../../threads/folding/state.ts";
import type { ServedTurn } from "../../threads/served.ts";
import type { ModelRequest } from "../turn/read.ts";
import type { ThreadClient } from "../turn/thread-client.ts";
import { type Edits, type Omission, Origins } from "./foreign.ts";
import { servedTurns } from "./served.ts";

/** A size is an estimate, and the reply needs room too. */
const WINDOW_SHARE = 0.9;

type Target = ModelRequest["target"];

/** How one attempt is to be made. */
export type Dispatch = { plan: Plan; target: Target; omission?: Omission };

const rests = (route: Route): boolean => isResting(requireUpstream(route), route.model);
const isSame = (a: Route, b: Route): boolean => a.upstream?.name === b.upstream?.name && a.model === b.model;

export class Failover {
  readonly origins: Origins;
  readonly #request: ModelRequest;
  readonly #newest: ServedTurn | undefined;
  #untried: Route[];

  /** Undefined for a request that has nowhere else to go. */
  static for(request: ModelRequest, thread: ThreadClient): Failover | undefined {
    const { caller, http, target } = request;
    if (!thread.facts.models) return undefined;
    const fallbacks = fallbacksOf(caller.policy, target.model);
    const routes = fallbackRoutes(caller.tenant.upstreams, http.headers, target, fallbacks);
    return routes.length > 0 ? new Failover(request, routes, servedTurns(request, thread)) : undefined;
  }

  private constructor(request: ModelRequest, fallbacks: Route[], answers: ServedTurn[]) {
    this.origins = new Origins(request, answers);
    this.#request = request;
    this.#newest = answers.at(-1);
    this.#untried = [request.target, ...fallbacks];
  }

  /** Takes the best route that is left and can serve the request. */
  async next(plan: Plan): Promise<Dispatch | undefined> {
    const target = await this.#best(plan);
    if (!target) return undefined;
    this.#untried = this.#untried.filter((route) => !isSame(route, target));
    return { plan, target, omission: this.origins.firstOmission(target, plan) };
  }

  /** Leaves what the model's own upstream can read. A summary item needs that, as all in it is taken for that one's. */
  editsForOwn(plan: Plan): Edits {
    return this.origins.edits(this.#request.target, plan, "foreign");
  }

  /** Whether giving up on a slow upstream would leave one that is likely to answer. */
  async hasSpare(plan: Plan): Promise<boolean> {
    const target = await this.#best(plan);
    return !!target && !rests(target);
  }

  /** A caller who has used up their own allowance does not go on at the tenant's expense. */
  spareTenantKeys(): void {
    this.#untried = this.#untried.filter((route) => route === this.#request.target || route.upstream?.pass_credential);
  }

  /** The one with the prompt cache, then the policy's order. Those that rest come last, and are better than an error. */
  async #best(plan: Plan): Promise<Target | undefined> {
    const rank = (route: Route): number => 2 * Number(rests(route)) + Number(!this.#hasCache(route, plan));
    for (const route of this.#untried.toSorted((a, b) => rank(a) - rank(b))) {
      const target = await this.#targetOf(route);
      if (this.#fits(target, plan) && this.origins.canRead(target)) return target;
    }
    return undefined;
  }

  /** A swap ends a cache's use, as time does. */
  #hasCache({ upstream, model }: Route, plan: Plan): boolean {
    const { history, outline } = this.#request.transcript;
    const checkpoint = plan.checkpoint?.id ?? history[outline.head]?.facts.checkpoint?.id ?? null;
    const newest = this.#newest;
    if (!newest || newest.upstream !== upstream?.name || newest.model !== model) return false;
    return newest.checkpoint === checkpoint && Date.now() - newest.at <= CACHE_LIFE_MS;
  }

  #fits({ window = Infinity }: Target, plan: Plan): boolean {
    const { target, transcript } = this.#request;
    if (window >= (target.window ?? Infinity)) return true;
    return weigh(transcript.outline, plan.checkpoint?.fold).tokens <= window * WINDOW_SHARE;
  }

  async #targetOf(route: Route): Promise<Target> {
    const { caller, target, stored } = this.#request;
    if (route === target) return target;
    const { model, upstream } = route;
    // Whether reasoning is asked for depends on the model.
    const { include: _, ...common } = target.changes;
    const stateless = stored && statelessFields(stored, true, traitsOf(upstream, model).reasons);
    const changes = { ...common, ...stateless, model };
    return { ...target, model, upstream, changes, window: await windowOf(caller.policy, upstream, model) };
  }
}
