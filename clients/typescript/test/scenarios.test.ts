import { expect, onTestFinished, test } from "vitest";
import file from "../../scenarios/scenarios.json" with { type: "json" };
import { Client, type LiveQuery, Mode, type Row, Timestamp, type Update } from "../src/index.js";
import { stage } from "./stage.js";

const queryId = "scenario";

function texts(rows: readonly Row[], ordered = false): string[] {
  const spelled = rows.map((row) => Object.values(row).join("|"));
  return ordered ? spelled : spelled.sort();
}

/** Reads a live query's updates, and checks that their changes add up to their rows. */
class Reader {
  seen: Update | undefined;
  reloads = 0;
  readonly #replayed = new Set<Row>();
  readonly #updates: AsyncIterator<Update>;

  constructor(readonly live: LiveQuery) {
    this.#updates = live[Symbol.asyncIterator]();
    onTestFinished(() => live.close());
  }

  async until(state: string, reason?: string, rows?: string[]) {
    const matches = (seen?: Update) =>
      seen?.state === state &&
      (!reason || seen.error?.reason === reason) &&
      (!rows || String(texts(seen.rows, seen.ordered)) === String(rows));
    while (!matches(this.seen)) {
      expect(this.seen?.state, this.seen?.error?.message).not.toBe("closed");
      const { value: seen } = await this.#updates.next().catch((error) => ({ value: { ...this.live.current, error } }));
      this.seen = seen;
      this.reloads += Number(seen.reloaded);
      for (const row of seen.deleted) expect(this.#replayed.delete(row)).toBe(true);
      for (const row of seen.inserted) this.#replayed.add(row);
      expect(seen.rows.length).toBe(this.#replayed.size);
      expect(seen.rows.filter((row: Row) => !this.#replayed.has(row))).toEqual([]);
    }
  }
}

test.each(file.scenarios)("$name", async ({ steps }) => {
  const { url, token } = await stage({ reset: true });
  const admin = new Client({ url, token });
  let reader: Reader;
  let ordered = false;
  for (const step of steps) {
    const rows = step.rowsOf ? (await stage(step)).rows : step.rows;
    if (step.subscribe) {
      const { notify, ...definition } = step.subscribe;
      ({ ordered } = await admin.subscribe({ queryId, ...definition, mode: notify ? Mode.NOTIFY : Mode.DELTA }));
    } else if (step.unsubscribe) {
      expect(await admin.unsubscribe(queryId)).toBe(true);
    } else if (step.watch) {
      const { arguments: values, tokenSeconds, refresh, ...timing } = step.watch;
      const mint = async () => (await stage({ tokenSeconds })).token;
      reader = new Reader(new Client({ url, token: refresh ? mint : await mint(), ...timing }).watch(queryId, values));
    } else if (step.await) {
      await reader.until(step.await, step.reason, rows);
      expect(reader.reloads).toBe(step.reloads ?? reader.reloads);
    } else if (step.sync || step.fetch) {
      expect(texts(await (step.sync ? reader.live.sync() : admin.fetch(queryId)), ordered)).toEqual(rows);
    } else {
      await stage(step);
    }
  }
});

test("values are native and exact", async () => {
  const admin = new Client(await stage({ reset: true }));
  await admin.subscribe({ queryId, query: file.valuesQuery });
  const [row] = await admin.fetch(queryId);
  expect(JSON.stringify(row.moment)).toBe('"1969-12-31T23:59:59.123456Z"');
  expect(row).toEqual({
    nothing: null,
    yes: true,
    small: 7,
    big: 9007199254740993n,
    float: 0.1,
    nan: Number.NaN,
    exact: "12345678901234567890.1230",
    text: 'é"<b>',
    bytes: new Uint8Array([0, 255]),
    json: { n: "9007199254740993", x: [0.5] },
    moment: new Timestamp(-877, 456),
    never: "infinity",
    day: "2024-02-29",
    local: "2024-02-29 01:02:03.000004",
    id: "00000000-0000-0000-0000-00000000002a",
    grid: [
      [1, null],
      [3, 4],
    ],
    twin: 1,
    twin_2: 2,
    ["__proto__"]: 3,
  });
});

test("subscriptions are listed, and a refusal has its reason", async () => {
  const admin = new Client(await stage({ reset: true }));
  await admin.subscribe({ queryId, query: "SELECT 1" });
  const listed = [];
  for await (const subscription of admin.subscriptions()) listed.push(subscription.query);
  expect(listed).toEqual(["SELECT 1"]);
  await expect(admin.subscribe({ queryId, query: "SELECT missing" })).rejects.toMatchObject({
    reason: "INVALID_QUERY",
    metadata: { sqlstate: "42703" },
  });
});

test("closing a live query ends its stream on the server, even after garbage collection", async () => {
  const admin = new Client(await stage({ reset: true }));
  await admin.subscribe({ queryId, query: "SELECT 1" });
  const streams = async () => (await admin.subscriptions().next()).value.streams;
  const lives = [1, 2, 3].map(() => admin.watch(queryId));
  for (const live of lives) await live.sync();
  for (const _ of lives) {
    globalThis.gc();
    expect(await streams()).toBe(3n);
  }
  for (const live of lives) live.close();
  await expect.poll(streams, { timeout: 10_000 }).toBe(0n);
});
