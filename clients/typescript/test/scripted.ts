// Feeds the client events that a test makes up, such as those no correct server sends.
import { EventEmitter, on } from "node:events";
import { createRouterTransport } from "@connectrpc/connect";
import { onTestFinished } from "vitest";
import { LiveQueryService, type StreamRequest } from "../src/gen/pgreactive/v1/live_query_pb.js";
import { Client } from "../src/index.js";

export const textRows = (values: string[]) =>
  values.map((value) => ({ values: [{ kind: { case: "textValue" as const, value } }] }));

export const snapshot = (ordered: boolean, values: string[], last = true) => ({
  columns: [{ name: "v", type: "text" }],
  ordered,
  rows: textRows(values),
  last,
});

/** Returns a live query whose every stream opens with `values`, after reading its first update. */
export async function script(ordered: boolean, values: string[]) {
  const events = new EventEmitter();
  const requests: StreamRequest[] = [];
  async function* stream(request: StreamRequest, { signal }: { signal: AbortSignal }) {
    requests.push(request);
    const sent = on(events, "event", { signal });
    yield { gen: 1n, event: { case: "snapshot" as const, value: snapshot(ordered, values) } };
    for await (const [event] of sent) yield event;
  }
  const transport = createRouterTransport((router) => router.service(LiveQueryService, { stream }));
  const live = new Client({ transport }).watch("scripted");
  onTestFinished(() => live.close());
  const updates = live[Symbol.asyncIterator]();
  const next = async () => (await updates.next()).value;
  await next();
  const send = (gen: number, seq: number, kind?: string, value = {}) =>
    events.emit("event", { gen: BigInt(gen), seq: BigInt(seq), event: kind && { case: kind, value } });
  return { live, next, send, requests };
}
