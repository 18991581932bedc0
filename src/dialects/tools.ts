// The tools that a request declares, which the three dialects spell almost alike.
import { asObject, asObjects, asString, type Json } from "../base/json.ts";

/** Each tool's name, and the properties of its arguments. */
export function declaredTools(tools: unknown): { name: string; properties: Json }[] {
  return asObjects(tools).map((tool) => {
    const { name, parameters, input_schema } = asObject(tool.function ?? tool);
    return { name: asString(name), properties: asObject(asObject(parameters ?? input_schema).properties) };
  });
}
