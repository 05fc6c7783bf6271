import type * as pb from "./gen/pgreactive/v1/live_query_pb.js";
import { Timestamp } from "./values.js";

// Random, so that whoever writes the rows cannot aim them at one bucket.
const seed = (Math.random() * 2 ** 32) | 0;
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** A small integer, which a Map takes several times as fast as a string. */
export function hashRow(values: readonly pb.Value[]): number {
  return mixValues(seed, values) >> 2;
}

function mixValues(start: number, values: readonly pb.Value[]): number {
  let hash = start;
  for (const { kind } of values) {
    if (kind.case === "arrayValue") {
      hash = mixValues(hash, kind.value.values);
    } else if (kind.case === "timestampValue") {
      hash = mix(mixNumber(hash, Number(kind.value.seconds)), kind.value.nanos);
    } else if (kind.case === "bytesValue") {
      hash = kind.value.reduce(mix, hash);
    } else if (typeof kind.value === "string") {
      for (let i = 0; i < kind.value.length; i++) hash = mix(hash, kind.value.charCodeAt(i));
    } else {
      hash = mixNumber(hash, Number(kind.value));
    }
    hash = mix(hash, -1);
  }
  return hash;
}

function mixNumber(hash: number, number: number): number {
  float[0] = Number.isNaN(number) ? 0 : number;
  return mix(mix(hash, floatWords[0] as number), floatWords[1] as number);
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** Whether two rows, or two of their values, are alike in every part. */
export function same(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return Object.is(a, b);
  if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (a instanceof Timestamp) return a.toISOString() === (b as Timestamp).toISOString();
  if (a instanceof Uint8Array)
    return a.length === (b as Uint8Array).length && a.every((byte, i) => byte === (b as Uint8Array)[i]);
  const ours = Object.keys(a) as (keyof object)[];
  const theirs = Object.keys(b);
  return ours.length === theirs.length && ours.every((key, i) => key === theirs[i] && same(a[key], b[key]));
}
