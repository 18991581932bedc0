// OpenAPI 3.1 takes JSON Schema as it is, which zod writes.
import * as z from "zod";
import type { Json } from "../../base/json.ts";
import { errorSchema, type Operation } from "./schemas/common.ts";
import { operations } from "./schemas/index.ts";

function schemaOf(schema: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return rest;
}

function json(schema: z.ZodType, io: "input" | "output"): Json {
  return { "application/json": { schema: schemaOf(schema, io) } };
}

function parametersOf({ path, query }: Operation): Json[] {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = query ? schemaOf(query, "input") : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  return [...inPath, ...inQuery];
}

function describe(operationId: string, operation: Operation): Json {
  const { summary, access, body, reply } = operation;
  const content =
    reply instanceof z.ZodType ? json(reply, "output") : Object.fromEntries(reply.map((type) => [type, {}]));
  return {
    operationId,
    summary,
    security: access === "operator" ? [{ operator: [] }] : [{ operator: [] }, { admin: [] }],
    parameters: parametersOf(operation),
    requestBody: body && { content: json(body, "input") },
    responses: {
      200: { description: "Done", content },
      default: { description: "Refused", content: json(errorSchema, "output") },
    },
  };
}

export function openApiDocument(): Json {
  const paths: Record<string, Json> = {};
  for (const [name, operation] of Object.entries<Operation>(operations)) {
    paths[operation.path] = { ...paths[operation.path], [operation.method]: describe(name, operation) };
  }
  const bearer = (description: string): Json => ({ type: "http", scheme: "bearer", description });
  const securitySchemes = {
    operator: bearer("FOLDGATE_ADMIN_TOKEN"),
    admin: bearer("An admin key (fga_...) of the tenant in the path"),
  };
  return {
    openapi: "3.1.0",
    info: { title: "Foldgate admin API", version: "1" },
    paths,
    components: { securitySchemes },
  };
}
