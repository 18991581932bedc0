// workerd's inspector, over the Chrome DevTools protocol.
import { once } from "node:events";
import { until } from "../test/support/harness.ts";

export type Inspect = (method: string, params?: object) => Promise<any>;

export async function connectInspector(port: number): Promise<Inspect> {
  const { id: isolate } = await until(async () => {
    const isolates = (await (await fetch(`http://127.0.0.1:${port}/json`)).json()) as { id: string }[];
    return isolates.find(({ id }) => id === "main");
  });
  const socket = new WebSocket(`ws://127.0.0.1:${port}/${isolate}`);
  await once(socket, "open");
  const waiting = new Map<number, PromiseWithResolvers<any>>();
  let serial = 0;
  socket.addEventListener("message", ({ data }) => {
    const { id, result, error } = JSON.parse(data);
    if (error) waiting.get(id)?.reject(new Error(`The inspector refused: ${error.message}`));
    else waiting.get(id)?.resolve(result);
    waiting.delete(id);
  });
  socket.addEventListener("close", () => {
    for (const { reject } of waiting.values()) reject(new Error("The inspector closed"));
  });
  return (method, params = {}) => {
    const call = Promise.withResolvers<any>();
    waiting.set(++serial, call);
    socket.send(JSON.stringify({ id: serial, method, params }));
    return call.promise;
  };
}
