// Times the client against the bare stub on an existing subscription, and prints one line of JSON.
import { create } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { DeltaSchema, LiveQueryService, type Snapshot } from "../src/gen/pgreactive/v1/live_query_pb.js";
import { Client } from "../src/index.js";
import { Result } from "../src/result.js";
import { createTransport } from "../src/transport.js";

const { PGREACTIVE_HTTP_URL: url, PGREACTIVE_QUERY_ID: queryId = "" } = process.env;
if (!url || !queryId) throw new Error("set PGREACTIVE_HTTP_URL and PGREACTIVE_QUERY_ID");
const stub = createClient(LiveQueryService, createTransport(url));
const client = new Client({ url });

async function loadWithStub(): Promise<Snapshot[]> {
  const controller = new AbortController();
  const chunks: Snapshot[] = [];
  for await (const { event } of stub.stream({ queryId }, { signal: controller.signal })) {
    if (event.case === "snapshot") chunks.push(event.value);
    if (chunks.at(-1)?.last) break;
  }
  controller.abort();
  return chunks;
}

async function loadWithClient(): Promise<void> {
  const live = client.watch(queryId);
  for await (const { error } of live) {
    if (error) throw error;
    break;
  }
  live.close();
}

/** Replaces one row after another. The time includes building the array of all rows, as React needs. */
function timeDeltas(chunks: Snapshot[], ordered: boolean): number {
  const result = new Result({ ...(chunks[0] as Snapshot), ordered });
  for (const chunk of chunks) result.load(chunk);
  const rows = chunks.flatMap((chunk) => chunk.rows);
  const times = Array.from({ length: 201 }, (_, i) => {
    const at = Math.floor((i * rows.length) / 201);
    const positions = ordered ? { deletedAt: [at], insertedAt: [at] } : {};
    const delta = create(DeltaSchema, { deleted: rows.slice(at, at + 1), inserted: rows.slice(0, 1), ...positions });
    const start = performance.now();
    result.apply(delta);
    result.contents().rows();
    return performance.now() - start;
  });
  return median(times);
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  globalThis.gc?.();
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function median(times: number[]): number {
  return Number(times.sort((a, b) => a - b)[times.length >> 1]?.toFixed(3));
}

const stubTimes: number[] = [];
const clientTimes: number[] = [];
for (let round = 0; round < 7; round++) {
  stubTimes.push(await timed(loadWithStub));
  clientTimes.push(await timed(loadWithClient));
}
const chunks = await loadWithStub();
const apply = Math.max(timeDeltas(chunks, true), timeDeltas(chunks, false));
console.log(JSON.stringify({ stub_load_ms: median(stubTimes), client_load_ms: median(clientTimes), apply_ms: apply }));
