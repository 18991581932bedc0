import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import * as z from "zod";
import { errorSchema, type Operation } from "./schemas/common.ts";
import { operations } from "./schemas/index.ts";

function json(schema: z.ZodType): Record<string, { schema: z.ZodType }> {
  return { "application/json": { schema } };
}

function routeOf(operationId: string, { method, path, summary, access, query, body, reply }: Operation): RouteConfig {
  const params = z.object(Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()])));
  const content = reply instanceof z.ZodType ? json(reply) : Object.fromEntries(reply.map((type) => [type, {}]));
  return {
    operationId,
    method,
    path,
    summary,
    security: access === "operator" ? [{ operator: [] }] : [{ operator: [] }, { admin: [] }],
    request: { params, query, body: body && { content: json(body) } },
    responses: {
      200: { description: "Done", content },
      default: { description: "Refused", content: json(errorSchema) },
    },
  };
}

export function openApiDocument(): object {
  const app = new OpenAPIHono();
  const bearers = { operator: "FOLDGATE_ADMIN_TOKEN", admin: "An admin key (fga_...) of the tenant in the path" };
  for (const [name, description] of Object.entries(bearers)) {
    app.openAPIRegistry.registerComponent("securitySchemes", name, { type: "http", scheme: "bearer", description });
  }
  for (const [name, operation] of Object.entries(operations))
    app.openAPIRegistry.registerPath(routeOf(name, operation));
  return app.getOpenAPI31Document({ openapi: "3.1.0", info: { title: "Foldgate admin API", version: "1" } });
}
