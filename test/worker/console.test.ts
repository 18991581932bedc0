import { expect, test } from "vitest";
import { send } from "../support/worker.ts";

test("the console's page comes with its files and a strict content security policy", async () => {
  const response = await send("/console");
  expect(response.headers.get("content-security-policy")).toMatch(
    /default-src 'none'; script-src 'self';.*require-trusted-types-for/,
  );
  const files = [...(await response.text()).matchAll(/"(\/console\/[^"]+)"/g)].map(([, path]) => send(path));
  const types = (await Promise.all(files)).map(({ headers }) => headers.get("content-type")?.split(";")[0]);
  expect(types).toEqual(["image/svg+xml", "text/css", "text/javascript"]);
  expect((await send("/console/")).status).toBe(200);
  expect((await send("/console/constructor")).status).toBe(404);
});
