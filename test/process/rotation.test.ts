import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { json, startGateway } from "../support/process.ts";
import { append, longThread, requestBody, user } from "../support/threads.ts";

const [oldKey, newKey] = [randomBytes(32).toString("base64url"), randomBytes(32).toString("base64")];

async function start(variables: Record<string, string | undefined>) {
  const folder = mkdtempSync(join(tmpdir(), "foldgate-rotation-"));
  const gateway = await startGateway({ folder, variables });
  onTestFinished(async () => {
    await gateway.close();
    rmSync(folder, { recursive: true });
  });
  return gateway;
}

test("after a rotation the old key can go, and an item sealed before it still opens", async () => {
  const gateway = await start({ FOLDGATE_MASTER_KEYS: oldKey });
  const t = await gateway.setUp({ trigger_tokens: 5_000 });
  const { output } = await json(t.post("/v1/responses/compact", requestBody("responses", longThread(12))));
  const resume = () => t.post("responses", append("responses", { model: "big", input: output }, user("Go on.")));
  const states = async (method: string) =>
    (await json(gateway.admin(method, "/rotation"))).data.map((row: any) => row.state);

  await gateway.restart({ FOLDGATE_MASTER_KEYS: newKey });
  const tooEarly = await resume();
  expect([tooEarly.status, await tooEarly.text()]).toEqual([503, expect.stringContaining("FOLDGATE_MASTER_KEYS")]);
  expect(await states("POST")).toEqual(["key_missing"]);

  await gateway.restart({ FOLDGATE_MASTER_KEYS: `${newKey}, ${oldKey}` });
  await json(resume());
  expect([await states("GET"), await states("POST"), await states("POST")]).toEqual([
    ["old"],
    ["rewrapped"],
    ["current"],
  ]);

  await gateway.restart({ FOLDGATE_MASTER_KEYS: newKey });
  await json(resume());
  expect(JSON.stringify(t.upstream.requests.at(-1)?.body)).not.toContain("fg1.");
  expect((await json(t.admin("GET", "/audit?action=master_key"))).data).toHaveLength(1);
  expect((await json(t.admin("GET", "/audit/verify"))).valid).toBe(true);
});

test.each([
  ["FOLDGATE_ADMIN_TOKEN", undefined],
  ["FOLDGATE_MASTER_KEYS", undefined],
  ["FOLDGATE_MASTER_KEYS", "too-short"],
])("with %s as %s the Worker refuses, and says what to set", async (name, value) => {
  const gateway = await start({ [name]: value });
  for (const response of [await gateway.admin("GET", "/tenants"), await gateway.send("/v1/models")]) {
    expect([response.status, await response.text()]).toEqual([503, expect.stringContaining(`secret put ${name}`)]);
  }
});

test("http on loopback is for local serving only", async () => {
  const gateway = await start({ FOLDGATE_LOCAL: undefined });
  const response = await gateway.admin("PUT", "/tenants/a", {
    upstreams: [{ name: "main", url: `${gateway.url}/v1` }],
  });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("must be https")]);
});
