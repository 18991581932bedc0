// The built Worker, with a route that collects garbage: workerd's inspector has no working way to.
import worker from "./worker.js";

export { Tenant, Thread } from "./worker.js";

export default {
  fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== "/collect") return worker.fetch(request, env, ctx);
    // Buffers are freed by the collection after the one that finds them dead.
    gc();
    gc();
    return Response.json(true);
  },
};
