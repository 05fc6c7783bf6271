import type { LiveQueryError } from "./errors.js";
import type { Row } from "./values.js";

/** The values of a template's parameters, by name. Each is sent as text. */
export type Arguments = Readonly<Record<string, string | number | bigint | boolean>>;

/**
 * Whether rows can be trusted: there are none yet (`connecting`), they follow the database (`live`),
 * they are the last known (`stale`), or there will be no more updates (`closed`).
 */
export type State = "connecting" | "live" | "stale" | "closed";

/** A point in a result's history. */
export interface Position {
  readonly gen: number;
  readonly seq: number;
}

export interface Column {
  readonly name: string;
  /** PostgreSQL's name for the type, such as `integer` or `text[]`. */
  readonly type: string;
  /** The property of a row: the name, with `_2`, `_3`, ... after one that repeats. */
  readonly property: string;
}

/** The difference from the update before: remove `deleted`, then add `inserted`. */
export interface Change<R = Row> {
  readonly deleted: readonly R[];
  readonly inserted: readonly R[];
  /** The ascending indexes of `deleted` in the rows before. Empty for a reload. */
  readonly deletedAt: readonly number[];
  /** The ascending indexes of `inserted` in the rows now. Empty for a reload. */
  readonly insertedAt: readonly number[];
  /** True if the rows were replaced as a whole, so that their order and columns may differ too. */
  readonly reloaded: boolean;
}

/** A live query at one moment. It never changes. */
export interface Update<R = Row> extends Change<R> {
  /** A row that did not change is the same object as before. The array is built when first read. */
  readonly rows: readonly R[];
  readonly columns: readonly Column[];
  /** True if the query has an ORDER BY. If not, the order of the rows means nothing. */
  readonly ordered: boolean;
  readonly position: Position | undefined;
  readonly state: State;
  /** Why the state is not `live`, if that is known. */
  readonly error: LiveQueryError | undefined;
}

/** The rows at one position. */
export interface Contents<R = Row> extends Pick<Update<R>, "columns" | "ordered" | "position"> {
  rows(): readonly R[];
}

export const noChange: Change<never> = { deleted: [], inserted: [], deletedAt: [], insertedAt: [], reloaded: false };

const noRows: readonly never[] = [];

export const noContents: Contents<never> = { rows: () => noRows, columns: [], ordered: false, position: undefined };

export function makeUpdate<R>(
  contents: Contents<R>,
  change: Change<R>,
  state: State,
  error?: LiveQueryError,
): Update<R> {
  return {
    ...change,
    ...contents,
    state,
    error,
    get rows() {
      return contents.rows();
    },
  };
}

export const connecting: Update<never> = makeUpdate(noContents, noChange, "connecting");

/** The change between two lists in which unchanged rows are the same objects. */
export function reload<R>(before: readonly R[], after: readonly R[]): Change<R> {
  const subtract = (rows: readonly R[], other: readonly R[]) => {
    if (rows.length === 0 || other.length === 0) return rows;
    const shared = new Set(other);
    return rows.filter((row) => !shared.has(row));
  };
  return { ...noChange, deleted: subtract(before, after), inserted: subtract(after, before), reloaded: true };
}

export function asText(values: Arguments): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => {
      if (!["string", "number", "bigint", "boolean"].includes(typeof value)) {
        throw new TypeError(`argument "${name}" must be a string, number, bigint or boolean`);
      }
      return [name, String(value)];
    }),
  );
}
