import type * as pb from "./gen/pgreactive/v1/live_query_pb.js";
import type { Column } from "./update.js";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** `bigint` is a bigint, `numeric` its exact text, and every type without a JavaScript twin is its text. */
export type Value = Json | bigint | Uint8Array | Timestamp | Value[];

export type Row = Readonly<Record<string, Value>>;

/** A `timestamptz`: a Date that keeps the microseconds which a Date drops. */
export class Timestamp extends Date {
  /** The microseconds past `getTime()`, from 0 to 999. */
  readonly microseconds: number;

  constructor(milliseconds: number, microseconds = 0) {
    super(milliseconds);
    this.microseconds = microseconds;
  }

  /** ISO 8601 with six decimals, which is also what JSON.stringify writes. */
  override toISOString(): string {
    return `${super.toISOString().slice(0, -1)}${String(this.microseconds).padStart(3, "0")}Z`;
  }
}

const keys = new WeakMap<object, number>();
let lastKey = 0;

/** A key for rendering lists. It lasts while the row is unchanged, and differs between duplicates. */
export function rowKey(row: object): number {
  if (!keys.has(row)) keys.set(row, ++lastKey);
  return keys.get(row) as number;
}

export function describe(columns: readonly pb.Column[]): Column[] {
  const names = new Set(columns.map((column) => column.name));
  const taken = new Set<string>();
  return columns.map(({ name, type }) => {
    let property = name;
    for (let copy = 2; taken.has(property) || (property !== name && names.has(property)); copy++) {
      property = `${name}_${copy}`;
    }
    taken.add(property);
    return { name, type, property };
  });
}

/** Returns a function that turns a row of these columns into an object. */
export function rowDecoder(columns: readonly Column[]): (values: readonly pb.Value[]) => Row {
  // Copies of a blank share one shape, and take a column named __proto__ as any other.
  const blank: Record<string, Value> = Object.fromEntries(columns.map((column) => [column.property, null]));
  const fields = columns.map(({ property, type }) => ({ property, small: /^(smallint|integer)(\[\])*$/.test(type) }));
  return (values) => {
    const row = { ...blank };
    let index = 0;
    for (const { property, small } of fields) row[property] = native(values[index++] as pb.Value, small);
    return row;
  };
}

function native({ kind }: pb.Value, small: boolean): Value {
  switch (kind.case) {
    case undefined:
    case "nullValue":
      return null;
    case "intValue":
      return small ? Number(kind.value) : kind.value;
    case "bytesValue":
      // A view would keep the whole message in memory.
      return kind.value.slice();
    case "jsonValue":
      return parseJson(kind.value);
    case "timestampValue": {
      const micros = Math.floor(kind.value.nanos / 1000);
      return new Timestamp(Number(kind.value.seconds) * 1000 + Math.floor(micros / 1000), micros % 1000);
    }
    case "arrayValue":
      return kind.value.values.map((element) => native(element, small));
    default:
      return kind.value;
  }
}

/** Parses JSON, keeping as a string any number that a double would change. */
function parseJson(text: string): Json {
  if (!/[\d.]{16}|\d[eE][+-]?\d{3}/.test(text)) return JSON.parse(text);
  const quoteInexact = (token: string) =>
    token.startsWith('"') || digits(token) === digits(String(Number(token))) ? token : `"${token}"`;
  return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, quoteInexact));
}

/** The significant digits of a number. */
function digits(number: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(number.replace(/[eE].*|\./g, ""))?.[0] ?? "";
}
