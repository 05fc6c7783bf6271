import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { DeltaSchema, SnapshotSchema } from "../src/gen/pgreactive/v1/live_query_pb.js";
import { rowKey } from "../src/index.js";
import { Result } from "../src/result.js";
import { snapshot, textRows } from "./scripted.js";

function load(ordered: boolean, values: string[], previous?: Result): Result {
  const chunk = create(SnapshotSchema, snapshot(ordered, values));
  const result = new Result(chunk, previous);
  result.load(chunk);
  return result;
}

const valuesOf = (contents: ReturnType<Result["contents"]>) => contents.rows().map((row) => row.v);

test.each([true, false])("random deltas match a plain list (ordered: %s)", (ordered) => {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const pick = (count: number, among: number) => {
    let left = count;
    return [...Array(among).keys()].filter((i) => random(among - i) < left && left--);
  };
  const comparable = (values: unknown[]) => (ordered ? values : [...values].sort()).join();
  const result = load(ordered, []);
  const model: string[] = [];
  for (let round = 0; round < 120; round++) {
    const [before, earlier] = [[...model], result.contents()];
    const size = [2, 40, 3000][random(3)];
    const deletedAt = pick(Math.min(model.length, random(size)), model.length);
    for (const at of [...deletedAt].reverse()) model.splice(at, 1);
    const count = random(size);
    const insertedAt = pick(count, model.length + count);
    for (const at of insertedAt) model.splice(at, 0, String(random(900)));
    const rows = {
      deleted: textRows(deletedAt.map((at) => before[at])),
      inserted: textRows(insertedAt.map((at) => model[at])),
    };
    result.apply(create(DeltaSchema, ordered ? { ...rows, deletedAt, insertedAt } : rows));
    expect(comparable(valuesOf(result.contents()))).toBe(comparable(model));
    expect(comparable(valuesOf(earlier))).toBe(comparable(before));
  }
});

test("a row keeps its identity and key through a move and a new snapshot", () => {
  const result = load(true, ["a", "b", "b"]);
  const [a, firstB, secondB] = result.contents().rows().map(rowKey);
  expect(new Set([a, firstB, secondB]).size).toBe(3);

  result.apply(
    create(DeltaSchema, { deleted: textRows(["a"]), deletedAt: [0], inserted: textRows(["a"]), insertedAt: [2] }),
  );
  expect(result.contents().rows().map(rowKey)).toEqual([firstB, secondB, a]);

  const [fresh, ...kept] = load(true, ["c", "b", "a", "b"], result).contents().rows().map(rowKey);
  expect(kept).toEqual([firstB, a, secondB]);
  expect(kept).not.toContain(fresh);
});

test.each([
  ["[1.5, 0.10, 1e3, 9007199254740991]", [1.5, 0.1, 1000, 9007199254740991]],
  [
    "[9007199254740993, 0.12345678901234567891, 1e400, 1e-400]",
    ["9007199254740993", "0.12345678901234567891", "1e400", "1e-400"],
  ],
  ['["\\" 9007199254740993", 0.30000000000000004, 0]', ['" 9007199254740993', 0.30000000000000004, 0]],
])("JSON %s loses no digit", (value, expected) => {
  const rows = [{ values: [{ kind: { case: "jsonValue" as const, value } }] }];
  const chunk = create(SnapshotSchema, { columns: [{ name: "v", type: "json" }], rows, last: true });
  const result = new Result(chunk);
  result.load(chunk);
  expect(valuesOf(result.contents())).toEqual([expected]);
});

test("rows that hash alike are told apart", () => {
  // As doubles, which the hash uses, these are one number.
  const rows = [2n ** 60n, 2n ** 60n + 1n].map((value) => ({
    values: [{ kind: { case: "intValue" as const, value } }],
  }));
  const chunk = create(SnapshotSchema, { columns: [{ name: "v", type: "bigint" }], rows, last: true });
  const result = new Result(chunk);
  result.load(chunk);
  result.apply(create(DeltaSchema, { deleted: [rows[0]] }));
  expect(valuesOf(result.contents())).toEqual([2n ** 60n + 1n]);
});
