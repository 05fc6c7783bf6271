import { BlockList } from "./block-list.js";
import { hashRow, same } from "./equality.js";
import type * as pb from "./gen/pgreactive/v1/live_query_pb.js";
import type { Change, Column, Contents, Position } from "./update.js";
import { describe, type Row, rowDecoder } from "./values.js";

interface Entry {
  readonly row: Row;
  readonly hash: number;
  /** Rises along an unordered list. */
  readonly serial: number;
}

/** A multiset of entries, by their values. */
class Copies {
  /** Most buckets hold one entry, and are spared an array. */
  readonly #buckets = new Map<number, Entry | Entry[]>();

  add = (entry: Entry): void => {
    const held = this.#buckets.get(entry.hash);
    if (Array.isArray(held)) held.push(entry);
    else this.#buckets.set(entry.hash, held ? [held, entry] : entry);
  };

  /** Removes the copy of a row that was added last. */
  take(hash: number, row: Row): Entry | undefined {
    const held = this.#buckets.get(hash);
    if (!held) return undefined;
    const bucket = Array.isArray(held) ? held : [held];
    const index = bucket.findLastIndex((entry) => same(entry.row, row));
    if (index < 0) return undefined;
    if (bucket.length === 1) this.#buckets.delete(hash);
    return bucket.splice(index, 1)[0];
  }
}

/**
 * The current rows. An unordered result keeps them in order of arrival, so that
 * its index turns a deleted row into a position, as an ordered delta has.
 */
export class Result {
  readonly #columns: readonly Column[];
  readonly #ordered: boolean;
  readonly #decode: (values: readonly pb.Value[]) => Row;
  /** Only an unordered result that takes deltas needs one. */
  readonly #index: Copies | undefined;
  #entries = new BlockList<Entry>();
  #serial = 0;
  /** Until the last chunk: the entries so far, and those of the result before that may live on. */
  #loading: { entries: Entry[]; reusable: Copies } | undefined;

  /** Starts a snapshot at its first chunk. Rows that `previous` has too keep their identity. */
  constructor(first: pb.Snapshot, previous?: Result, { takesDeltas = true } = {}) {
    this.#columns = describe(first.columns);
    this.#ordered = first.ordered;
    this.#index = takesDeltas && !first.ordered ? new Copies() : undefined;
    this.#decode = rowDecoder(this.#columns);
    this.#loading = { entries: [], reusable: new Copies() };
    if (previous && JSON.stringify(previous.#columns) === JSON.stringify(this.#columns)) {
      this.#columns = previous.#columns;
      previous.#addTo(this.#loading.reusable);
    }
  }

  /** Takes a chunk of the snapshot, and reports whether it was the last. */
  load(chunk: pb.Snapshot): boolean {
    if (!this.#loading) throw new Error("a chunk arrived after the last");
    const { entries, reusable } = this.#loading;
    for (const row of chunk.rows) entries.push(this.#enter(row, reusable));
    if (chunk.last) {
      this.#entries = new BlockList(entries);
      this.#loading = undefined;
    }
    return chunk.last;
  }

  /** Takes a delta. After an error the result takes no more. */
  apply(delta: pb.Delta): Change {
    const before = this.#entries;
    const deletedAt = this.#ordered
      ? delta.deletedAt
      : delta.deleted.map((row) => this.#forget(row)).sort((a, b) => a - b);
    const kept = before.length - deletedAt.length;
    const insertedAt = this.#ordered ? delta.insertedAt : delta.inserted.map((_, i) => kept + i);
    const deleted = deletedAt.filter((index) => index < before.length).map((index) => before.at(index));
    const moved = new Copies();
    deleted.forEach(moved.add);
    const inserted = delta.inserted.map((row) => this.#enter(row, moved));
    this.#entries = before.splice(deletedAt, insertedAt, inserted);
    return { deleted: deleted.map(rowOf), inserted: inserted.map(rowOf), deletedAt, insertedAt, reloaded: false };
  }

  contents(position?: Position): Contents {
    const entries = this.#entries;
    let rows: readonly Row[] | undefined;
    return {
      columns: this.#columns,
      ordered: this.#ordered,
      position,
      rows: () => (rows ??= entries.flatten(rowsOfBlock)),
    };
  }

  /** Adds the last first, so that duplicates come out in their order. */
  #addTo(copies: Copies): void {
    this.#entries
      .flatten((block) => block)
      .reverse()
      .forEach(copies.add);
  }

  #enter({ values }: pb.Row, reusable: Copies): Entry {
    const hash = hashRow(values);
    const row = this.#decode(values);
    const entry = { row: reusable.take(hash, row)?.row ?? row, hash, serial: this.#serial++ };
    this.#index?.add(entry);
    return entry;
  }

  /** Removes one copy of a row from the index, and returns its position. */
  #forget({ values }: pb.Row): number {
    const entry = this.#index?.take(hashRow(values), this.#decode(values));
    if (!entry) throw new Error("a delta deletes a row that is not held");
    return this.#entries.search(({ serial }) => serial >= entry.serial);
  }
}

const rowOf = (entry: Entry): Row => entry.row;

// Blocks outlive updates, so most of an update's array is a plain copy of these.
const blockRows = new WeakMap<readonly Entry[], readonly Row[]>();

function rowsOfBlock(block: readonly Entry[]): readonly Row[] {
  const rows = blockRows.get(block) ?? block.map(rowOf);
  blockRows.set(block, rows);
  return rows;
}
